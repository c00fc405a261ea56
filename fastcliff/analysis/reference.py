"""What the best policy and the uniformly random one score: lines in figures, and scales."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from fastcliff.analysis import environments
from fastcliff.analysis.metrics import Metric
from fastcliff.analysis.scores import measured, scores
from fastcliff.analysis.selection import Indices, Selection
from fastcliff.errors import FastcliffError
from fastcliff.stats.moments import Floats
from fastcliff.store.environments import key_of, record_of

MOST_OUTCOMES = 100_000
"""A larger environment is not solved again for the sake of a line."""
_RETURNS = "final_return", "mean_return"
_GAPS = {"greedy_regret": "greedy_return", "value_gap": "greedy_value"}
"""Metrics that are the optimum less another one."""
_DISCOUNTED = "greedy_value", "start_value"
SCALABLE = *_RETURNS, "greedy_return", *_DISCOUNTED, *_GAPS, "reward_rate"
"""The metrics that can be normalised."""


class Scale(NamedTuple):
    """[rows, seeds] each, or [rows, 1]: a metric's value under two policies. NaN if unknown."""

    uniform: Floats
    optimum: Floats

    def normalise(self, values: Floats, rows: Any = slice(None), places: Any = slice(None)) -> Any:
        """0 for the uniformly random policy and 1 for the best."""
        uniform, optimum = (end[rows, places if end.shape[1] > 1 else 0] for end in self)
        uniform, optimum = (end[:, None] if end.ndim == 1 else end for end in (uniform, optimum))
        return (values - uniform) / (optimum - uniform)


class References:
    """Solves each problem of a selection at most once for each question."""

    def __init__(self, selection: Selection) -> None:
        self.selection = selection
        self._solved: dict[tuple[Any, ...], tuple[float, float]] = {}
        self._optima: dict[tuple[Any, ...], float | None] = {}

    def scale(self, metric: Metric) -> Scale:
        selection, name = self.selection, _GAPS.get(metric.base, metric.base)
        groups = selection.groups([*selection.problem_columns, "gamma"])
        drawn = [self._kind(rows[0]) == "family" for rows in groups]
        ends = np.full((2, len(selection), selection.seed_count if any(drawn) else 1), np.nan)
        for rows, per_seed in zip(groups, drawn, strict=True):
            seeds = selection.seeds.tolist() if per_seed else [None]
            if name in SCALABLE:
                solved = [self._values(rows[0], name, 1.0, seed) for seed in seeds]
                ends[:, rows] = np.transpose(solved)[:, None]
        optimum, uniform = np.where(np.isfinite(ends).all(axis=0), ends, np.nan)
        optimum[np.isclose(optimum, uniform, 1e-9, 0)] = np.nan
        return (
            Scale(optimum - uniform, 0 * optimum)
            if name != metric.base
            else Scale(uniform, optimum)
        )

    def optimum(self, rows: Indices, metric: Metric) -> float | None:
        """The best that `metric` can be, if `rows` share a problem and that is known."""
        if metric.base in _GAPS:
            return 0.0
        keys = [*self.selection.problem_columns, *["gamma"] * (metric.base in _DISCOUNTED)]
        if metric.base not in SCALABLE or len(self.selection.groups(keys, rows)) > 1:
            return None
        key = metric.base, *(self.selection.codes[column][rows[0]] for column in keys)
        if key not in self._optima:
            found = self._stored(rows, metric.base)
            if np.isnan(found) and self._small(rows[0]):
                found = self._values(rows[0], metric.base, None, None)[0]
            self._optima[key] = found if np.isfinite(found) else None
        return self._optima[key]

    def exploring(self, rows: Indices, metric: Metric) -> float | None:
        """The most that `rows` can earn online, if they share a problem and one constant ε."""
        epsilon, *others = set(self.selection.values("epsilon", rows))
        constant = set(self.selection.values("epsilon_schedule", rows)) == {"constant"}
        if metric.base not in _RETURNS or others or not epsilon or not constant:
            return None
        if (best := self.optimum(rows, metric)) is None or not self._small(rows[0]):
            return None
        value = self._values(rows[0], metric.base, epsilon, None)[1]
        return value if value < best and not np.isclose(value, best) else None

    def predicts(self, rows: Indices, metric: Metric) -> bool:
        """Whether `metric` is an estimate of a given policy's value, and so seeks no optimum."""
        given = "policy" in self.selection.codes and any(self.selection.values("policy", rows))
        return metric.base == "start_value" and given

    def true_value(self, rows: Indices) -> float | None:
        """That value, if `rows` share their problem and policy and the sweep worked it out."""
        own, keys = self.selection.take(rows), [*self.selection.problem_columns, "gamma", "policy"]
        if len(own.groups(keys)) > 1 or "greedy_value" not in own.source.manifest.metrics:
            return None
        values = scores(own, "greedy_value").values
        return None if np.isnan(values).all() else float(np.nanmean(values))

    def _stored(self, rows: Indices, name: str) -> float:
        """The optimum as the sweep worked it out; for a family, its mean over the seeds."""
        gap = "value_gap" if name in _DISCOUNTED else "greedy_regret"
        columns, own = [gap, _GAPS[gap]], self.selection.take(rows)
        if name == "reward_rate" or not set(columns) <= own.source.manifest.metrics.keys():
            return np.nan
        optima = np.full(own.seed_count, np.nan)
        for _, places, piece in own.pieces("runs", [*columns, "diverged"]):
            np.fmax.at(optima, places, sum(measured(piece, column) for column in columns))
            if self._kind(rows[0]) != "family" and not np.isnan(optima).all():
                return float(np.nanmax(optima))
        return float(optima.mean())

    def _kind(self, row: int) -> str:
        return record_of(self.selection.source, self.selection.setting(row)).kind

    def _small(self, row: int) -> bool:
        mdp = environments.find(self.selection.source, self.selection.setting(row))
        return mdp is not None and len(mdp.next_state) <= MOST_OUTCOMES

    def _values(
        self, row: int, name: str, epsilon: float | None, seed: int | None
    ) -> tuple[float, float]:
        """The best value of the metric, and the best while exploring with `epsilon`."""
        setting = self.selection.setting(row)
        gamma = setting["gamma"] if name in _DISCOUNTED else 1.0
        key = key_of(setting), name, gamma, epsilon, seed
        if key not in self._solved:
            try:
                self._solved[key] = self._solve(setting, name, gamma, epsilon, seed)
            except FastcliffError:  # Its values take too long to settle.
                self._solved[key] = np.nan, np.nan
        return self._solved[key]

    def _solve(
        self, setting: Mapping[str, Any], name: str, gamma: float, epsilon: Any, seed: int | None
    ) -> tuple[float, float]:
        from fastcliff.exact.policy import read_policy
        from fastcliff.exact.rate import reward_rate
        from fastcliff.exact.solve import solve

        source = self.selection.source
        mdp = environments.find(source, setting, seed)
        if mdp is None or (mdp.continuing and gamma == 1 and name != "reward_rate"):
            return np.nan, np.nan
        if name == "reward_rate":
            return reward_rate(mdp), reward_rate(mdp, read_policy(mdp, "uniform"))
        limits = dict.fromkeys(_RETURNS, record_of(source, setting).max_steps)
        horizon = None if name in _DISCOUNTED else limits.get(name, mdp.time_limit)
        found = solve(mdp, gamma, horizon, epsilon)
        explored = found.epsilon_greedy_value
        return found.optimal_value, np.nan if explored is None else explored
