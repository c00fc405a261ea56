"""A state's row of values, and the vocabulary that rules use on it.

For one run a row is a span of the table. For several lanes it is a tuple with a vector per action.
Both have a `len` and take an index.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import (
    intrinsic,
    lower_builtin,
    models,
    overload,
    register_model,
    type_callable,
)
from numba.np.arrayobj import populate_array

from fastcliff.jit.cache import inline
from fastcliff.jit.vector import I64, Vector, addresses, shuffle, where

Row = Any


class Span(types.Type):
    """A pointer and a length. It compiles several times faster than an array."""

    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Span({dtype})")


@register_model(Span)
class _SpanModel(models.StructModel):
    def __init__(self, manager: Any, kind: Span) -> None:
        super().__init__(
            manager, kind, [("data", types.CPointer(kind.dtype)), ("size", types.int64)]
        )


@type_callable(len)
def _type_len(context: Any) -> Any:
    return lambda row: types.int64 if isinstance(row, Span) else None


@type_callable(operator.getitem)
def _type_item(context: Any) -> Any:
    return lambda row, index: row.dtype if isinstance(row, Span) else None


@lower_builtin(len, Span)
def _len(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.extract_value(args[0], 1)


@lower_builtin(operator.getitem, Span, types.Integer)
def _item(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.load(builder.gep(builder.extract_value(args[0], 0), [args[1]]))


@intrinsic(prefer_literal=True)
def row_at(typing: Any, pointer: Any, start: Any, length: Any) -> Any:
    """`pointer[start : start + length]`. In lanes, up to three more items must be readable."""
    if isinstance(start, Vector):
        kind = types.UniTuple(Vector(pointer.dtype, start.width), length.literal_value)
        return kind(pointer, start, length), _load_and_transpose
    return Span(pointer.dtype)(pointer, types.int64, types.int64), _span


def _span(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    pointer, start, length = args
    return cgutils.make_anonymous_struct(builder, [builder.gep(pointer, [start]), length])


ARRAY = types.Array(types.float64, 1, "C", readonly=True)


def as_array(context: Any, builder: Any, span: Any) -> Any:
    """A span of reals as an `ARRAY`, on which all of Python and NumPy works."""
    array = context.make_array(ARRAY)(context, builder)
    data, size = (builder.extract_value(span, member) for member in (0, 1))
    populate_array(array, data, [size], [I64(8)], I64(8), None)
    return array._getvalue()


def _load_and_transpose(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """Load a few columns of every lane at once, and shuffle them into one vector each."""
    count, width = signature.return_type.count, signature.args[1].width
    starts = addresses(builder, *args[:2])
    element = context.get_value_type(signature.args[0].dtype)
    columns: list[Any] = []
    while len(columns) < count:
        size = 4 if width == 8 and count - len(columns) > 2 else 2
        kind = ir.VectorType(element, size).as_pointer()
        pieces = [
            builder.load(builder.bitcast(builder.gep(start, [I64(len(columns))]), kind), align=8)
            for start in starts
        ]
        columns += _transpose(builder, pieces, size)
    return context.make_tuple(builder, signature.return_type, columns[:count])


def _transpose(builder: Any, pieces: list[Any], size: int) -> list[Any]:
    """Ordered so that the last shuffles stay within 128-bit halves, where they are cheapest."""
    width = len(pieces)

    def joined(parts: list[Any]) -> Any:
        if len(parts) == 1:
            return parts[0]
        left, right = joined(parts[: len(parts) // 2]), joined(parts[len(parts) // 2 :])
        return shuffle(builder, left, right, range(2 * left.type.count))

    halves = [joined(pieces[parity::2]) for parity in (0, 1)]
    columns = []
    for first in range(0, size, 2):
        order = [size * piece + first + k for piece in range(width // 2) for k in (0, 1)]
        even, odd = (shuffle(builder, half, half, order) for half in halves)
        for k in 0, 1:
            order = [lane // 2 * 2 + k + lane % 2 * width for lane in range(width)]
            columns.append(shuffle(builder, even, odd, order))
    return columns


@overload(operator.getitem, jit_options={"forceinline": True}, strict=False)
def _item_per_lane(values: Any, action: Any) -> Any:
    def item(values: Row, action: Any) -> Any:
        found = values[0]
        for other in range(1, len(values)):
            found = where(action == other, values[other], found)
        return found

    return item if isinstance(values, types.UniTuple) and isinstance(action, Vector) else None


@inline
def row_max(values: Row) -> Any:
    """The largest value."""
    best = values[0]
    for action in range(1, len(values)):
        best = where(best > values[action], best, values[action])
    return best


@inline
def row_min(values: Row) -> Any:
    """The smallest value."""
    worst = values[0]
    for action in range(1, len(values)):
        worst = where(worst < values[action], worst, values[action])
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
def first_best(values: Row) -> int:
    """The lowest action with the largest value, for one run."""
    best, top = 0, values[0]
    for action in range(1, len(values)):
        best = where(values[action] > top, action, best)
        top = where(values[action] > top, values[action], top)
    return best
