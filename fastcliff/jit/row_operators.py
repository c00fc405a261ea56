"""Arithmetic on rows, and NumPy's names for what the row functions do."""

import math
import operator
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numba import types
from numba.core.typing.templates import AttributeTemplate
from numba.extending import infer_getattr

from fastcliff.jit import places  # noqa: F401 - It teaches Numba np.flatnonzero of a row.
from fastcliff.jit.failures import refuse
from fastcliff.jit.frames import Frame
from fastcliff.jit.functions import emit_call, extends, inline, part_of, primitive, type_of_call
from fastcliff.jit.rows import NOT_ALL_LEGAL, RowType, is_row, mapped
from fastcliff.jit.tables import TableRow, assign, can_assign
from fastcliff.jit.vector import Vector, is_number


def _define_binary(function: Any, on_items: Any) -> None:
    extends(function)(
        lambda typing, x, y: mapped(typing, on_items, (x, y)) if is_row(x) or is_row(y) else None
    )


def _define_in_place(function: Any, on_items: Any) -> None:
    @extends(function)
    def definition(typing: Any, row: Any, other: Any) -> Any:
        if not isinstance(row, TableRow):
            fits = is_row(row) or (is_number(row) and is_row(other))
            return mapped(typing, on_items, (row, other)) if fits else None
        found = mapped(typing, on_items, (row, other))
        if not found or not can_assign(row, kind := found[0].return_type):
            return None

        def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            result = found[1](context, builder, found[0], args)
            assign(Frame(context, builder, row.scope, args[0]), row, args[0], kind, result)
            return args[0]

        return row(*found[0].args), codegen


def _define_unary(function: Any, on_items: Any) -> None:
    @extends(function)
    def definition(typing: Any, x: Any) -> Any:
        if isinstance(x, Vector) and function is not on_items:
            return _calling(typing, on_items, x)
        return mapped(typing, on_items, (x,)) if is_row(x) else None


def _calling(typing: Any, function: Any, *kinds: Any) -> Any:
    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return emit_call(context, builder, function, kinds, args)

    return type_of_call(typing, function, *kinds).return_type(*kinds), codegen


for _name in "add", "sub", "mul", "truediv":
    _define_in_place(getattr(operator, f"i{_name}"), getattr(operator, _name))
for _name in "add sub mul truediv pow and_ or_ lt le gt ge eq ne".split():  # noqa: SIM905
    _define_binary(getattr(operator, _name), getattr(operator, _name))
for _function in abs, operator.neg, float:
    _define_unary(_function, _function)
_define_unary(np.abs, abs)
for _name in "sqrt", "exp", "log":
    _define_unary(getattr(np, _name), getattr(math, _name))


@inline
def _clipped(x: Any, low: Any, high: Any) -> Any:
    return min(max(x, low), high)


@extends(np.clip)
def _clip(typing: Any, x: Any, low: Any, high: Any) -> Any:
    if all(map(is_number, (x, low, high))):
        return _calling(typing, _clipped, *map(types.unliteral, (x, low, high)))
    return mapped(typing, _clipped, (x, low, high)) if is_row(x) else None


def define_row_map(row_map: Callable[..., Any]) -> None:
    """Compile `row_map(function, *operands)`."""

    @primitive(row_map)
    def definition(typing: Any, function: Any, *operands: Any) -> Any:
        if not (found := mapped(typing, function, operands)):
            return None

        def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            values = [builder.extract_value(args[1], place) for place in range(len(operands))]
            bound = args[:1] if isinstance(function, types.BoundFunction) else ()
            return found[1](context, builder, found[0], [*bound, *values])

        return found[0].return_type(function, types.StarArgTuple(found[0].args)), codegen


def define_reductions(functions: Mapping[str, Callable[..., Any]]) -> None:
    """Make `row.max()`, `np.max(row)` and `max(row)` the function that is given for `max`."""

    @infer_getattr
    class Methods(AttributeTemplate):
        key = RowType

        def generic_resolve(self, row: RowType, name: str) -> Any:
            part = part_of(functions.get(name))
            return types.BoundFunction(part.template, row) if part else None

    def define(name: Any, function: Any, iterates: bool) -> None:
        @extends(name)
        def definition(typing: Any, row: Any) -> Any:
            if is_row(row) and row.masked and iterates:
                raise refuse(NOT_ALL_LEGAL)
            return _calling(typing, function, row) if is_row(row) else None

    for name, function in functions.items():
        define(getattr(np, name), function, iterates=False)
    for builtin in max, min, sum:
        define(builtin, functions[builtin.__name__], iterates=True)
