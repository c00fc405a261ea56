"""Works out the arrays that metrics take as parameters, each only when it is asked for."""

from collections.abc import Callable, Collection
from functools import cached_property

import numpy as np

from fastcliff.envs.mdp import MDP
from fastcliff.exact.batches import Evaluation
from fastcliff.exact.stack import StackEvaluator
from fastcliff.metrics.definition import Metric
from fastcliff.metrics.snapshot import Snapshot


class Inputs:
    """Has an attribute for each of `definition.INPUTS`, for the use of `metrics`."""

    def __init__(self, snapshot: Snapshot, metrics: Collection[Metric], threads: int) -> None:
        self._snapshot, self._metrics, self._threads = snapshot, metrics, threads
        self.episodes, self.steps, self.reward = snapshot.episodes, snapshot.steps, snapshot.reward
        self.gamma, self.numbers = np.asarray(snapshot.gamma, np.float64), snapshot.numbers

    def _recorded(self, name: str) -> np.ndarray:
        if (array := getattr(self._snapshot, name)) is None:
            raise ValueError(f"a metric needs {name}, which the snapshot lacks")
        return array

    @property
    def q(self) -> np.ndarray:
        return self._recorded("q")

    @property
    def visits(self) -> np.ndarray:
        return self._recorded("visits")

    @cached_property
    def tried(self) -> np.ndarray:
        given = self._snapshot.tried
        return np.count_nonzero(self.visits, axis=(1, 2)) if given is None else given

    @cached_property
    def values(self) -> np.ndarray:
        given = self._snapshot.values
        return np.fmax.reduce(self.q, axis=2) if given is None else given

    @cached_property
    def _policies(self) -> np.ndarray:
        """Actions [N, S] or probabilities [N, S, A], whichever the agent has."""
        snapshot = self._snapshot
        for given in snapshot.probabilities, snapshot.policy:
            if given is not None:
                return given
        if snapshot.target is not None:
            return np.broadcast_to(snapshot.target, (len(self.steps), *snapshot.target.shape))
        return np.where(np.isnan(self.q), -np.inf, self.q).argmax(axis=2)

    @cached_property
    def policy(self) -> np.ndarray:
        return self._policies if self._policies.ndim == 2 else self._policies.argmax(axis=2)

    @cached_property
    def probabilities(self) -> np.ndarray:
        if self._policies.ndim == 3:
            return self._policies
        actions = self.q.shape[2] if self._snapshot.env is None else self.legal.shape[2]
        return (self._policies[:, :, None] == np.arange(actions)).astype(np.float64)

    @cached_property
    def _problems(self) -> tuple[StackEvaluator, np.ndarray]:
        """The MDPs in use, and each row's index into them."""
        env = self._snapshot.env
        assert env is not None
        if isinstance(env, MDP):
            return StackEvaluator([env]), np.zeros(len(self.steps), np.int64)
        used, index = np.unique(self._recorded("problem"), return_inverse=True)
        mdps = env if len(used) == len(env) else [env[number] for number in used]
        return StackEvaluator(mdps), index

    @property
    def _stack(self) -> StackEvaluator:
        return self._problems[0]

    def _by_row(self, table: np.ndarray) -> np.ndarray:
        """From a row for each MDP; without copies where there is only one."""
        index = self._problems[1]
        if len(table) == 1:
            return np.broadcast_to(table, (len(index), *table.shape[1:]))
        return table[index]

    def _per_gamma(self, find: Callable[[float], np.ndarray]) -> np.ndarray:
        if (self.gamma == self.gamma[0]).all():
            return self._by_row(find(float(self.gamma[0])))
        gammas, which = np.unique(self.gamma, return_inverse=True)
        return np.array([find(gamma) for gamma in gammas.tolist()])[which, self._problems[1]]

    @cached_property
    def start(self) -> np.ndarray:
        return self._by_row(self._stack.start)

    @cached_property
    def legal(self) -> np.ndarray:
        return self._by_row(self._stack.legal)

    @cached_property
    def reachable(self) -> np.ndarray:
        """In prediction, only the states that the evaluated policy reaches."""
        return self._by_row(self._stack.reachable(self._snapshot.target))

    @cached_property
    def reachable_cells(self) -> np.ndarray:
        return self._by_row(self._stack.reachable_cells.sum(axis=(1, 2)))

    def _readers(self, name: str) -> set[str]:
        return {metric.name for metric in self._metrics if name in metric.inputs}

    @cached_property
    def optimal_return(self) -> np.ndarray:
        """An optimum may be costly, so it is not sought where nothing can be compared with it."""
        if self._readers("optimal_return") == {"greedy_regret"} and _none(self.greedy_return):
            return self.greedy_return
        return self._by_row(self._stack.best_return)

    @cached_property
    def optimal_value(self) -> np.ndarray:
        if self._readers("optimal_value") == {"value_gap"} and _none(self.greedy_value):
            return self.greedy_value
        return self._per_gamma(self._stack.start_value)

    @cached_property
    def true_values(self) -> np.ndarray:
        return self._per_gamma(lambda gamma: self._stack.values(gamma, self._snapshot.target))

    @cached_property
    def gaps(self) -> np.ndarray:
        return self._per_gamma(self._stack.gaps)

    @cached_property
    def optimal_cells(self) -> np.ndarray:
        """1 where a legal action has no gap, 0 elsewhere, and NaN where that is unknown."""
        gaps, cells = self._stack.gaps, self._stack.reachable_cells
        return self._per_gamma(lambda gamma: (1 - np.sign(gaps(gamma))) * cells)

    @cached_property
    def _greedy(self) -> Evaluation:
        """Returns and values come from one pass over the policies."""
        returns = any(self._readers(f"greedy_{name}") for name in ("return", "finish", "loops"))
        (stack, index), snapshot = self._problems, self._snapshot
        rows: slice | np.ndarray = slice(None)
        back = rows
        if snapshot.target is not None and snapshot.policy is snapshot.probabilities is None:
            pairs = np.column_stack([index, self.gamma])  # All that the rows differ in.
            _, rows, back = np.unique(pairs, axis=0, return_index=True, return_inverse=True)
        gamma = self.gamma[rows] if self._readers("greedy_value") else None
        found = stack.evaluate(self._policies[rows], index[rows], self._threads, gamma, returns)
        return Evaluation._make(array[back].ravel() for array in found)

    @property
    def greedy_return(self) -> np.ndarray:
        return self._greedy.returns

    @property
    def greedy_finish(self) -> np.ndarray:
        return np.where(self._stack.continuing, np.nan, self._greedy.finish)

    @property
    def greedy_loops(self) -> np.ndarray:
        """Where nothing ever ends, going on is no failure."""
        return np.where(self._stack.continuing, np.nan, self._greedy.loops)

    @property
    def greedy_value(self) -> np.ndarray:
        return self._greedy.values


def _none(numbers: np.ndarray) -> bool:
    return bool(np.isnan(numbers).all())
