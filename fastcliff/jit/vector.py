"""A vector type for Numba, so that one source serves a single run or several in SIMD lanes.

Arithmetic, comparisons and `pointer[index]` work lane by lane. Every function here also takes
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
        return builder.select(mask, *_operands(context, builder, (x, y), args[1:], kind))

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


def apart(builder: Any, access: Any, name: str) -> Any:
    """Promise LLVM that this load or store never overlaps one of another name.

    Otherwise every store to a table would make it read each field of the run again.
    """
    module = builder.module
    kind = module.add_metadata([name, module.add_metadata(["fastcliff"]), I64(0)])
    access.set_metadata("tbaa", module.add_metadata([kind, kind, I64(0)]))
    return access


class Pointer(types.CPointer):
    """The first item of a table. Its index may be a vector, and is not checked."""

    def __init__(self, dtype: Any) -> None:
        super().__init__(dtype)
        self.name = f"Pointer({dtype})"


register_model(Pointer)(models.PointerModel)


def addresses(builder: Any, pointer: Any, index: Any) -> list[Any]:
    """Each lane's address. Plain loads from these beat the CPU's gather instructions."""
    if not isinstance(index.type, ir.VectorType):
        return [builder.gep(pointer, [index])]
    lanes = range(index.type.count)
    return [builder.gep(pointer, [builder.extract_element(index, I32(lane))]) for lane in lanes]


@infer_global(operator.getitem)
@infer_global(operator.setitem)
class _Indexing(AbstractTemplate):
    def generic(self, args: Any, _: Any) -> Any:
        pointer, index, *stored = args
        if not (isinstance(pointer, Pointer) and isinstance(index, Vector)):
            return None
        return (types.none if stored else Vector(pointer.dtype, index.width))(*args)


@lower_builtin(operator.getitem, Pointer, Vector)
def _gather(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    result = ir.Constant(context.get_value_type(signature.return_type), None)
    for lane, address in enumerate(addresses(builder, *args)):
        result = builder.insert_element(result, builder.load(address), I32(lane))
    return result


@lower_builtin(operator.setitem, Pointer, Vector, Vector)
@lower_builtin(operator.setitem, Pointer, types.Integer, types.Any)
def _scatter(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    pointer, index, kind = signature.args
    items = convert(context, builder, args[2], kind, widened(pointer.dtype, width_of(index)))
    for lane, address in enumerate(addresses(builder, *args[:2])):
        item = builder.extract_element(items, I32(lane)) if width_of(index) > 1 else items
        apart(builder, builder.store(item, address), "table")
    return context.get_dummy_value()


@intrinsic
def increment(typing: Any, counts: Any, index: Any) -> Any:
    """`counts[index] += 1`, without a round trip through a vector, or a wait on a GPU."""

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> None:
        for address in addresses(builder, *args):
            if on_gpu(builder):
                builder.atomic_rmw("add", address, I64(1), "monotonic")
            else:
                more = builder.add(builder.load(address), I64(1))
                apart(builder, builder.store(more, address), "table")

    return types.void(counts, index), codegen


@intrinsic
def prefetch(typing: Any, pointer: Any, index: Any) -> Any:
    """Start bringing `pointer[index]` into the cache."""

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> None:
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, I32, I32, I32])
        for address in [] if on_gpu(builder) else addresses(builder, *args):
            function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
            builder.call(function, [builder.bitcast(address, kind.args[0]), I32(0), I32(3), I32(1)])

    return types.void(pointer, index), codegen


@intrinsic
def rarely(typing: Any) -> Any:
    """Keep the calling function out of its callers, whose loops it would crowd.

    A GPU is the exception: a call would force the caller's records out of its registers.
    """

    def codegen(context: Any, builder: Any, *_: Any) -> None:
        builder.function.attributes.add("alwaysinline" if on_gpu(builder) else "noinline")

    return types.void(), codegen


@intrinsic
def held(typing: Any, constant: Any, like: Any) -> Any:
    """`constant` in as many lanes as `like` has, worked out before the loop that uses it.

    In compiled-at-run-time code, LLVM takes two instructions to fetch a vector that it knows, and
    does so at every use. Mixed with a zero that it cannot see, the vector stays in a register.
    """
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


@intrinsic
def seldom(typing: Any, condition: Any) -> Any:
    """`condition`, and a hint to keep the code that it guards out of the way."""

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        truth = context.is_true(builder, condition, args[0])
        kind = ir.FunctionType(truth.type, [truth.type] * 2)
        expect = cgutils.get_or_insert_function(builder.module, kind, "llvm.expect.i1")
        return builder.call(expect, [truth, cgutils.false_bit])

    return types.boolean(condition), codegen


def on_gpu(builder: Any) -> bool:
    return builder.module.triple.startswith("nvptx")
