"""The exact answers that runs are measured against, each worked out once."""

import logging
import threading
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import numpy as np

from fastcliff.envs.checks import cell_sums
from fastcliff.errors import FastcliffError
from fastcliff.exact import graph, small
from fastcliff.exact.average import optimal_gain
from fastcliff.exact.horizon import induction
from fastcliff.exact.model import Model, action_values, chain_of
from fastcliff.exact.task import Problem
from fastcliff.exact.total import optimise

TIE = 1e-9
"""An action is optimal if it falls short by less than this share of the values involved."""
_NO_TRUTH = "the true values are too costly to compute, so the metrics that need them are null"
Answer = TypeVar("Answer")


class Optima:
    """Arrays have a row for each of the problem's members, by the MDP's own state numbers. They are
    0 for the states that are out of reach. Several members need a γ that `small.suits`."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._known: dict[Hashable, Any] = {}
        self._lock = threading.RLock()  # A Dask worker's threads all want the same at once.

    def _once(self, key: Hashable, find: Callable[[], Answer]) -> Answer:
        with self._lock:
            if key not in self._known:
                self._known[key] = find()
            return self._known[key]

    def _optimal(self, gamma: float) -> tuple[np.ndarray, ...]:
        return self._once(gamma, lambda: _solve(self._problem, gamma))

    def _whole(self, table: np.ndarray) -> np.ndarray:
        problem = self._problem
        whole = np.zeros((len(problem.starts) - 1, problem.width, *table.shape[1:]), table.dtype)
        whole.reshape(-1, *table.shape[1:])[problem.states] = table
        return whole

    def _from_start(self, values: np.ndarray) -> np.ndarray:
        start, starts = self._problem.start, self._problem.starts
        with np.errstate(invalid="ignore"):
            return cell_sums(start * values[: len(start)], starts) / cell_sums(start, starts) + 0.0

    def _chain(self, target: np.ndarray) -> Model:
        problem = self._problem
        return chain_of(problem.model, target[problem.states % problem.width])

    def reachable(self, target: np.ndarray | None = None) -> np.ndarray:
        """The states in which the agent can come to act: by any policy, or by `target`."""
        found = np.full(len(self._problem.states), target is None)
        if target is not None:
            found[graph.reachable(self._chain(target), np.arange(len(self._problem.start)))] = True
        return self._whole(found)

    @property
    def best_return(self) -> np.ndarray:
        """Undiscounted and within the time limit, of a policy that may watch the clock."""
        if not self._problem.horizon:
            return self.start_value(1.0)
        return self._once("within the limit", self._best_within_limit)

    def _best_within_limit(self) -> np.ndarray:
        if found := induction(self._problem.model, self._problem.horizon):
            return self._from_start(found[0])
        warn("the optimum is too costly to compute, so greedy_regret is null")
        return np.full(1, np.nan)

    @property
    def best_policy(self) -> np.ndarray | None:
        """At γ 1 without a time limit, in the problem's order; None unless its value is finite."""
        return self._optimal(1.0)[1] if np.isfinite(self.start_value(1.0)).all() else None

    def start_value(self, gamma: float) -> np.ndarray:
        """The optimal value from the start, without a time limit."""
        return self._from_start(self._optimal(gamma)[0])

    def values(self, gamma: float, target: np.ndarray | None = None) -> np.ndarray:
        """Each state's optimal value, or its value under the policy `target`."""
        if target is None:
            return self._whole(self._optimal(gamma)[0])

        def of_target() -> np.ndarray:
            return _solve(self._problem._replace(model=self._chain(target)), gamma)[0]

        return self._whole(self._once((gamma, target.tobytes()), of_target))

    def gaps(self, gamma: float) -> np.ndarray:
        """The optimal value less each action's. 0 for an illegal action."""
        return self._once(("gaps", gamma), lambda: self._whole(self._gaps(gamma)))

    def _gaps(self, gamma: float) -> np.ndarray:
        """Where no total is finite, the bias ranks the actions that keep the optimal gain."""
        model = self._problem.model
        if gamma == 1 and not (model.ending.any() and np.isfinite(self.start_value(gamma)).all()):
            values, q = _bias(model)
        else:
            values = self._optimal(gamma)[0]
            q = action_values(model, values, gamma)
        size = action_values(model._replace(reward=abs(model.reward)), abs(values), gamma)
        with np.errstate(invalid="ignore"):
            gaps = np.fmax.reduce(q, axis=1, keepdims=True) - q
            gaps[gaps < TIE * np.where(np.isfinite(size), size, 0)] = 0
        gaps[values == -np.inf] = 0  # Where all is lost, no action is worse than another.
        return np.where(model.legal.reshape(gaps.shape), gaps, 0)


def _solve(problem: Problem, gamma: float) -> tuple[np.ndarray, ...]:
    model = problem.model
    if not len(model.target) and (found := induction(model, 1)):  # A bandit.
        return found
    if small.suits(problem, gamma):
        return small.optimise_members(problem, gamma)
    if gamma == 1 and (found := _by_induction(model)):
        return found
    try:
        return optimise(model, gamma)
    except FastcliffError:
        warn(_NO_TRUTH)
        return np.full(model.states, np.nan), np.zeros(model.states, np.int64)


def _bias(model: Model) -> tuple[np.ndarray, np.ndarray]:
    """Of each state, and after each action."""
    try:
        best = optimal_gain(model)
    except FastcliffError:
        warn(_NO_TRUTH)
        return np.full(model.states, np.nan), np.full((model.states, model.actions), np.nan)
    return best.bias, best.q


def _by_induction(model: Model) -> tuple[np.ndarray, ...] | None:
    """With rewards of one sign, ever longer horizons lead to the optimum. Where nothing is left to
    chance they soon get there, and the general solver need not even be compiled."""
    one_sign = model.reward.min() >= 0 or model.reward.max() <= 0
    if not (one_sign and model.deterministic and model.ending.any()):
        return None
    found = induction(model, 2**62, work=min(10**7, 8 * model.states * len(model.reward)))
    finite = found and abs(found[0]).max() <= model.states * abs(model.reward).max()
    return found if finite else None


def warn(message: str) -> None:
    logging.getLogger("fastcliff").warning(message)
