"""Every built-in metric. Importing this costs nothing: the arrays bring their own arithmetic."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from fastcliff.errors import InputError, unknown
from fastcliff.metrics.definition import Metric, metric
from fastcliff.spec import plugins
from fastcliff.spec.values import slug

if TYPE_CHECKING:
    from numpy import ndarray as Array

ROUNDING = 1e-10
"""A shortfall below this share of the optimum is rounding, and counts as none."""


def _shortfall(optimum: Array, achieved: Array) -> Array:
    gap = optimum - achieved
    gap[gap < ROUNDING * abs(optimum)] = 0
    return gap


def _weighted_sum(weights: Array, table: Array) -> Array:
    """Over all axes but the first. Where the weight is 0, even an infinite entry adds nothing."""
    rows = len(weights)
    weights, table = weights.reshape(rows, -1), table.reshape(rows, -1)
    sums = (weights[:, None, :].astype(float, "C") @ table[:, :, None]).reshape(rows)
    if (undefined := sums != sums).any():
        terms = weights[undefined] * table[undefined]
        terms[weights[undefined] == 0] = 0
        sums[undefined] = terms.sum(axis=1)
    return sums


@metric(label="Return of the greedy policy")
def greedy_return(greedy_return: Array) -> Array:
    return greedy_return


@metric(label="Chance that the greedy policy finishes")
def greedy_finish(greedy_finish: Array) -> Array:
    return greedy_finish


@metric(label="Share of greedy policies that loop", sign=-1)
def greedy_loops(greedy_loops: Array) -> Array:
    return greedy_loops


@metric(label="Regret of the greedy policy", sign=-1)
def greedy_regret(optimal_return: Array, greedy_return: Array) -> Array:
    return _shortfall(optimal_return, greedy_return)


@metric(label="Value of the greedy policy")
def greedy_value(greedy_value: Array) -> Array:
    return greedy_value


@metric(label="Optimal value less the greedy policy's", sign=-1)
def value_gap(optimal_value: Array, greedy_value: Array) -> Array:
    return _shortfall(optimal_value, greedy_value)


@metric(label="Estimated value of the start")
def start_value(start: Array, values: Array) -> Array:
    return _weighted_sum(start, values)


@metric(label="Root mean square value error", sign=-1)
def value_error(values: Array, true_values: Array, reachable: Array) -> Array:
    """The truth has no time limit: under one, a value would depend on the time that is left."""
    return (_weighted_sum(reachable, (values - true_values) ** 2) / reachable.sum(axis=1)) ** 0.5


@metric(label="Reward per step", per_step=True)
def reward_rate(reward: Array) -> Array:
    return reward


@metric(label="Share of optimal actions", per_step=True)
def optimal_action(visits: Array, optimal_cells: Array) -> Array:
    return _weighted_sum(visits, optimal_cells)


@metric(label="Regret", sign=-1)
def regret(visits: Array, gaps: Array) -> Array:
    return _weighted_sum(visits, gaps)


@metric(label="Share of reachable cells tried")
def coverage(tried: Array, reachable_cells: Array) -> Array:
    return tried / reachable_cells


greedy_loops = replace(greedy_loops, kind="bool")
METRICS = {
    each.name: each
    for each in (
        Metric("final_return", "Final return", 1),
        Metric("mean_return", "Mean return per episode", 1),
        Metric("final_length", "Final episode length", -1),
        *(reward_rate, greedy_return, greedy_finish, greedy_loops),
        *(greedy_regret, greedy_value, value_gap, start_value, value_error),
        *(optimal_action, regret, coverage),
        Metric("steps", "Steps taken", -1, kind="int64"),
        Metric("episodes", "Episodes finished", 1, kind="int64"),
        Metric("truncated", "Episodes cut off", -1, kind="int64"),
        Metric("diverged", "Share of runs that diverged", -1, kind="bool"),
    )
}
DEFAULTS = tuple(
    METRICS[name]
    for name in (
        *("reward_rate", "greedy_return", "greedy_finish", "greedy_loops", "greedy_regret"),
        *("greedy_value", "value_gap", "coverage"),
    )
)
"""What every sweep measures at the end of a run, beside the columns that training counts."""


def resolve(entry: object, numbers: Iterable[str] = ()) -> Metric:
    """The metric that an item of `measure=` stands for.

    That is a built-in name, one of the agents' own `numbers`, `file.py:name`, or a function.
    """
    if plugins.is_reference(entry):
        entry = plugins.load(str(entry))
    elif isinstance(entry, str):
        known = {name: _of_agent(name) for name in numbers} | METRICS
        for name, found in known.items():
            if slug(name) == slug(entry):
                return found
        raise unknown("metric", entry, known)
    found = entry if isinstance(entry, Metric) else metric(entry)  # type: ignore[call-overload]
    if METRICS.get(found.name, found) != found:
        raise InputError(f"{found.name} is the name of a built-in metric; rename yours")
    return found


def _of_agent(name: str) -> Metric:
    label = name.replace("_", " ").capitalize()
    return Metric(name, label, 1, partial(_number, name), ("numbers", "steps"))


def _number(name: str, numbers: Mapping[str, Array], steps: Array) -> Array:
    """Null for the methods that have no such number."""
    return numbers.get(name, steps * float("nan"))
