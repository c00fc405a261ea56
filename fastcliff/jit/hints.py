"""Hints to the compiler. None of them changes a result."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from fastcliff.jit.functions import by_type, primitive
from fastcliff.jit.memory import apart, on_gpu
from fastcliff.jit.vector import I64, Vector, convert, where, widened, width_of


@intrinsic
def rarely(typing: Any) -> Any:
    """Keep the calling function out of its callers, whose loops it would crowd.

    A GPU is the exception: a call would force the caller's records out of its registers.
    """

    def codegen(context: Any, builder: Any, *_: Any) -> None:
        builder.function.attributes.add("alwaysinline" if on_gpu(builder) else "noinline")

    return types.void(), codegen


def held(constant: Any, like: Any) -> Any:
    """`constant` in as many lanes as `like` has, worked out before the loop that uses it.

    In compiled-at-run-time code, LLVM takes two instructions to fetch a vector that it knows, and
    does so at every use. Mixed with a zero that it cannot see, the vector stays in a register.
    """
    return constant


@primitive(held)
def _held(typing: Any, constant: Any, like: Any) -> Any:
    kind = widened(types.unliteral(constant), width_of(like))

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        value = convert(context, builder, args[0], signature.args[0], kind)
        if not isinstance(kind, Vector):
            return value
        words, name = ir.VectorType(I64, kind.width), f"fastcliff_zero_{kind.width}"
        if (zero := builder.module.globals.get(name)) is None:
            zero = ir.GlobalVariable(builder.module, words, name)
            zero.linkage, zero.initializer = "weak", words(None)
        hidden = apart(builder, builder.load(zero), "zero")
        return builder.bitcast(builder.xor(builder.bitcast(value, words), hidden), value.type)

    return kind(types.unliteral(constant), like), codegen


def counted(count: Any, condition: Any) -> Any:
    """`count`, plus one if `condition` holds."""
    return count + where(condition, 1, 0)


@by_type(counted)
def _counted_for(count: Any, condition: Any) -> Any:
    """AVX-512 adds under a mask in one instruction, but only a number that LLVM cannot see."""
    if width_of(condition) < 8:
        return counted
    return lambda count, condition: where(condition, count + held(1, condition), count)


def seldom(condition: Any) -> bool:
    """`condition`, and a hint to keep the code that it guards out of the way."""
    return bool(condition)


@primitive(seldom)
def _seldom(typing: Any, condition: Any) -> Any:
    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        truth = context.is_true(builder, condition, args[0])
        kind = ir.FunctionType(truth.type, [truth.type] * 2)
        expect = cgutils.get_or_insert_function(builder.module, kind, "llvm.expect.i1")
        return builder.call(expect, [truth, cgutils.false_bit])

    return types.boolean(condition), codegen


def branch() -> None:
    """Keep the enclosing `if` a branch, which the CPU can run ahead of."""


@primitive(branch)
def _branch(typing: Any) -> Any:
    def codegen(context: Any, builder: Any, *_: Any) -> None:
        kind = ir.FunctionType(ir.VoidType(), [])
        builder.call(cgutils.get_or_insert_function(builder.module, kind, "llvm.sideeffect"), [])

    return types.void(), codegen
