"""What learned policies are worth, exactly."""

import logging
import threading
from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from fastcliff.envs.mdp import MDP
from fastcliff.errors import FastcliffError
from fastcliff.exact import chains, lanes, task, walk
from fastcliff.exact.graph import fewest_steps
from fastcliff.exact.horizon import induction
from fastcliff.exact.solve import from_start
from fastcliff.exact.task import Batch, Problem, problem_of
from fastcliff.exact.total import optimise

_WORK_PER_CALL = 10**9  # Ctrl-C waits for a kernel.
_WORK_FOR_THREADS = 10**7
_optima: dict[str, float] = {}  # By digest: every batch and sweep of an MDP needs the same one.
_solving: dict[str, threading.Lock] = {}  # A Dask worker's threads all want it at once.


class Evaluation(NamedTuple):
    """One item per policy. Returns are expected, undiscounted and within the MDP's time limit."""

    returns: np.ndarray
    """NaN where there is no time limit and the policy may never finish."""
    finish: np.ndarray
    """The probability of terminating."""
    loops: np.ndarray
    """Whether the policy can reach a state from which it never terminates."""
    regret: np.ndarray
    """The optimum less the return; NaN unless both are finite."""


class _Method(NamedTuple):
    evaluate: Callable[..., None]
    problem: Problem
    work: int
    """Roughly, the operations for one policy."""


class GreedyEvaluator:
    """Evaluates deterministic policies on one MDP.

    The method depends on the MDP alone, so a policy's numbers are the same in any batch.
    """

    def __init__(self, mdp: MDP) -> None:
        self.mdp = mdp

    def __reduce__(self) -> tuple[Any, ...]:
        return GreedyEvaluator, (self.mdp,)

    @cached_property
    def _problem(self) -> Problem:
        return problem_of(self.mdp)

    @cached_property
    def reachable_cells(self) -> int:
        """The number of legal state-action pairs that some policy can try."""
        return int(self._problem.model.legal.sum())

    @property
    def shortest_episode(self) -> float:
        """The fewest steps in which some policy can terminate."""
        return fewest_steps(self._problem.model, np.arange(len(self._problem.start)))

    @property
    def optimum(self) -> float:
        """The best expected return; under a time limit, of a policy that may watch the clock."""
        digest = self.mdp.digest
        with _solving.setdefault(digest, threading.Lock()):
            if digest not in _optima:
                _optima[digest] = _optimum(self._problem)
            return _optima[digest]

    @cached_property
    def _method(self) -> _Method:
        problem = self._problem
        model, horizon = problem.model, problem.horizon
        if model.deterministic:
            return _Method(walk.evaluate_paths, problem, model.states)
        if links := lanes.links_of(problem):
            work = 1 + len(links.source) * horizon // 4
            return _Method(lanes.evaluate_lanes, problem._replace(links=links), work)
        evaluate = chains.evaluate_limited if horizon else chains.evaluate_endless
        edges = len(model.target) // model.actions
        return _Method(evaluate, problem, 100 + edges * min(horizon or model.states, 10**4))

    def evaluate(self, policies: np.ndarray, threads: int = 1) -> Evaluation:
        """Evaluate `policies`, int32[runs, S]. An illegal action leads nowhere, for ever."""
        policies = self._checked(policies)
        runs = len(policies)
        returns, finish, loops = np.empty(runs), np.full(runs, np.nan), np.zeros(runs, bool)
        size = max(threads, 1 + _WORK_PER_CALL // self._method.work)
        for first in range(0, runs, size):
            arrays = (array[first : first + size] for array in (policies, returns, finish, loops))
            self._run(Batch._make([*arrays, np.zeros(1, np.int64)]), threads)
        for run in np.flatnonzero(np.isnan(finish)):
            returns[run], finish[run] = chains.evaluate_hard(self._problem, policies[run])
        returnless = loops & (self.mdp.time_limit is None)
        if (np.isnan(finish) | (~np.isfinite(returns) & ~returnless)).any():
            _warn("some greedy policies are too costly to evaluate exactly; their metrics are null")
        returns[returnless | np.isinf(returns)] = np.nan
        return Evaluation(returns, np.minimum(finish, 1), loops, self._regret(returns))

    def _checked(self, policies: np.ndarray) -> np.ndarray:
        policies = np.require(policies, np.int32, ["C", "W"])
        if policies.shape[1:] != (self.mdp.n_states,):
            raise ValueError(f"policies must have shape [runs, {self.mdp.n_states}]")
        if policies.view(np.uint32).max(initial=0) >= self.mdp.n_actions:
            raise ValueError("a policy names an action that does not exist")
        return policies

    def _run(self, batch: Batch, threads: int) -> None:
        evaluate, problem, work = self._method
        worthwhile = work * len(batch.policies) > _WORK_FOR_THREADS
        task.run(evaluate, problem, batch, threads if worthwhile else 1)

    def _regret(self, returns: np.ndarray) -> np.ndarray:
        if np.isnan(returns).all() or not np.isfinite(self.optimum):
            return np.full(len(returns), np.nan)
        regret = self.optimum - returns
        regret[abs(regret) < 1e-11 * abs(self.optimum)] = 0  # Rounding is no regret.
        return regret


def _optimum(problem: Problem) -> float:
    if (values := _optimal_values(problem)) is None:
        _warn("the optimum is too costly to compute, so greedy_regret is null")
        return np.nan
    return from_start(problem.start, values[: len(problem.start)])


def _optimal_values(problem: Problem) -> np.ndarray | None:
    model = problem.model
    if problem.horizon:
        found = induction(model, problem.horizon)
        return found[0] if found else None
    # With rewards of one sign, ever longer horizons lead to the optimum; where nothing is left to
    # chance they soon get there, and the general solver need not even be compiled.
    one_sign = model.reward.min() >= 0 or model.reward.max() <= 0
    if one_sign and model.deterministic and model.ending.any():
        found = induction(model, 2**62, work=min(10**7, 8 * model.states * len(model.reward)))
        if found:
            return found[0]
    try:
        return optimise(model, 1)[0]
    except FastcliffError:
        return None


def _warn(message: str) -> None:
    logging.getLogger("fastcliff").warning(message)
