"""What rules and explorations ask of a row. Each function serves one run or several lanes."""

from typing import Any

from fastcliff.jit.cache import inline
from fastcliff.jit.vector import where, zero_like
from fastcliff.kernels.rows import Row


@inline
def row_max(values: Row) -> Any:
    """The largest value."""
    best = values[0]
    for action in range(1, len(values)):
        best = where(values[action] > best, values[action], best)
    return best


@inline
def row_min(values: Row) -> Any:
    """The smallest value."""
    worst = values[0]
    for action in range(1, len(values)):
        worst = where(values[action] < worst, values[action], worst)
    return worst


@inline
def row_sum(values: Row) -> Any:
    """The values, added from left to right."""
    total = values[0]
    for action in range(1, len(values)):
        total += values[action]
    return total


@inline
def row_mean(values: Row) -> Any:
    """The mean value."""
    return row_sum(values) / len(values)


@inline
def first_best(values: Row) -> Any:
    """The lowest action with the largest value."""
    top = values[0]
    best = zero_like(top)
    for action in range(1, len(values)):
        best = where(values[action] > top, action, best)
        top = where(values[action] > top, values[action], top)
    return best
