"""Evaluates one policy at a time on any MDP, as a chain over the states that it reaches."""

from typing import Any

import numpy as np

from fastcliff.exact.forward import propagate
from fastcliff.exact.linear import EFFORT, envelope, settle
from fastcliff.exact.model import Model
from fastcliff.exact.task import PolicyBatch, Problem
from fastcliff.jit.functions import jitable, outline

_MOST_PATIENCE = 2_000.0


def evaluate_chains(problem: Problem, batch: PolicyBatch, wants_returns: bool) -> None:
    chain, number, order = _workspace(problem)
    for run in range(len(batch.gamma)):
        count, gamma = _follow(problem, batch, run, chain, number, order), batch.gamma[run]
        start = _start(problem, batch, run)
        if wants_returns:
            ends = _leading_to(chain, count, chain.ending)
            loops = batch.loops[run] = _any_zero(ends)
            if problem.horizon:
                _within_limit(problem, batch, run, chain, ends, loops)
            elif loops:
                for state in range(count):  # Only finishing pays, and it pays 1.
                    chain.reward[state] = chain.ending[state]
                _stop_outside(chain, ends)
                batch.finish[run] = _total(start, chain, count, False)[0]
                _follow(problem, batch, run, chain, number, order)
            else:
                total, batch.length[run] = _total(start, chain, count, True)
                batch.returns[run], batch.finish[run] = total, 1 + 0 * total
                if gamma == 1:
                    batch.values[run] = total
                    continue
        if not np.isnan(gamma) and np.isnan(batch.values[run]):
            batch.values[run], length = _value(start, chain, count, gamma)
            if gamma == 1:
                batch.length[run] = length


@jitable
def _within_limit(
    problem: Problem, batch: PolicyBatch, run: int, chain: Model, ends: np.ndarray, loops: bool
) -> None:
    """The same pass gives the discounted value too, if the chain mixes."""
    count, gamma = len(ends), batch.gamma[run]
    if loops:
        paid = _leading_to(chain, count, chain.reward)
        for state in range(count):
            ends[state] += paid[state]
    patience = _patience(chain, count) if gamma < 1 else 0.0
    found = propagate(
        _start(problem, batch, run), chain, count, ends, problem.horizon, gamma, patience
    )
    batch.returns[run], batch.finish[run] = found[0], found[1]
    if gamma < 1:
        batch.values[run] = found[2]


@jitable
def _value(start: np.ndarray, chain: Model, count: int, gamma: float) -> tuple[float, float]:
    """Discounting is a chance of ending. At γ 1, the chain must end or cease to pay."""
    if gamma == 1:
        _stop_outside(chain, _leading_to(chain, count, chain.reward))
        if _any_zero(_leading_to(chain, count, chain.ending)):
            return np.inf, 0.0
    for edge in range(chain.offsets[count]):
        chain.chance[edge] *= gamma
    for state in range(count):
        chain.ending[state] = 1 - gamma + gamma * chain.ending[state]
        if chain.offsets[state] == chain.offsets[state + 1]:
            chain.ending[state] = 1.0
    return _total(start, chain, count, gamma == 1)


@jitable
def _total(start: np.ndarray, chain: Model, count: int, timed: bool) -> tuple[float, float]:
    """The total reward of a chain that ends and, if `timed`, its length. NaN if too costly."""
    ones, x = np.empty(count), np.empty(count)
    for state in range(count):
        ones[state] = 1.0
    patience = _patience(chain, count)
    if patience:
        _, _, total, length = propagate(start, chain, count, ones, 0, 1.0, patience)
        if not np.isnan(total):
            return total, length
    if not settle(chain, count, chain.reward, x, EFFORT):
        return np.nan, 0.0
    total = _dot(start, x)
    if timed and settle(chain, count, ones, x, EFFORT):
        return total, _dot(start, x)
    return total, 0.0


@jitable
def _patience(chain: Model, count: int) -> float:
    """The forward steps that cost as much as elimination; 0 if they would be too few to help."""
    steps = envelope(chain, count)[1] / (3 * (chain.offsets[count] + 2 * count))
    return min(steps, _MOST_PATIENCE) if steps > 64 else 0.0


@jitable
def _workspace(problem: Problem) -> tuple[Model, np.ndarray, np.ndarray]:
    states, room = len(problem.states), len(problem.model.target)
    one: Any = np.int64(1)  # A literal would make another type of Model.
    onward = np.zeros(states + 1, np.int64), np.empty(room, np.int32), np.empty(room)
    chain = Model(onward[0], onward[1], onward[2], np.empty(states), np.empty(states), one)
    number = np.empty(states, np.int32)
    for state in range(states):
        number[state] = -1
    return chain, number, np.empty(states, np.int64)


@jitable
def _start(problem: Problem, batch: PolicyBatch, run: int) -> np.ndarray:
    member = batch.member[run]
    return problem.start[problem.starts[member] : problem.starts[member + 1]]


@outline
def _dot(start: np.ndarray, x: np.ndarray) -> float:
    total = 0.0
    for state in range(len(start)):
        total += start[state] * x[state]
    return total


@outline
def _any_zero(marks: np.ndarray) -> bool:
    found = False
    for state in range(len(marks)):
        found |= marks[state] == 0
    return found


@outline
def _follow(
    problem: Problem,
    batch: PolicyBatch,
    run: int,
    chain: Model,
    number: np.ndarray,
    order: np.ndarray,
) -> int:
    """Fill `chain` with the states that the policy reaches, nearest first, and count them.

    `number` is -1 throughout, before and after.
    """
    model, member, count, done, edges = problem.model, batch.member[run], 0, 0, np.uint64(0)
    for state in range(problem.starts[member], problem.starts[member + 1]):
        number[state], order[count], count = count, state, count + 1
    while done < count:
        own, first, last = problem.states[order[done]] - member * problem.width, 0, model.actions
        if len(batch.policies):
            first, last = batch.policies[run, own], batch.policies[run, own] + 1
        ending = reward = size = 0.0
        for action in range(first, last):
            share = 1.0 if len(batch.policies) else batch.probabilities[run, own, action]
            if not share > 0:
                continue
            cell = order[done] * model.actions + action
            for edge in range(np.uint64(model.offsets[cell]), np.uint64(model.offsets[cell + 1])):
                target = np.uint32(model.target[edge])
                if number[target] < 0:
                    number[target], order[count], count = count, target, count + 1
                chain.target[edges] = number[target]
                chain.chance[edges], edges = share * model.chance[edge], edges + np.uint64(1)
            ending += share * model.ending[cell]
            reward += share * model.reward[cell]
            size += share * abs(model.reward[cell])
        chain.ending[done], chain.reward[done] = ending, reward * (abs(reward) >= 1e-15 * size)
        done += 1
        chain.offsets[done] = edges
    for index in range(count):
        number[order[index]] = -1
    return count


@jitable
def _leading_to(chain: Model, count: int, marked: np.ndarray) -> np.ndarray:
    """1 for each state that can reach one whose mark is not zero, and 0 for the others.

    Two passes from the far end find most such states, so that few edges need to be reversed.
    """
    found, edges = np.zeros(count), 0
    for _ in range(2):
        edges = 0
        for state in range(count - 1, -1, -1):
            edge, last = chain.offsets[state], chain.offsets[state + 1]
            hit = marked[state] != 0 or found[state] != 0
            while edge < last and not hit:
                hit, edge = found[np.uint32(chain.target[edge])] != 0, edge + 1
            found[state] = hit
            edges += 0 if hit else last - chain.offsets[state]
    space, waiting, used = np.zeros(2 * (count + edges), np.int64), 0, 0
    latest, stack = space[:count], space[count : 2 * count]
    earlier, source = space[2 * count :], space[2 * count + edges :]
    for state in range(count):
        if found[state]:
            stack[waiting], waiting = state, waiting + 1
            continue
        for edge in range(chain.offsets[state], chain.offsets[state + 1]):
            earlier[used], source[used], used = latest[chain.target[edge]], state, used + 1
            latest[chain.target[edge]] = used
    while waiting:
        waiting -= 1
        edge = latest[stack[waiting]] - 1
        while edge >= 0:
            if not found[source[edge]]:
                found[source[edge]], stack[waiting], waiting = 1.0, source[edge], waiting + 1
            edge = earlier[edge] - 1
    return found


@outline
def _stop_outside(chain: Model, inside: np.ndarray) -> None:
    """Make the chain end in each state where `inside` is 0."""
    kept = first = 0
    for state in range(len(inside)):
        last = chain.offsets[state + 1]
        for edge in range(first, last if inside[state] else first):
            chain.target[kept], chain.chance[kept] = chain.target[edge], chain.chance[edge]
            kept += 1
        chain.offsets[state + 1], first = kept, last
        if not inside[state]:
            chain.ending[state] = 1.0
