"""Evaluates policies where nothing is left to chance but the start."""

import numpy as np

from fastcliff.exact.model import Model
from fastcliff.exact.task import PolicyBatch, Problem
from fastcliff.jit.functions import inline

_NEVER = 1 << 62


@inline
def _successor(model: Model, cell: int, state: int, end: int) -> int:
    if model.offsets[cell + 1] > model.offsets[cell]:
        return model.target[model.offsets[cell]]
    return end if model.ending[cell] > 0 else state


def evaluate_paths(
    problem: Problem, batch: PolicyBatch, marks: np.ndarray, sums: np.ndarray
) -> None:
    """Follow each start to the end or to a state seen before, and add up on the way back.

    `marks` and `sums` come from `workspace`. Under a time limit, the problem must be one MDP.
    """
    end, actions = len(problem.states), problem.model.actions
    limit = problem.horizon if problem.horizon else _NEVER - 1
    seen, steps, trail, ahead, place = marks[0], marks[1], marks[2], marks[3], marks[5]
    total, earned, worth = sums[0], sums[1], sums[3]
    count = 0
    for run in range(len(batch.policies)):
        if run and _goes_the_same_way(problem, batch, run, trail, count):
            batch.returns[run], batch.loops[run] = batch.returns[run - 1], batch.loops[run - 1]
            batch.values[run], batch.finish[run] = batch.values[run - 1], batch.finish[run - 1]
            continue
        seen[end], count, longest, gamma = run, 0, 0, batch.gamma[run]
        returns = finish = value = 0.0
        member = batch.member[run]
        for start in range(problem.starts[member], problem.starts[member + 1]):
            state, first = start, count
            while seen[state] != run:
                own = problem.states[state] - member * problem.width
                cell = state * actions + batch.policies[run, own]
                seen[state], steps[state], total[state], trail[count] = run, _NEVER, 0.0, state
                onward = _successor(problem.model, cell, state, end)
                ahead[state], earned[state] = onward, problem.model.reward[cell]
                place[state], state, count = count, int(onward), count + 1
            length, rest, later = steps[state], total[state], worth[state]
            if state != end and place[state] >= first:
                later = _cycle_value(trail, place[state], count, earned, gamma)
            for index in range(count - 1, first - 1, -1):
                state = trail[index]
                length, rest = length + 1, rest + earned[state]
                later = earned[state] + gamma * later
                steps[state], total[state], worth[state] = length, rest, later
            longest, returns = max(longest, length), returns + problem.start[start] * rest
            finish += problem.start[start] * (length <= limit)
            value += problem.start[start] * later
        if problem.horizon and longest > limit:
            returns = _within_horizon(problem, count, marks, sums)
        batch.returns[run], batch.loops[run], batch.values[run] = returns, longest >= _NEVER, value
        batch.finish[run] = finish if longest > limit else 1.0


@inline
def _goes_the_same_way(
    problem: Problem, batch: PolicyBatch, run: int, trail: np.ndarray, count: int
) -> bool:
    """As the policy before, which is usual from one checkpoint to the next."""
    member, gamma, before = batch.member[run], batch.gamma[run], batch.gamma[run - 1]
    same = gamma == before or (np.isnan(gamma) and np.isnan(before))
    same &= member == batch.member[run - 1]
    for index in range(count if same else 0):
        own = problem.states[trail[index]] - member * problem.width
        same &= batch.policies[run, own] == batch.policies[run - 1, own]
    return same


def workspace(states: int) -> tuple[np.ndarray, np.ndarray]:
    """Rows with an item for each state, and one more for the end of the episode."""
    marks = np.zeros((6, states + 1), np.int64)
    marks[0], marks[3] = -1, states
    return marks, np.zeros((4, states + 1))


@inline
def _cycle_value(
    trail: np.ndarray, first: int, last: int, earned: np.ndarray, gamma: float
) -> float:
    """The value of going round `trail[first:last]` for ever; inf where it has no finite limit."""
    once, steps, paid = 0.0, 0.0, False
    for index in range(last - 1, first - 1, -1):
        once, steps = earned[trail[index]] + gamma * once, 1 + gamma * steps
        paid |= earned[trail[index]] != 0
    if gamma == 1:
        return np.inf if paid else 0.0
    return once / (steps * (1 - gamma))


@inline
def _within_horizon(problem: Problem, count: int, marks: np.ndarray, sums: np.ndarray) -> float:
    """Leap 1, 2, 4, ... steps from all states at once; the horizon's bits choose the leaps."""
    trail, ahead, spare, place = marks[2], marks[3], marks[4], marks[5]
    earned, doubled, left, end = sums[1], sums[2], problem.horizon, len(problem.states)
    spare[end], doubled[end], value = end, 0.0, 0.0
    for start in range(len(problem.start)):
        place[start] = start
    while True:
        if left & 1:
            for start in range(len(problem.start)):
                state = np.uint32(place[start])
                value += problem.start[start] * earned[state]
                place[start] = ahead[state]
        left >>= 1
        if not left:
            return value
        for index in range(count):
            state = np.uint32(trail[index])
            middle = np.uint32(ahead[state])
            spare[state], doubled[state] = ahead[middle], earned[state] + earned[middle]
        ahead, spare, earned, doubled = spare, ahead, doubled, earned
