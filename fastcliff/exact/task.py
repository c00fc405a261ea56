"""What the kernels that evaluate policies are given."""

from typing import NamedTuple

import numpy as np

from fastcliff.envs.checks import offsets_of
from fastcliff.envs.mdp import MDP
from fastcliff.exact.model import Model
from fastcliff.exact.reduce import SideBySide, reachable_model

_NO_POLICIES, _NO_PROBABILITIES = np.zeros((0, 0), np.int32), np.zeros((0, 0, 0))


class Problem(NamedTuple):
    """The reachable part of an MDP, or of several side by side, numbered out from the starts."""

    model: Model
    states: np.ndarray
    """Each state's own number, plus `width` for each member before its own."""
    start: np.ndarray
    """The probability of starting in each of the first few states."""
    horizon: int
    """0 for none."""
    starts: np.ndarray
    """int64[members + 1], where each member's part of `start` begins."""
    width: int
    """The number of states that one member has, reachable or not."""


def problem_of(mdp: MDP | SideBySide, members: int = 1) -> Problem:
    model, states = reachable_model(mdp)
    start = mdp.start.reshape(members, -1)
    weights = (start / start.sum(axis=1, keepdims=True))[start > 0]
    starts = offsets_of((start > 0).sum(axis=1))
    return Problem(model, states, weights, mdp.time_limit or 0, starts, start.shape[1])


class PolicyBatch(NamedTuple):
    """Policies, and room for their results."""

    policies: np.ndarray
    """int32[runs, S]; empty if there are `probabilities`."""
    probabilities: np.ndarray
    """float64[runs, S, A]; empty if there are `policies`."""
    member: np.ndarray
    """Which of the problem's MDPs each policy is for."""
    gamma: np.ndarray
    """NaN where the value is not wanted."""
    returns: np.ndarray
    finish: np.ndarray
    """NaN where a kernel leaves the return to slower methods."""
    loops: np.ndarray
    values: np.ndarray
    """NaN where a kernel leaves the value to slower methods; inf where it has no finite limit."""
    length: np.ndarray
    """The expected number of steps without a time limit, where a kernel has found it; else 0."""

    def rows(self, rows: slice) -> "PolicyBatch":
        return PolicyBatch._make([array[rows] for array in self])


def batch_of(
    problem: Problem, policies: np.ndarray, gamma: float | np.ndarray | None
) -> PolicyBatch:
    """For actions [runs, S] or probabilities [runs, S, A], all on the first member."""
    runs, shape = len(policies), (problem.width, problem.model.actions)
    if np.shape(policies)[1:] == shape:
        given = _NO_POLICIES, np.require(policies, np.float64, ["C", "W"])
    elif np.shape(policies)[1:] == shape[:1]:
        given = np.require(policies, np.int32, ["C", "W"]), _NO_PROBABILITIES
        if given[0].view(np.uint32).max(initial=0) >= shape[1]:
            raise ValueError("a policy names an action that does not exist")
    else:
        raise ValueError(f"policies must have shape [runs, S] or [runs, S, A]; S, A = {shape}")
    gammas, returns, finish, values = np.full((4, runs), np.nan)
    gammas[:] = gamma
    member, loops = np.zeros(runs, np.int64), np.zeros(runs, bool)
    return PolicyBatch(*given, member, gammas, returns, finish, loops, values, np.zeros(runs))
