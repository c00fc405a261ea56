"""Picks the kernel that evaluates a batch of policies, and shares the batch among threads.

The choice depends on the MDP and the kind of policy alone, so any batch gives the same numbers.
"""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fastcliff.exact import chains, lanes, walk
from fastcliff.exact.kernel import call, mapper
from fastcliff.exact.task import PolicyBatch, Problem

_WORK_PER_CALL = 10**9  # Ctrl-C waits for a kernel.
_WORK_FOR_THREADS = 10**7


class Evaluation(NamedTuple):
    """One item per policy."""

    returns: np.ndarray
    """Expected, undiscounted and within the MDP's time limit. NaN if it has none, and `loops`."""
    finish: np.ndarray
    """The probability of terminating."""
    loops: np.ndarray
    """Whether the policy can reach a state from which it never terminates, or nearly loops."""
    values: np.ndarray
    """From the start, at the policy's γ and without a time limit. NaN unless finite."""


class Kernels:
    """The compiled ways to evaluate policies on one problem."""

    def __init__(self, problem: Problem, continuing: bool) -> None:
        self._problem, self._continuing = problem, continuing
        self.deterministic = problem.model.deterministic

    @cached_property
    def _links(self) -> lanes.Links | None:
        return lanes.links_of(self._problem)

    def run(self, batch: PolicyBatch, returns: bool, threads: int) -> tuple[np.ndarray, np.ndarray]:
        """Fill the batch. Returns which policies still lack their return, and which their value."""
        wanted = batch.gamma >= 0
        # Where the value is a by-product of the return, it must be so whatever is asked for.
        returns |= bool(wanted.any() if self._problem.horizon else (batch.gamma == 1).any())
        returns &= not self._continuing
        if returns or wanted.any():
            self._run(batch, returns, threads)
        if self._continuing:
            batch.finish[:], batch.loops[:] = 0, True
        return np.isnan(batch.finish) & returns, np.isnan(batch.values) & wanted

    def _run(self, batch: PolicyBatch, returns: bool, threads: int) -> None:
        problem, greedy = self._problem, len(batch.policies) > 0
        members = len(problem.starts) - 1
        states, edges = len(problem.states) // members, len(problem.model.target) // members
        if greedy and self.deterministic:

            def paths(rows: PolicyBatch) -> None:
                room, work = walk.workspace(len(problem.states)), (states + 8) * len(rows.gamma)
                call(walk.evaluate_paths, problem, rows, *room, work=work)

            _share(paths, batch, states, threads)
            return
        if greedy and returns and (links := self._links):
            work = 1 + len(links.source) * problem.horizon // 4
            _share(lambda x: call(lanes.evaluate_lanes, problem, links, x), batch, work, threads)
            if np.isnan(batch.gamma).all():
                return
            returns = False
        edges //= problem.model.actions if greedy else 1
        work = 100 + edges * min(max(problem.horizon, states), 10**4)
        _share(lambda x: call(chains.evaluate_chains, problem, x, returns), batch, work, threads)

    def results(self, batch: PolicyBatch) -> Evaluation:
        if not self._problem.horizon:
            batch.returns[batch.loops] = np.nan
        for array in batch.returns, batch.values:
            array[np.isinf(array)] = np.nan
        return Evaluation(batch.returns, np.minimum(batch.finish, 1), batch.loops, batch.values)


def _share(
    evaluate: Callable[[PolicyBatch], None], batch: PolicyBatch, work: int, threads: int
) -> None:
    """Evaluate a batch in pieces, given roughly the operations for one policy."""
    runs = len(batch.gamma)
    if work * runs <= _WORK_FOR_THREADS:
        evaluate(batch)
        return
    size = min(1 + _WORK_PER_CALL // work, -(-runs // (4 * threads)))
    size += -size % lanes.WIDTH if size > lanes.WIDTH // 2 else 0
    with mapper(threads) as each:
        list(each(evaluate, (batch.rows(slice(at, at + size)) for at in range(0, runs, size))))
