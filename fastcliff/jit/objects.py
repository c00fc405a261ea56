"""`self` in compiled code: the attributes and methods of an agent, or of one of its blocks."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import cache
from types import FunctionType
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.core import cgutils
from numba.core.imputils import lower_getattr_generic
from numba.core.typing.templates import AttributeTemplate
from numba.extending import infer_getattr, lower_cast, register_model

from fastcliff.jit.failures import COMPILE_ERRORS, Failure, failure_of, refuse
from fastcliff.jit.frames import Frame, FramedModel, Path, Scope, type_at
from fastcliff.jit.functions import emit_call, primitive, standalone, type_of_call
from fastcliff.jit.rewriting import UNKNOWN
from fastcliff.jit.tables import TableLayout, assign, can_assign
from fastcliff.jit.usercode import users_part
from fastcliff.jit.vector import Index, element_of, is_number, truth, widened
from fastcliff.spec.origins import place


class Field(NamedTuple):
    """A number, or a generator, that the run or the job holds."""

    path: Path
    writable: bool = False
    boolean: bool = False


class Fixed(NamedTuple):
    """A value that is compiled in."""

    value: Any


@dataclass(eq=False)
class Layout:
    """Where an object's attributes are. Its methods are those of `kind`."""

    kind: type
    members: dict[str, "Field | Fixed | TableLayout | Layout"] = field(default_factory=dict)
    methods: dict[Any, Any] = field(default_factory=dict)
    """Each function's part, so that one layout keeps to one version of a user's code."""


class ObjectType(types.Type):
    def __init__(self, layout: Layout, scope: Scope, after: type | None = None) -> None:
        self.layout, self.scope, self.after = layout, scope, after
        super().__init__(f"{layout.kind.__name__}_{scope}")

    @property
    def key(self) -> Any:
        return self.layout, self.scope, self.after

    def above(self, kind: type) -> "ObjectType":
        """What `super()` is in a method of `kind`."""
        return ObjectType(self.layout, self.scope, kind)

    def fixed(self, name: str) -> Any:
        member = self.layout.members.get(name)
        if name == "_branch_free":  # A CPU's single run is faster with branches that it can guess.
            return self.scope.width > 1 or not self.scope.simd
        if name == "_in_vectors":
            return self.scope.width > 1
        if isinstance(member, Layout):
            return ObjectType(member, self.scope)
        if isinstance(static := self._definition(name), staticmethod):
            return self._part(static.__func__)
        return member.value if isinstance(member, Fixed) else UNKNOWN

    def _definition(self, name: str) -> Any:
        order = self.layout.kind.__mro__
        classes = order[order.index(self.after) + 1 :] if self.after else order
        return next((vars(kind)[name] for kind in classes if name in vars(kind)), None)

    def _part(self, function: Any) -> Any:
        if function not in self.layout.methods:
            self.layout.methods[function] = users_part(function)
        return self.layout.methods[function]

    def attribute(self, typing: Any, name: str) -> Any:
        member, definition = self.layout.members.get(name), self._definition(name)
        own = ObjectType(self.layout, self.scope)
        if isinstance(member, Field):
            kind = type_at(self.scope, member.path)
            return widened(types.boolean, self.scope.width) if member.boolean else kind
        if isinstance(member, TableLayout):
            return member.type(self.scope)
        if (value := self.fixed(name)) is not UNKNOWN:
            return value if isinstance(value, types.Type) else typing.resolve_value_type(value)
        if isinstance(definition, FunctionType):
            return types.BoundFunction(self._part(definition).template, own)
        if isinstance(definition, property):
            return type_of_call(typing, self._part(definition.fget), own).return_type
        raise refuse(self._unknown(name))

    def _unknown(self, name: str) -> str:
        kind = self.layout.kind
        known = [key for key in {*self.layout.members, *dir(kind)} if not key.startswith("_")]
        close = get_close_matches(name.lower(), known, n=1)
        declare = f"declare it in the class, as {name} = 0.0 or {name} = Table(...)"
        hint = f"did you mean {close[0]!r}?" if close else declare
        return f"{kind.__name__} has no attribute {name!r}; {hint}"

    def read(self, context: Any, builder: Any, value: Any, name: str) -> Any:
        member, frame = self.layout.members.get(name), Frame(context, builder, self.scope, value)
        if isinstance(member, Field):
            found, kind = frame.read(member.path), type_at(self.scope, member.path)
            return (
                truth(context, builder, found, kind, self.scope.width) if member.boolean else found
            )
        if isinstance(member, TableLayout):
            return member.value(frame)
        if isinstance(member, Layout):
            return value
        if (constant := self.fixed(name)) is not UNKNOWN:
            kind = self.attribute(context.typing_context, name)
            return context.get_constant_generic(builder, kind, constant)
        getter, own = self._part(self._definition(name).fget), ObjectType(self.layout, self.scope)
        return emit_call(context, builder, getter, [own], [value])

    def check_write(self, name: str, kind: Any) -> None:
        member, held = self.layout.members.get(name), element_of(kind)
        if isinstance(member, TableLayout):
            table = member.type(self.scope)
            if not (isinstance(table, types.Array) or can_assign(table, kind)):
                raise Failure(f"all of {name} cannot be assigned here", final=False).error()
        elif member is None:
            raise refuse(self._unknown(name))
        elif not (isinstance(member, Field) and member.writable):
            raise refuse(f"{name} cannot be changed")
        elif not is_number(kind):
            raise refuse(f"{name} is one number; declare a Table for more")
        elif member.boolean and held != types.boolean:
            raise refuse(f"{name} is true or false, and this is a number; declare it as 0.0")
        elif isinstance(held, types.Float) and element_of(type_at(self.scope, member.path)) != held:
            raise refuse(f"{name} is an integer, and this is a float; declare it as 0.0")


register_model(ObjectType)(FramedModel)
lower_cast(ObjectType, ObjectType)(lambda context, builder, given, wanted, value: value)
lower_getattr_generic(ObjectType)(
    lambda context, builder, k, x, name: k.read(context, builder, x, name)
)


@infer_getattr
class _Attributes(AttributeTemplate):
    key = ObjectType

    def generic_resolve(self, kind: ObjectType, name: str) -> Any:
        return kind.attribute(self.context, name)


@cache
def setter(name: str) -> Any:
    """The intrinsic that does `instance.name = value`."""

    @standalone
    def definition(typing: Any, instance: Any, value: Any) -> Any:
        if not isinstance(instance, ObjectType):
            return None
        instance.check_write(name, value := types.unliteral(value))

        def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            frame = Frame(context, builder, instance.scope, args[0])
            member: Any = instance.layout.members[name]
            if isinstance(member, Field):
                frame.write(member.path, args[1], value)
            elif isinstance(table := member.type(instance.scope), types.Array):
                write = users_part(_fill if is_number(value) else _copy)
                emit_call(context, builder, write, [table, value], [member.value(frame), args[1]])
            else:
                assign(frame, table, member.value(frame), value, args[1])
            return context.get_dummy_value()

        return types.none(instance, value), codegen

    return definition


def require(owner: Any, condition: Any, message: str) -> None:
    """Raise an `IndexError` unless `condition` holds. Unlike an `if`, it works in vectors."""
    if not condition:
        raise IndexError(message)


@primitive(require, literal=True)
def _require(typing: Any, owner: Any, condition: Any, message: Any) -> Any:
    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        frame = Frame(context, builder, owner.scope, args[0])
        frame.refuse(builder.not_(args[1]), IndexError, message.literal_value)
        return context.get_dummy_value()

    return types.none(owner, types.unliteral(condition), message), codegen


def in_range(owner: Any, index: Any) -> Any:
    """`index`, which a block has made sure of, so that using it needs no second check."""
    return index


@primitive(in_range)
def _in_range(typing: Any, owner: Any, index: Any) -> Any:
    """Vectors are still checked, since their idle lanes may hold anything."""
    kind = Index("any") if owner.scope.width == 1 else types.unliteral(index)
    return kind(owner, types.unliteral(index)), lambda _, __, ___, args: args[1]


def _fill(array: Any, value: Any) -> None:
    array.fill(value)


def _copy(array: Any, values: Any) -> None:
    """`array[:] = values` takes seconds to compile."""
    if array.shape != values.shape:
        raise ValueError("the shapes differ")
    if array is not values:
        for index in np.ndindex(array.shape):
            array[index] = values[index]


def caller(calls: Sequence[tuple[Layout, str]], problem: dict[str, Any]) -> Any:
    """The intrinsic `(run, job, *arguments)` that calls these methods in turn.

    `problem` has the fields of `Scope` that describe the environment and the processor. A method
    that does not compile otherwise gets its tables as NumPy arrays.
    """

    @standalone
    def definition(typing: Any, run: Any, job: Any, *arguments: Any) -> Any:
        scope, arguments = Scope(run, job, arrays=False, **problem), types.StarArgTuple(arguments)
        typed = [_typed(typing, layout, name, scope, tuple(arguments)) for layout, name in calls]

        def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            pair, found = (
                cgutils.make_anonymous_struct(builder, args[:2]),
                context.get_dummy_value(),
            )
            values = [pair, *cgutils.unpack_tuple(builder, args[2])]
            for method, _ in typed:
                found = emit_call(context, builder, method, tuple(arguments), values)
            return found

        return (typed[-1][1] if typed else types.none)(run, job, arguments), codegen

    return definition


def _typed(typing: Any, layout: Layout, name: str, scope: Scope, arguments: Any) -> tuple[Any, Any]:
    """The method, and what it returns."""
    try:
        method = ObjectType(layout, scope).attribute(typing, name)
        returned = type_of_call(typing, method, *arguments).return_type
        if isinstance(returned, types.Optional) and name == "act":
            code = layout.kind.act.__code__  # type: ignore[attr-defined]
            at = place(code.co_filename, code.co_firstlineno)
            raise Failure("one path through act returns no action", at, final=True).error()
        return method, returned
    except COMPILE_ERRORS as error:
        failure = failure_of(error)
        if failure.final or scope.arrays or scope.width > 1:
            raise
        if scope.masked:
            hint = "where some actions are illegal, tables and rows are not NumPy arrays"
            raise failure._replace(cause=f"{failure.cause}; {hint}").error() from None
    return _typed(typing, layout, name, replace(scope, arrays=True), arguments)


@cache
def index_at(source: str, actions: int) -> tuple[Any, Any]:
    """The intrinsics `(run)` that give the state and the action whose place `run.source` holds."""

    def define(member: int, dimension: str) -> Any:
        @standalone
        def definition(typing: Any, run: Any) -> Any:
            def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
                pair = cgutils.make_anonymous_struct(builder, [args[0]] * 2)
                frame = Frame(context, builder, Scope(run, run, actions, False, 0, False), pair)
                cell = frame.sub(frame.read(f"run.{source}"), frame.read("run.table"))
                return frame.split(cell)[member]

            return widened(Index(dimension, source), run.width)(run), codegen

        return definition

    return define(0, "state"), define(1, "action")
