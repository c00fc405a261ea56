"""Tables in kernels: pointers whose index may be a scalar or a vector."""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import intrinsic, lower_builtin, models, register_model
from numba.np.arrayobj import populate_array

from fastcliff.jit.vector import I32, I64, Vector, convert, shuffle, widened, width_of


def apart(builder: Any, access: Any, name: str) -> Any:
    """Promise LLVM that this load or store never overlaps one of another name.

    Otherwise every store to a table would make it read each field of the run again. The name
    `table` overlaps all those that begin with `table.`.
    """
    module = builder.module
    kind = module.add_metadata(["fastcliff"])
    for part in ("table", name) if name.startswith("table.") else (name,):
        kind = module.add_metadata([part, kind, I64(0)])
    access.set_metadata("tbaa", module.add_metadata([kind, kind, I64(0)]))
    return access


def fail(context: Any, builder: Any, error: type, message: str) -> None:
    """Return from the function with an exception."""
    convention = context.fndesc.call_conv if on_gpu(builder) else context.call_conv
    convention.return_user_exc(builder, error, (message,))


class Pointer(types.CPointer):
    """The first item of a table. Its index may be a vector, and is not checked."""

    def __init__(self, dtype: Any) -> None:
        super().__init__(dtype)
        self.name = f"Pointer({dtype})"


register_model(Pointer)(models.PointerModel)


def lanes_of(builder: Any, value: Any) -> list[Any]:
    if not isinstance(value.type, ir.VectorType):
        return [value]
    return [builder.extract_element(value, I32(lane)) for lane in range(value.type.count)]


def addresses(builder: Any, pointer: Any, index: Any) -> list[Any]:
    """Each lane's address. Plain loads from these beat the CPU's gather instructions."""
    return [builder.gep(pointer, [place]) for place in lanes_of(builder, index)]


@infer_global(operator.getitem)
@infer_global(operator.setitem)
class _Indexing(AbstractTemplate):
    def generic(self, args: Any, _: Any) -> Any:
        pointer, index, *stored = args
        if not (isinstance(pointer, Pointer) and isinstance(index, Vector)):
            return None
        return (types.none if stored else Vector(pointer.dtype, index.width))(*args)


def load(builder: Any, address: Any, tag: str | None = "table") -> Any:
    """Read a table. With every access named, a single run's fields can stay in registers."""
    if tag is None:
        return builder.load(address)
    return apart(builder, builder.load(address, align=8), tag)


def gather(builder: Any, places: list[Any], tag: str = "table") -> Any:
    """The item at one address, or a vector of those at several."""
    items = [load(builder, address, tag) for address in places]
    if len(items) == 1:
        return items[0]
    result = ir.Constant(ir.VectorType(items[0].type, len(items)), None)
    for lane, item in enumerate(items):
        result = builder.insert_element(result, item, I32(lane))
    return result


def scatter(builder: Any, places: list[Any], items: Any, tag: str = "table") -> None:
    """Where lanes have the same address, the first one's item stays."""
    for lane, address in reversed(list(enumerate(places))):
        item = builder.extract_element(items, I32(lane)) if len(places) > 1 else items
        apart(builder, builder.store(item, address), tag)


def columns(builder: Any, starts: list[Any], count: int, tag: str = "table") -> list[Any]:
    """The `count` items from each lane's address on, as one vector each. One more must be readable.

    Two columns of every lane are loaded at once. Even and odd lanes are joined apart, so that the
    last shuffle stays within 128-bit halves.
    """
    if len(starts) == 1:
        return [load(builder, builder.gep(starts[0], [I64(i)]), tag) for i in range(count)]
    width, pair, found = len(starts), ir.VectorType(starts[0].type.pointee, 2).as_pointer(), []
    for first in map(I64, range(0, count, 2)):
        pairs = [builder.bitcast(builder.gep(start, [first]), pair) for start in starts]
        pairs = [load(builder, address, tag) for address in pairs]
        even, odd = _joined(builder, pairs[::2]), _joined(builder, pairs[1::2])
        for column in 0, 1:
            order = [lane // 2 * 2 + column + lane % 2 * width for lane in range(width)]
            found.append(shuffle(builder, even, odd, order))
    return found[:count]


def _joined(builder: Any, parts: list[Any]) -> Any:
    if len(parts) == 1:
        return parts[0]
    middle = len(parts) // 2
    left, right = _joined(builder, parts[:middle]), _joined(builder, parts[middle:])
    return shuffle(builder, left, right, range(2 * left.type.count))


@lower_builtin(operator.getitem, Pointer, types.Integer)
@lower_builtin(operator.getitem, Pointer, Vector)
def _get(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return gather(builder, addresses(builder, *args))


@lower_builtin(operator.setitem, Pointer, Vector, Vector)
@lower_builtin(operator.setitem, Pointer, types.Integer, types.Any)
def _set(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    pointer, index, kind = signature.args
    items = convert(context, builder, args[2], kind, widened(pointer.dtype, width_of(index)))
    scatter(builder, addresses(builder, *args[:2]), items)
    return context.get_dummy_value()


@intrinsic(prefer_literal=True)
def group_at(typing: Any, pointer: Any, index: Any, length: Any) -> Any:
    """The `index`-th group of `length` items, as a tuple. The length must be a constant."""
    count = length.literal_value
    kind = types.UniTuple(widened(pointer.dtype, width_of(index)), count)

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        groups = builder.bitcast(args[0], ir.ArrayType(I64, count).as_pointer())
        starts = [builder.bitcast(at, args[0].type) for at in addresses(builder, groups, args[1])]
        return context.make_tuple(builder, kind, columns(builder, starts, count, "environment"))

    # Numba finds `codegen` again by the signature alone, so that must keep the literal length.
    return kind(pointer, types.unliteral(index), length), codegen


@intrinsic
def array_at(typing: Any, pointer: Any, size: Any, dtype: Any) -> Any:
    """The words at `pointer` as a NumPy array."""
    kind = types.Array(dtype.dtype, 1, "C")

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        array = context.make_array(kind)(context, builder)
        data = builder.bitcast(args[0], array.data.type)
        populate_array(array, data, [args[1]], [I64(8)], I64(8), None)
        return array._getvalue()

    return kind(pointer, types.int64, dtype), codegen


@intrinsic
def as_words(typing: Any, pointer: Any) -> Any:
    """The same address, for items of any kind to be copied as integers."""
    kind = Pointer(types.int64)
    return kind(pointer), lambda _, builder, __, args: builder.bitcast(args[0], I64.as_pointer())


@intrinsic(prefer_literal=True)
def items_at(typing: Any, pointer: Any, first: Any, width: Any) -> Any:
    """`width` adjacent items as a vector. The width must be a constant."""
    kind = widened(pointer.dtype, width.literal_value)

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        wide = context.get_value_type(kind).as_pointer()
        return load(builder, builder.bitcast(builder.gep(args[0], [args[1]]), wide))

    return kind(pointer, types.int64, width), codegen


@intrinsic
def set_items(typing: Any, pointer: Any, first: Any, items: Any) -> Any:
    """The reverse of `items_at`."""

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = builder.bitcast(builder.gep(args[0], [args[1]]), args[2].type.as_pointer())
        apart(builder, builder.store(args[2], address, align=8), "table")

    return types.void(pointer, types.int64, items), codegen


@intrinsic
def data_of(typing: Any, array: Any) -> Any:
    """The data of a contiguous array, such as a global one."""

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return context.make_array(array)(context, builder, args[0]).data

    return Pointer(array.dtype)(array), codegen


@intrinsic
def increment(typing: Any, counts: Any, index: Any) -> Any:
    """`visits[index] += 1`, without a round trip through a vector, or a wait on a GPU."""

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> None:
        for address in addresses(builder, *args):
            if on_gpu(builder):
                builder.atomic_rmw("add", address, I64(1), "monotonic")
            else:
                more = builder.add(load(builder, address, "table.visits"), I64(1))
                scatter(builder, [address], more, "table.visits")

    return types.void(counts, index), codegen


@intrinsic
def prefetch(typing: Any, pointer: Any, index: Any) -> Any:
    """Start bringing `pointer[index]` into the cache."""

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> None:
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, I32, I32, I32])
        for address in addresses(builder, *args):
            function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
            builder.call(function, [builder.bitcast(address, kind.args[0]), I32(0), I32(3), I32(1)])

    return types.void(pointer, index), codegen


def on_gpu(builder: Any) -> bool:
    return builder.module.triple.startswith("nvptx")


@intrinsic
def address_of(typing: Any, pointer: Any) -> Any:
    return types.int64(pointer), lambda _, builder, __, args: builder.ptrtoint(args[0], I64)
