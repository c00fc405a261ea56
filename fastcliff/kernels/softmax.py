"""Softmax exploration: the first action whose cumulative weight exceeds one uniform's share."""

import math
from typing import Any

from fastcliff.jit.cache import inline
from fastcliff.jit.generator import random
from fastcliff.jit.hints import seldom
from fastcliff.jit.vector import bits, where, zero_like
from fastcliff.kernels.parts import Exploration, How, nothing
from fastcliff.kernels.rows import Row, room_for, with_item
from fastcliff.kernels.state import Job, Run
from fastcliff.kernels.vocabulary import row_max, row_sum

ROUGHNESS = 1e-5
"""The most by which `rough_exp` errs."""


@inline
def toss(run: Run, job: Job, how: How) -> None:
    run.drawn = random(run.agent)


@inline
def choose(run: Run, job: Job, how: How, values: Row, weights: Row) -> Any:
    return _pick(weights, run.drawn)[0]


@inline
def weigh_roughly(run: Run, job: Job, how: How, values: Row) -> Row:
    """`exp` is slow and has no vector form."""
    best, rough = row_max(values), room_for(values, run)
    for action in range(len(values)):
        weight = rough_exp((values[action] - best) / run.settings.temperature)
        rough = with_item(rough, action, weight)
    return rough


@inline
def choose_if_sure(run: Run, job: Job, how: How, values: Row, rough: Row) -> Any:
    """Rough weights nearly always settle the choice. Where they do not, the true ones do."""
    chosen, margin = _pick(rough, run.drawn)
    if seldom(bits(where(margin > 2 * len(values) * ROUGHNESS, False, True))):  # NaN too.
        return choose(run, job, how, values, weigh(run, job, how, values))
    return chosen


@inline
def rough_exp(x: Any) -> Any:
    """For x up to zero: the 32nd power of four terms of the series for x / 32."""
    y = where(x < -16, -16.0, x) * (1 / 32)
    power = 1 + y + y * y * (1 / 2 + y * (1 / 6))
    for _ in range(5):
        power *= power
    return power


@inline
def _pick(weights: Row, drawn: Any) -> tuple[Any, Any]:
    """The action, and how far the draw's share is from giving another."""
    margin = row_sum(weights)
    share, total, chosen = margin * drawn, weights[0], zero_like(drawn)
    for action in range(1, len(weights)):
        chosen += where(total > share, 0, 1)
        margin = where(abs(total - share) < margin, abs(total - share), margin)
        total += weights[action]
    return chosen, margin


@inline
def weigh(run: Run, job: Job, how: How, values: Row) -> Row:
    best, weights = row_max(values), room_for(values, run)
    for action in range(len(values)):
        weight = math.exp((values[action] - best) / run.settings.temperature)
        weights = with_item(weights, action, weight)
    return weights


@inline
def expected(run: Run, values: Row, weights: Row) -> Any:
    weighted = 0.0 + weights[0] * values[0]
    for action in range(1, len(values)):
        weighted += weights[action] * values[action]
    return weighted / row_sum(weights)


EXPLORATION = Exploration(
    toss, weigh, choose, expected, rough=Exploration(toss, weigh_roughly, choose_if_sure, nothing)
)
