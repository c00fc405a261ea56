"""The bits of 64-bit words, for one run or a vector of them."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from fastcliff.jit.functions import primitive
from fastcliff.jit.vector import I64, Vector, call_llvm, widened, width_of


def bits(condition: Any) -> int:
    """An integer with one bit set for each lane in which `condition` holds."""
    return int(condition)


@primitive(bits)
def _bits(typing: Any, condition: Any) -> Any:
    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.zext(builder.bitcast(args[0], ir.IntType(width_of(condition))), I64)

    return types.int64(condition), codegen


def _reinterpret(value: Any, dtype: Any) -> Any:
    kind = widened(dtype, width_of(value))

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.bitcast(args[0], context.get_value_type(kind))

    return kind(types.unliteral(value)), codegen


@intrinsic
def signed(typing: Any, value: Any) -> Any:
    """The same 64 bits, as int64."""
    return _reinterpret(value, types.int64)


def unsigned(value: Any) -> Any:
    """The same 64 bits, as uint64."""
    return int(value) % 2**64


@primitive(unsigned)
def _unsigned(typing: Any, value: Any) -> Any:
    return _reinterpret(types.int64 if value == types.int32 else value, types.uint64)


@intrinsic
def as_real(typing: Any, value: Any) -> Any:
    """The same 64 bits, as float64."""
    return _reinterpret(value, types.float64)


@intrinsic
def rotate_right(typing: Any, word: Any, amount: Any) -> Any:
    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        value, by = args
        if isinstance(word, Vector):
            return call_llvm(builder, "fshr", value, value, by)
        back = builder.and_(builder.neg(by), I64(63))
        return builder.or_(builder.lshr(value, by), builder.shl(value, back))

    return word(word, word), codegen


@intrinsic
def lowest_bit(typing: Any, mask: Any) -> Any:
    """The place of the lowest bit that is set. One must be."""
    return types.int64(types.int64), lambda _, builder, __, x: builder.cttz(*x, cgutils.true_bit)


@intrinsic
def highest_bit(typing: Any, mask: Any) -> Any:
    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.sub(I64(63), builder.ctlz(args[0], cgutils.true_bit))

    return types.int64(types.int64), codegen
