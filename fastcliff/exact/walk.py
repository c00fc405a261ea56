"""Evaluates policies where nothing is left to chance but the start."""

import numpy as np

from fastcliff.exact.model import Model
from fastcliff.exact.task import Batch, Problem
from fastcliff.jit.cache import inline
from fastcliff.jit.threads import claim

_NEVER = 1 << 62


@inline
def _successor(model: Model, cell: int, state: int, end: int) -> int:
    if model.offsets[cell + 1] > model.offsets[cell]:
        return model.target[model.offsets[cell]]
    return end if model.ending[cell] > 0 else state


def evaluate_paths(problem: Problem, batch: Batch) -> None:
    """Follow each start to the end or to a state seen before, and add up on the way back."""
    end, actions = len(problem.states), problem.model.actions
    limit = problem.horizon if problem.horizon else _NEVER - 1
    marks = np.empty((6, end + 1), np.int64)
    seen, steps, trail, ahead = marks[0], marks[1], marks[2], marks[3]
    sums = np.empty((3, end + 1))
    total, earned = sums[0], sums[1]
    for state in range(end):
        seen[state] = -1
    steps[end], total[end], ahead[end], earned[end] = 0, 0.0, end, 0.0
    while True:
        run = claim(batch.counter)
        if run >= len(batch.policies):
            return
        seen[end], count, longest, value, finish = run, 0, 0, 0.0, 0.0
        for start in range(len(problem.start)):
            state, first = start, count
            while seen[state] != run:
                cell = state * actions + batch.policies[run, problem.states[state]]
                seen[state], steps[state], total[state], trail[count] = run, _NEVER, 0.0, state
                onward = _successor(problem.model, cell, state, end)
                ahead[state], earned[state] = onward, problem.model.reward[cell]
                state, count = onward, count + 1
            length, rest = steps[state], total[state]
            for index in range(count - 1, first - 1, -1):
                state = trail[index]
                length, rest = length + 1, rest + earned[state]
                steps[state], total[state] = length, rest
            longest, value = max(longest, length), value + problem.start[start] * rest
            finish += problem.start[start] * (length <= limit)
        if problem.horizon and longest > limit:
            value = _within_horizon(problem, count, marks, sums)
        batch.returns[run], batch.loops[run] = value, longest >= _NEVER
        batch.finish[run] = finish if longest > limit else 1.0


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
