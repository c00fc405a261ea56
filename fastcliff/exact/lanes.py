"""Evaluates sixteen policies at once in SIMD lanes, on a small MDP with a time limit.

All lanes share the links that any action makes between two states; a policy only weights them.
"""

from typing import NamedTuple

import numpy as np

from fastcliff.envs.checks import offsets_of
from fastcliff.exact.task import PolicyBatch, Problem
from fastcliff.jit.functions import inline
from fastcliff.jit.vector import where
from fastcliff.jit.wide_rows import WIDTH, load_row, store_row
from fastcliff.jit.words import bits

_SMALL, _LARGEST = 20_000, 500_000  # Outcomes times actions.
_SHARED = 3
"""Past `_SMALL`, the lanes' weights outgrow the nearest caches. They still pay where actions share
their links, as on a grid: where there are at most this many links for each that a policy uses."""


class Links(NamedTuple):
    """For each state, the states from which some action leads to it."""

    offsets: np.ndarray
    source: np.ndarray
    chance: np.ndarray
    """float64[links, actions]"""


def links_of(problem: Problem) -> Links | None:
    """None where following one policy at a time is cheaper."""
    model = problem.model
    size = len(model.target) * model.actions
    if not 0 < problem.horizon <= 10_000 or size > _LARGEST:
        return None
    cells = np.repeat(np.arange(len(model.reward)), np.diff(model.offsets))
    source, action = np.divmod(cells, model.actions)
    pairs, link = np.unique(model.target * np.int64(model.states) + source, return_inverse=True)
    if len(pairs) * model.actions > (WIDTH if size <= _SMALL else _SHARED) * len(model.target):
        return None
    chance = np.zeros((len(pairs), model.actions))
    np.add.at(chance, (link, action), model.chance)
    target, source = np.divmod(pairs, model.states)
    offsets = offsets_of(np.bincount(target, minlength=model.states))
    return Links(offsets.astype(np.uint32), source.astype(np.uint32), chance)


def evaluate_lanes(problem: Problem, links: Links, batch: PolicyBatch) -> None:
    model, states, runs = problem.model, len(problem.states), len(batch.policies)
    weight, tables = np.empty((len(links.source), WIDTH)), np.empty((5, states, WIDTH))
    reward, ending, visits = tables[0], tables[1], tables[2]
    masks = np.empty((2, states), np.int64)
    for first in range(0, runs, WIDTH):
        for lane in range(WIDTH):
            policy = batch.policies[min(first + lane, runs - 1)]
            for state in range(states):
                cell = state * model.actions + policy[problem.states[state]]
                reward[state, lane], ending[state, lane] = model.reward[cell], model.ending[cell]
            for link in range(len(weight)):
                weight[link, lane] = links.chance[link, policy[problem.states[links.source[link]]]]
        _count_visits(problem, links, weight, visits, tables[3], tables[4])
        looping = _looping(len(problem.start), links, weight, ending, masks[0], masks[1])
        for lane in range(min(WIDTH, runs - first)):
            value = finish = 0.0
            for state in range(states):
                value += visits[state, lane] * reward[state, lane]
                finish += visits[state, lane] * ending[state, lane]
            batch.returns[first + lane], batch.finish[first + lane] = value, finish
            batch.loops[first + lane] = looping >> lane & 1


@inline
def _count_visits(
    problem: Problem,
    links: Links,
    weight: np.ndarray,
    visits: np.ndarray,
    now: np.ndarray,
    soon: np.ndarray,
) -> None:
    """The expected number of steps taken from each state within the horizon."""
    for state in range(len(visits)):
        chance = problem.start[state] if state < len(problem.start) else 0.0
        for lane in range(WIDTH):
            now[state, lane] = visits[state, lane] = chance
    zero = load_row(now, 0) * 0.0
    for step in range(1, problem.horizon):
        for state in range(len(visits)):
            arriving = zero
            for link in range(links.offsets[state], links.offsets[state + 1]):
                arriving += load_row(weight, link) * load_row(now, links.source[np.uint64(link)])
            store_row(soon, state, arriving)
            store_row(visits, state, load_row(visits, state) + arriving)
        now, soon = soon, now
        if step % 32 == 0:  # Subnormal numbers are slow.
            for state in range(len(visits)):
                store_row(
                    now, state, where(load_row(now, state) > 1e-200, load_row(now, state), zero)
                )


@inline
def _looping(
    starts: int,
    links: Links,
    weight: np.ndarray,
    ending: np.ndarray,
    reached: np.ndarray,
    ends: np.ndarray,
) -> int:
    """A bit for each lane whose policy reaches a state from which it cannot end."""
    for state in range(len(ends)):
        reached[state], ends[state] = -int(state < starts), bits(load_row(ending, state) > 0.0)
    news, outward = 1, True
    while news:
        news, outward = 0, not outward
        for index in range(len(ends)):
            state = index if outward else len(ends) - 1 - index
            for link in range(links.offsets[state], links.offsets[state + 1]):
                source, used = links.source[link], bits(load_row(weight, link) > 0.0)
                forward, backward = used & reached[source], used & ends[state]
                news |= forward & ~reached[state] | backward & ~ends[source]
                reached[state] |= forward
                ends[source] |= backward
    looping = 0
    for state in range(len(ends)):
        looping |= reached[state] & ~ends[state]
    return looping
