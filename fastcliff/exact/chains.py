"""Evaluates one policy at a time on any MDP, as a chain over the states that it reaches."""

from typing import Any

import numpy as np

from fastcliff.exact.graph import can_end, reachable
from fastcliff.exact.linear import EFFORT, settle, totals
from fastcliff.exact.model import Model, matrix, part
from fastcliff.exact.task import Batch, Problem
from fastcliff.jit.cache import jitable, outline
from fastcliff.jit.threads import claim

MOST_WORK = 4e9
"""The outcomes to visit for one policy, waiting for its episodes to end or run out of time."""
MOST_SQUARED = 1_500
"""The largest chain whose matrix may be squared instead."""


def evaluate_endless(problem: Problem, batch: Batch) -> None:
    """Without a time limit."""
    chain, number, order = _workspace(problem)
    x = np.empty(len(order))
    while True:
        run = claim(batch.counter)
        if run >= len(batch.policies):
            return
        count = _follow(problem, batch.policies[run], chain, number, order)
        ends = _leading_to(chain, count, chain.ending)
        loops = batch.loops[run] = _cut(chain, count, ends)
        total = np.nan
        if settle(chain, count, chain.reward, x, EFFORT):
            total = _dot(problem.start, x, len(problem.start))
        batch.returns[run] = total
        batch.finish[run] = total if loops or np.isnan(total) else 1.0


def evaluate_limited(problem: Problem, batch: Batch) -> None:
    """With a time limit."""
    chain, number, order = _workspace(problem)
    while True:
        run = claim(batch.counter)
        if run >= len(batch.policies):
            return
        count = _follow(problem, batch.policies[run], chain, number, order)
        ends, paid = (
            _leading_to(chain, count, chain.ending),
            _leading_to(chain, count, chain.reward),
        )
        batch.loops[run] = _dot(ends, ends, count) < count
        for state in range(count):
            paid[state] += ends[state]
        batch.returns[run], batch.finish[run] = _propagate(problem, chain, count, paid)


@jitable
def _workspace(problem: Problem) -> tuple[Model, np.ndarray, np.ndarray]:
    states, room = len(problem.states), len(problem.model.target)
    one: Any = np.int64(1)  # A literal would make another type of Model.
    onward = np.zeros(states + 1, np.int64), np.empty(room, np.int32), np.empty(room)
    chain = Model(onward[0], onward[1], onward[2], np.empty(states), np.empty(states), one)
    return chain, np.zeros(states, np.int64), np.empty(states, np.int64)


@outline
def _dot(x: np.ndarray, y: np.ndarray, count: int) -> float:
    total = 0.0
    for index in range(count):
        total += x[index] * y[index]
    return total


@outline
def _follow(
    problem: Problem, policy: np.ndarray, chain: Model, number: np.ndarray, order: np.ndarray
) -> int:
    """Fill `chain` with the states that the policy reaches, nearest first, and count them."""
    model, count, done, edges = problem.model, len(problem.start), 0, 0
    for state in range(count):
        number[state] = order[state] = state
    while done < count:
        cell = order[done] * model.actions + policy[problem.states[order[done]]]
        for edge in range(model.offsets[cell], model.offsets[cell + 1]):
            state = model.target[edge]
            if number[state] >= count or order[number[state]] != state:  # From an earlier policy.
                number[state], order[count] = count, state
                count += 1
            chain.target[edges], chain.chance[edges] = number[state], model.chance[edge]
            edges += 1
        chain.ending[done], chain.reward[done] = model.ending[cell], model.reward[cell]
        done += 1
        chain.offsets[done] = edges
    return count


@jitable
def _leading_to(chain: Model, count: int, marked: np.ndarray) -> np.ndarray:
    """1 for each state that can reach one whose mark is not zero, and 0 for the others."""
    edges, found, waiting = chain.offsets[count], np.zeros(count), 0
    space = np.zeros(2 * (count + edges), np.int64)
    latest, stack = space[:count], space[count : 2 * count]
    earlier, source = space[2 * count :], space[2 * count + edges :]
    for state in range(count):
        for edge in range(chain.offsets[state], chain.offsets[state + 1]):
            earlier[edge], source[edge] = latest[chain.target[edge]], state
            latest[chain.target[edge]] = edge + 1
        if marked[state] != 0:
            found[state], stack[waiting], waiting = 1.0, state, waiting + 1
    while waiting:
        waiting -= 1
        edge = latest[stack[waiting]] - 1
        while edge >= 0:
            if not found[source[edge]]:
                found[source[edge]], stack[waiting], waiting = 1.0, source[edge], waiting + 1
            edge = earlier[edge] - 1
    return found


@outline
def _cut(chain: Model, count: int, ends: np.ndarray) -> bool:
    """If some states cannot end, stop there. Only a true ending then pays, and it pays 1."""
    if _dot(ends, ends, count) == count:
        return False
    kept = first = 0
    for state in range(count):
        last = chain.offsets[state + 1]
        for edge in range(first, last if ends[state] else first):
            chain.target[kept], chain.chance[kept] = chain.target[edge], chain.chance[edge]
            kept += 1
        chain.offsets[state + 1], chain.reward[state], first = kept, chain.ending[state], last
        chain.ending[state] += 1 - ends[state]
    return True


@jitable
def _propagate(
    problem: Problem, chain: Model, count: int, matters: np.ndarray
) -> tuple[float, float]:
    """Move the distribution along until time is up, or what is left of it cannot matter."""
    now, soon = np.zeros(count), np.zeros(count)
    for state in range(len(problem.start)):
        now[state] = problem.start[state]
    work = min(MOST_WORK, 1e5 + 2.0 * count**3) if count <= MOST_SQUARED else MOST_WORK
    steps, value, finish = work / (chain.offsets[count] + 2 * count), 0.0, 0.0
    for step in range(problem.horizon):
        live = 0.0
        for state in range(count):
            mass, now[state] = now[state], 0.0
            if mass > 1e-200 and matters[state]:
                value, live = value + mass * chain.reward[state], live + mass
                finish += mass * chain.ending[state]
                for edge in range(chain.offsets[state], chain.offsets[state + 1]):
                    soon[chain.target[edge]] += mass * chain.chance[edge]
        now, soon = soon, now
        if live * (problem.horizon - step) < 1e-20:
            break
        if step > steps:
            return np.nan, np.nan
    return value, finish


def evaluate_hard(problem: Problem, policy: np.ndarray) -> tuple[float, float]:
    """The return and chance of finishing, for a policy that a kernel gave up on; else NaN."""
    starts = np.arange(len(problem.start))
    chain = part(problem.model, np.arange(len(problem.states)), policy[problem.states])
    chain = part(chain, reachable(chain, starts))
    if problem.horizon:
        if chain.states > MOST_SQUARED:
            return np.nan, np.nan
        value, finish = problem.start @ _by_squaring(chain, problem.horizon)[starts]
        return value, finish
    if (ends := can_end(chain)).all():
        return (problem.start * totals(chain, chain.reward)[starts]).sum(), 1.0
    chances = np.zeros(chain.states)
    chances[ends] = totals(part(chain, np.flatnonzero(ends)), chain.ending[ends])
    return np.nan, (problem.start * chances[starts]).sum()


def _by_squaring(chain: Model, horizon: int) -> np.ndarray:
    """Each state's return and chance of finishing: float64[states, 2]."""
    leap, gained = matrix(chain).toarray(), np.column_stack([chain.reward, chain.ending])
    total = np.zeros_like(gained)
    while horizon:
        if horizon & 1:
            total = gained + leap @ total
        gained, leap, horizon = gained + leap @ gained, leap @ leap, horizon >> 1
        whole = leap.sum(axis=1) + gained[:, 1]  # Its rounding error would double at each squaring.
        leap, gained = leap / whole[:, None], gained / whole[:, None]
        leap[leap < 1e-150] = 0
    return total
