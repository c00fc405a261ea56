"""Exact answers about several MDPs of one shape, as arrays with a row for each."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from fastcliff.envs.family import Members, joined
from fastcliff.envs.mdp import MDP
from fastcliff.exact import near_loops, small
from fastcliff.exact.batches import Evaluation, Kernels
from fastcliff.exact.greedy import evaluator_of
from fastcliff.exact.optima import Optima
from fastcliff.exact.reduce import SideBySide
from fastcliff.exact.task import Problem, batch_of, problem_of


class StackEvaluator:
    """Solves MDPs and evaluates policies on them. Each has the numbers that it would have alone.

    Small ones without a time limit are joined into one, since Python would spend longer on each
    than its kernels do.
    """

    def __init__(self, mdps: Sequence[MDP]) -> None:
        self.mdps, first = mdps, mdps[0]
        self.continuing = first.continuing
        self._joint: Problem | None = None
        timed = any(mdp.time_limit for mdp in ([first] if isinstance(mdps, Members) else mdps))
        if len(mdps) > 1 and first.n_states <= small.MOST_STATES and not timed:
            self._joint = problem_of(SideBySide.of(mdps), len(mdps))
            self._optima = Optima(self._joint)

    @cached_property
    def start(self) -> np.ndarray:
        return joined(self.mdps, "start").reshape(len(self.mdps), -1)

    @cached_property
    def legal(self) -> np.ndarray:
        return joined(self.mdps, "legal").reshape(-1, *self.mdps[0].legal.shape)

    def _each(self, find: Callable[[Optima], Any], gamma: float | None = None) -> np.ndarray:
        """`find` gives a row for each member. The members are solved together if `gamma` allows."""
        if self._joint and (gamma is None or small.suits(self._joint, gamma)):
            return find(self._optima)
        found = [find(evaluator_of(mdp).optima) for mdp in self.mdps]
        return found[0] if len(found) == 1 else np.concatenate(found)

    def reachable(self, target: np.ndarray | None) -> np.ndarray:
        return self._each(lambda optima: optima.reachable(target))

    @cached_property
    def reachable_cells(self) -> np.ndarray:
        """A mask of the legal actions that some policy can come to take."""
        return self.legal & self.reachable(None)[:, :, None]

    @property
    def best_return(self) -> np.ndarray:
        return self._each(lambda optima: optima.best_return, 1.0)

    def start_value(self, gamma: float) -> np.ndarray:
        return self._each(lambda optima: optima.start_value(gamma), gamma)

    def values(self, gamma: float, target: np.ndarray | None) -> np.ndarray:
        return self._each(lambda optima: optima.values(gamma, target), gamma)

    def gaps(self, gamma: float) -> np.ndarray:
        return self._each(lambda optima: optima.gaps(gamma), gamma)

    def evaluate(
        self,
        policies: np.ndarray,
        member: np.ndarray,
        threads: int,
        gamma: np.ndarray | None,
        returns: bool,
    ) -> Evaluation:
        """As `GreedyEvaluator.evaluate`, with each policy on the MDP that `member` names."""
        if len(self.mdps) == 1:
            return evaluator_of(self.mdps[0]).evaluate(policies, threads, gamma, returns)
        runs = len(policies)
        found = Evaluation(np.empty(runs), np.empty(runs), np.empty(runs, bool), np.empty(runs))
        left = np.ones(runs, bool)
        if self._joint:
            kernels = Kernels(self._joint, self.continuing)
            batch = batch_of(self._joint, policies, gamma)
            batch.member[:] = member
            no_return, no_value = kernels.run(batch, returns, threads)
            found, left = kernels.results(batch), no_return | no_value
            left |= batch.length > near_loops.STEPS
        for number in np.unique(member[left]):
            rows, evaluator = np.flatnonzero(member == number), evaluator_of(self.mdps[number])
            discounts = None if gamma is None else gamma[rows]
            alone = evaluator.evaluate(policies[rows], threads, discounts, returns)
            for whole, part in zip(found, alone, strict=True):
                whole[rows] = part
        return found
