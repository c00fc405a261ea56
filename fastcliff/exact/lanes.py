"""Evaluates sixteen policies at once in SIMD lanes, on a small MDP with a time limit.

All lanes share the links that any action makes between two states; a policy only weights them.
"""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from fastcliff.envs.checks import offsets_of
from fastcliff.exact.task import Batch, Links, Problem
from fastcliff.jit.cache import inline
from fastcliff.jit.threads import claim
from fastcliff.jit.vector import Vector, bits, where

WIDTH = 16
_LANES = Vector(types.float64, WIDTH)


def links_of(problem: Problem) -> Links | None:
    """None where following one policy at a time is cheaper."""
    model = problem.model
    if not 0 < problem.horizon <= 10_000 or len(model.target) * model.actions > 500_000:
        return None
    cells = np.repeat(np.arange(len(model.reward)), np.diff(model.offsets))
    source, action = np.divmod(cells, model.actions)
    pairs, link = np.unique(model.target * np.int64(model.states) + source, return_inverse=True)
    if len(pairs) * model.actions > WIDTH * len(model.target):
        return None
    chance = np.zeros((len(pairs), model.actions))
    np.add.at(chance, (link, action), model.chance)
    target, source = np.divmod(pairs, model.states)
    offsets = offsets_of(np.bincount(target, minlength=model.states))
    return Links(offsets.astype(np.uint32), source.astype(np.uint32), chance)


def _row_address(context: Any, builder: Any, kind: Any, table: Any, row: Any) -> Any:
    data = context.make_array(kind)(context, builder, table).data
    return builder.gep(builder.bitcast(data, context.get_value_type(_LANES).as_pointer()), [row])


@intrinsic
def _load(typing: Any, table: Any, row: Any) -> Any:
    """A row of a contiguous float64[rows, WIDTH], as a vector."""

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_row_address(context, builder, table, *args), align=8)

    return _LANES(table, types.int64), codegen


@intrinsic
def _store(typing: Any, table: Any, row: Any, values: Any) -> Any:
    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _row_address(context, builder, table, *args[:2]), align=8)

    return types.void(table, types.int64, _LANES), codegen


def evaluate_lanes(problem: Problem, batch: Batch) -> None:
    links = problem.links
    model, states, runs = problem.model, len(problem.states), len(batch.policies)
    weight, tables = np.empty((len(links.source), WIDTH)), np.empty((5, states, WIDTH))
    reward, ending, visits = tables[0], tables[1], tables[2]
    masks = np.empty((2, states), np.int64)
    while True:
        first = WIDTH * claim(batch.counter)
        if first >= runs:
            return
        for lane in range(WIDTH):
            policy = batch.policies[min(first + lane, runs - 1)]
            for state in range(states):
                cell = state * model.actions + policy[problem.states[state]]
                reward[state, lane], ending[state, lane] = model.reward[cell], model.ending[cell]
            for link in range(len(weight)):
                weight[link, lane] = links.chance[link, policy[problem.states[links.source[link]]]]
        _count_visits(problem, weight, visits, tables[3], tables[4])
        looping = _looping(len(problem.start), links, weight, ending, masks[0], masks[1])
        for lane in range(min(WIDTH, runs - first)):
            value = finish = 0.0
            for state in range(states):
                value += visits[state, lane] * reward[state, lane]
                finish += visits[state, lane] * ending[state, lane]
            batch.returns[first + lane], batch.finish[first + lane] = value, finish
            batch.loops[first + lane] = looping >> lane & 1


@inline
def _count_visits(
    problem: Problem,
    weight: np.ndarray,
    visits: np.ndarray,
    now: np.ndarray,
    soon: np.ndarray,
) -> None:
    """The expected number of steps taken from each state within the horizon."""
    for state in range(len(visits)):
        chance = problem.start[state] if state < len(problem.start) else 0.0
        for lane in range(WIDTH):
            now[state, lane] = visits[state, lane] = chance
    links, zero = problem.links, _load(now, 0) * 0.0
    for step in range(1, problem.horizon):
        for state in range(len(visits)):
            arriving = zero
            for link in range(links.offsets[state], links.offsets[state + 1]):
                arriving += _load(weight, link) * _load(now, links.source[np.uint64(link)])
            _store(soon, state, arriving)
            _store(visits, state, _load(visits, state) + arriving)
        now, soon = soon, now
        if step % 32 == 0:  # Subnormal numbers are slow.
            for state in range(len(visits)):
                _store(now, state, where(_load(now, state) > 1e-200, _load(now, state), zero))


@inline
def _looping(
    starts: int,
    links: Links,
    weight: np.ndarray,
    ending: np.ndarray,
    reached: np.ndarray,
    ends: np.ndarray,
) -> int:
    """A bit for each lane whose policy reaches a state from which it cannot end."""
    for state in range(len(ends)):
        reached[state], ends[state] = -int(state < starts), bits(_load(ending, state) > 0.0)
    news, outward = 1, True
    while news:
        news, outward = 0, not outward
        for index in range(len(ends)):
            state = index if outward else len(ends) - 1 - index
            for link in range(links.offsets[state], links.offsets[state + 1]):
                source, used = links.source[link], bits(_load(weight, link) > 0.0)
                forward, backward = used & reached[source], used & ends[state]
                news |= forward & ~reached[state] | backward & ~ends[source]
                reached[state] |= forward
                ends[source] |= backward
    looping = 0
    for state in range(len(ends)):
        looping |= reached[state] & ~ends[state]
    return looping
