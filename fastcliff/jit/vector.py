"""A vector type for Numba, so that one source serves a single run or several in SIMD lanes.

Arithmetic and comparisons work lane by lane. Every function here also takes
plain scalars. Nothing is fused or reordered, so the width never changes a result.
"""

import math
import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import intrinsic, lower_builtin, models, register_model

from fastcliff.jit.cache import inline

I32, I64 = ir.IntType(32), ir.IntType(64)
WIDEST = 8
"""The most lanes that a vector has."""


class Vector(types.Type):
    """`width` values of one type: float64, int64, uint64 or boolean."""

    def __init__(self, dtype: Any, width: int) -> None:
        self.dtype, self.width = dtype, width
        super().__init__(f"{dtype}x{width}")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Vector) -> None:
        element = manager.lookup(kind.dtype).get_value_type()
        super().__init__(manager, kind, ir.VectorType(element, kind.width))


def widened(dtype: Any, width: int) -> Any:
    """The type of `width` values of `dtype`. A single one is a plain scalar."""
    return dtype if width == 1 else Vector(dtype, width)


def width_of(*kinds: Any) -> int:
    return max(getattr(kind, "width", 1) for kind in kinds)


def _dtype_of(kind: Any) -> Any:
    return types.unliteral(kind.dtype if isinstance(kind, Vector) else kind)


def _common(*kinds: Any) -> Any:
    """The element type that mixed operands are brought to. A literal never makes a word signed."""
    dtypes = [_dtype_of(kind) for kind in kinds]
    if any(isinstance(dtype, types.Float) for dtype in dtypes):
        return types.float64
    return next((t for t in (types.uint64, types.int64) if t in dtypes), dtypes[0])


def shuffle(builder: Any, x: Any, y: Any, order: Any) -> Any:
    return builder.shuffle_vector(x, y, ir.Constant(ir.VectorType(I32, len(order)), list(order)))


def convert(context: Any, builder: Any, value: Any, kind: Any, to: Any) -> Any:
    """`value`, of type `kind`, as the type `to`. A scalar goes into every lane."""
    if not isinstance(to, Vector):
        return context.cast(builder, value, kind, to)
    wide = context.get_value_type(to)
    if not isinstance(kind, Vector):
        scalar = context.cast(builder, value, kind, to.dtype)
        first = builder.insert_element(ir.Constant(wide, None), scalar, I32(0))
        return shuffle(builder, first, first, [0] * to.width)
    if value.type == wide:
        return value
    if to.dtype != types.float64:
        return builder.zext(value, wide)
    return (builder.sitofp if kind.dtype == types.int64 else builder.uitofp)(value, wide)


def _operands(context: Any, builder: Any, kinds: Any, values: Any, to: Any) -> list[Any]:
    return [convert(context, builder, v, kind, to) for v, kind in zip(values, kinds, strict=True)]


def _call(builder: Any, name: str, *args: Any) -> Any:
    """Call one of LLVM's functions, on vectors."""
    kind = args[0].type
    suffix = f"v{kind.count}{'i64' if kind.element == I64 else 'f64'}"
    signature = ir.FunctionType(kind, [kind] * len(args))
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.{suffix}")
    return builder.call(function, args)


def _instruction(builder: Any, code: str, dtype: Any, x: Any, y: Any) -> Any:
    real, signed = dtype == types.float64, dtype == types.int64
    if code == "pow":
        return _call(builder, code, x, y)
    if code == "shr":
        return (builder.ashr if signed else builder.lshr)(x, y)
    if code[0].isalpha():
        return getattr(builder, "f" + code if real else code)(x, y)
    if real:
        return (builder.fcmp_unordered if code == "!=" else builder.fcmp_ordered)(code, x, y)
    return (builder.icmp_signed if signed else builder.icmp_unsigned)(code, x, y)


def _define(function: Any, code: str) -> None:
    def operand_type(x: Any, y: Any) -> Vector:
        dtype = types.float64 if code in ("div", "pow") else _common(x, y)
        counts = dtype == types.boolean and code in ("add", "sub")
        return Vector(types.int64 if counts else dtype, width_of(x, y))

    @infer_global(function)
    class Template(AbstractTemplate):
        def generic(self, args: Any, _: Any) -> Any:
            numbers = all(isinstance(arg, Vector | types.Number | types.Boolean) for arg in args)
            if len(args) != 2 or not numbers or width_of(*args) == 1:
                return None
            if code == "pow" and _dtype_of(args[1]) != types.float64:
                return None  # For a scalar, Numba would multiply, and round differently.
            kind = operand_type(*args)
            return (kind if code[0].isalpha() else Vector(types.boolean, kind.width))(*args)

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = operand_type(*signature.args)
        x, y = _operands(context, builder, signature.args, args, kind)
        return _instruction(builder, code, kind.dtype, x, y)

    for other in Vector, types.Number, types.Boolean:
        lower_builtin(function, Vector, other)(lower)
        if other is not Vector:
            lower_builtin(function, other, Vector)(lower)


_ARITHMETIC = {"add": "add", "sub": "sub", "mul": "mul", "truediv": "div", "pow": "pow"}
_BITWISE = {"and": "and_", "or": "or_", "xor": "xor", "lshift": "shl", "rshift": "shr"}
for _name, _code in (_ARITHMETIC | _BITWISE).items():
    _define(getattr(operator, f"__{_name}__"), _code)
    _define(getattr(operator, f"__i{_name}__"), _code)
for _name, _code in dict(lt="<", le="<=", gt=">", ge=">=", eq="==", ne="!=").items():  # noqa: C408
    _define(getattr(operator, _name), _code)


class _Unary(AbstractTemplate):
    def generic(self, args: Any, _: Any) -> Any:
        real = isinstance(args[0], Vector) and args[0].dtype == types.float64
        return args[0](*args) if real else None


def _define_unary(function: Any, name: str) -> None:
    infer_global(function)(_Unary)
    lower_builtin(function, Vector)(lambda _, builder, __, args: _call(builder, name, *args))


for _function, _name in {abs: "fabs", math.sqrt: "sqrt", math.exp: "exp", math.log: "log"}.items():
    _define_unary(_function, _name)
infer_global(operator.neg)(_Unary)
lower_builtin(operator.neg, Vector)(lambda _, builder, __, args: builder.fneg(*args))


@intrinsic
def where(typing: Any, condition: Any, x: Any, y: Any) -> Any:
    """`x` where `condition` holds and `y` elsewhere, without a branch."""
    width = width_of(condition, x, y)
    kind = widened(_common(x, y), width)

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        mask = convert(context, builder, args[0], condition, widened(types.boolean, width))
        chosen = builder.select(mask, *_operands(context, builder, (x, y), args[1:], kind))
        chosen.set_metadata("unpredictable", builder.module.add_metadata([]))  # Or LLVM may branch.
        return chosen

    return kind(condition, x, y), codegen


@inline
def zero_like(value: Any) -> Any:
    """The integer zero, in as many lanes as `value` has."""
    return where(value < 0, 0, 0)


@intrinsic
def bits(typing: Any, condition: Any) -> Any:
    """An integer with one bit set for each lane in which `condition` holds."""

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


@intrinsic
def unsigned(typing: Any, value: Any) -> Any:
    """The same 64 bits, as uint64."""
    return _reinterpret(value, types.uint64)


@intrinsic
def real(typing: Any, count: Any) -> Any:
    """A count below 2**52, as float64. AVX2 would convert it lane by lane."""
    kind = widened(types.float64, width_of(count))

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if not isinstance(kind, Vector):
            return context.cast(builder, args[0], count, kind)
        shift = convert(context, builder, ir.DoubleType()(2.0**52), types.float64, kind)
        shifted = builder.or_(args[0], builder.bitcast(shift, args[0].type))
        return builder.fsub(builder.bitcast(shifted, shift.type), shift)

    return kind(count), codegen


@intrinsic
def rotate_right(typing: Any, word: Any, amount: Any) -> Any:
    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        value, by = args
        if isinstance(word, Vector):
            return _call(builder, "fshr", value, value, by)
        back = builder.and_(builder.neg(by), I64(63))
        return builder.or_(builder.lshr(value, by), builder.shl(value, back))

    return word(word, word), codegen
