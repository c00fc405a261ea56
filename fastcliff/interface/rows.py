"""Functions of a row, such as `self.q[state]`. They leave out illegal actions.

Each takes a NumPy array too, and in compiled code serves one run or a vector of them.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from fastcliff.interface import plain
from fastcliff.jit.functions import inline
from fastcliff.jit.hints import counted
from fastcliff.jit.row_operators import define_reductions, define_row_map
from fastcliff.jit.rows import allows, items, positions
from fastcliff.jit.vector import highest_like, lowest_like, real, where

Row = Any


@inline
def row_max(row: Row) -> Any:
    """The largest value."""
    values = items(row)
    lowest = lowest_like(values[0])
    best = where(allows(row, 0), values[0], lowest)
    for action in range(1, len(row)):
        value = where(allows(row, action), values[action], lowest)
        best = where(value > best, value, best)
    return best


@inline
def row_min(row: Row) -> Any:
    """The smallest value."""
    values = items(row)
    highest = highest_like(values[0])
    worst = where(allows(row, 0), values[0], highest)
    for action in range(1, len(row)):
        value = where(allows(row, action), values[action], highest)
        worst = where(value < worst, value, worst)
    return worst


@inline
def row_sum(row: Row) -> Any:
    """The values, added from left to right."""
    values = items(row)
    total = where(allows(row, 0), values[0] * 1, 0)
    for action in range(1, len(row)):
        total += where(allows(row, action), values[action] * 1, 0)
    return total


@inline
def row_count(row: Row) -> Any:
    """The number of legal actions."""
    count = 0
    for action in range(len(row)):
        count += where(allows(row, action), 1, 0)
    return count


@inline
def row_mean(row: Row) -> Any:
    """The mean value."""
    return row_sum(row) / real(row_count(row))


@inline
def row_argmax(row: Row, rng: Any = None) -> Any:
    """The action with the largest value. Of several, the lowest; or, given `rng`, any at random.

    The draw is `rng.integers(ties)`, which takes nothing from the stream if there is no tie.
    """
    if rng is not None:
        floor = row_max(row)
        return nth_reaching(row, floor, rng.integers(count_reaching(row, floor)))
    values = items(row)
    top, best, found = values[0], 0, allows(row, 0)
    for action in range(1, len(row)):
        better = allows(row, action) & ((values[action] > top) | (not found))
        top, best = where(better, values[action], top), where(better, action, best)
        found |= better
    return best


@inline
def count_reaching(row: Row, floor: Any) -> Any:
    """How many values are not below `floor`. NaN counts, so that a diverged run has a choice."""
    values, count = items(row), 0
    for action in range(len(row)):
        count = counted(count, allows(row, action) & (not values[action] < floor))
    return count


@inline
def nth_reaching(row: Row, floor: Any, rank: Any) -> Any:
    """The action that has `rank` of those values before it."""
    values, seen, chosen = items(row), 0, rank * 0
    for action in range(len(row) - 1):
        seen = counted(seen, allows(row, action) & (not values[action] < floor))
        chosen = counted(chosen, seen <= rank)
    return chosen


def row_map(function: Callable[..., Any], *operands: Any) -> Row:
    """The row of `function(x, y, ...)` for each action. An operand is a row or a single number.

    It is called for illegal actions too, and those results are left out.
    """
    rows, found = [operand for operand in operands if np.ndim(operand)], []
    for action, column in enumerate(zip(*np.broadcast_arrays(*map(items, operands)), strict=True)):
        legal = all(allows(row, action) for row in rows)
        found.append(0)
        with suppress(*() if legal else (ArithmeticError, ValueError)):
            found[action] = function(*column)
    return plain.like(np.array(found), *rows)


def softmax(row: Row, temperature: Any = 1.0) -> Row:
    """Probabilities in proportion to `exp(value / temperature)`."""
    weights = row_map(softmax_weight, row, row_max(row), temperature)
    return weights / row_sum(weights)


@inline
def softmax_weight(value: Any, best: Any, temperature: Any) -> Any:
    return math.exp((value - best) / temperature)


@inline
def sample(weights: Row, rng: Any) -> Any:
    """An action drawn in proportion to its weight, with one `rng.random()`."""
    return action_at(weights, rng.random())[0]


@inline
def action_at(weights: Row, fraction: Any) -> tuple[Any, Any]:
    """The first action whose cumulative weight exceeds this fraction of the total.

    Also how far that share of the total is from giving another action.
    """
    values, margin = items(weights), real(row_sum(weights))
    share, total, chosen = margin * fraction, where(allows(weights, 0), values[0], 0.0), 0
    for action in range(1, len(weights)):
        chosen = where(allows(weights, action) & (not total > share), action, chosen)
        margin = where(abs(total - share) < margin, abs(total - share), margin)
        total += where(allows(weights, action), values[action], 0.0)
    return chosen, margin


def one_hot(row: Row, action: Any) -> Row:
    """A row like `row`, with 1 for `action` and 0 for the others."""
    return row_map(_indicator, positions(row), action)


@inline
def _indicator(position: Any, action: Any) -> Any:
    return where(position == action, 1.0, 0.0)


plain.REDUCTIONS.update(max=row_max, min=row_min, sum=row_sum, mean=row_mean, argmax=row_argmax)
define_reductions(plain.REDUCTIONS)
define_row_map(row_map)
