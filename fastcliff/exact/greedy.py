"""What learned policies are worth, exactly."""

import threading
from collections import OrderedDict

import numpy as np

from fastcliff.envs.mdp import MDP
from fastcliff.exact import hard, near_loops
from fastcliff.exact.batches import Evaluation, Kernels
from fastcliff.exact.graph import fewest_steps
from fastcliff.exact.optima import Optima, warn
from fastcliff.exact.task import PolicyBatch, batch_of, problem_of


class GreedyEvaluator:
    """Evaluates policies on one MDP."""

    def __init__(self, mdp: MDP) -> None:
        self.mdp = mdp
        self._problem = problem_of(mdp)
        self.optima = Optima(self._problem)
        self._kernels = Kernels(self._problem, mdp.continuing)
        self._longest: dict[bool, float] = {}

    @property
    def shortest_episode(self) -> float:
        """The fewest steps in which some policy can terminate."""
        return fewest_steps(self._problem.model, np.arange(len(self._problem.start)))

    @property
    def optimum(self) -> float:
        """The best expected return; under a time limit, of a policy that may watch the clock."""
        return float(self.optima.best_return[0])

    @property
    def near_loop_return(self) -> float:
        """The size of return that marks a near loop, for results that recorded no such verdict."""
        problem = self._problem
        if problem.horizon or self._kernels.deterministic or self.mdp.continuing:
            return np.inf
        size = near_loops.step_size(problem)
        return size * self._longest_episode(False) if size else np.inf

    def _longest_episode(self, stochastic: bool) -> float:
        if stochastic not in self._longest:
            found = near_loops.longest_episode(self._problem, self.optima, stochastic)
            self._longest[stochastic] = found
        return self._longest[stochastic]

    def evaluate(
        self,
        policies: np.ndarray,
        threads: int = 1,
        gamma: float | np.ndarray | None = None,
        returns: bool = True,
    ) -> Evaluation:
        """Evaluate actions [runs, S] or probabilities [runs, S, A].

        `values` are found only if `gamma` is given, and the other fields surely only if `returns`.
        An illegal action leads nowhere, for ever.
        """
        batch = batch_of(self._problem, policies, gamma)
        self._complete(batch, policies, *self._kernels.run(batch, returns, threads))
        if batch.length.max(initial=0) > near_loops.plainly_finishes(self._problem):
            self._set_near_loops_aside(batch)
        return self._kernels.results(batch)

    def _complete(
        self, batch: PolicyBatch, policies: np.ndarray, no_return: np.ndarray, no_value: np.ndarray
    ) -> None:
        """Take over where the kernels gave up."""
        problem, failed = self._problem, False
        for run in np.flatnonzero(no_return | no_value):
            policy, gamma = policies[run], batch.gamma[run]
            if no_return[run]:
                batch.returns[run], batch.finish[run] = hard.returns(problem, policy)
                failed |= np.isnan(batch.finish[run] if batch.loops[run] else batch.returns[run])
            if no_value[run]:
                batch.values[run] = hard.value(problem, policy, gamma)
                failed |= np.isnan(batch.values[run])
            if (no_return[run] and not problem.horizon) or (no_value[run] and gamma == 1):
                batch.length[run] = hard.length(problem, policy[problem.states])
        if failed:
            warn("some greedy policies are too costly to evaluate exactly; their metrics are null")

    def _set_near_loops_aside(self, batch: PolicyBatch) -> None:
        """A loop has no value at γ 1 if steps on the way pay or cost. Then nor have these."""
        model = self._problem.model
        near = batch.length > self._longest_episode(len(batch.probabilities) > 0)
        if not self._problem.horizon:
            batch.loops[near] = True
        if model.reward[model.ending == 0].any():
            batch.values[near & (batch.gamma == 1)] = np.nan


_KEPT_OUTCOMES, _OUTCOMES_PER_MDP = 10**7, 2_000
_evaluators: OrderedDict[str, GreedyEvaluator] = OrderedDict()
_kept = 0
_lock = threading.Lock()


def evaluator_of(mdp: MDP) -> GreedyEvaluator:
    """An evaluator that batches and sweeps share, so that an MDP is solved once."""
    global _kept
    with _lock:
        if mdp.digest not in _evaluators:
            _evaluators[mdp.digest] = GreedyEvaluator(mdp)
            _kept += len(mdp.next_state) + _OUTCOMES_PER_MDP
        _evaluators.move_to_end(mdp.digest)
        while _kept > _KEPT_OUTCOMES and len(_evaluators) > 1:
            _kept -= len(_evaluators.popitem(last=False)[1].mdp.next_state) + _OUTCOMES_PER_MDP
        return _evaluators[mdp.digest]
