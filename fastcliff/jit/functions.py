"""Marks plain Python functions as parts of kernels. Each stays callable from Python as it is."""

import inspect
from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeVar

from numba import types
from numba.core.errors import TypingError
from numba.core.typing import templates
from numba.extending import intrinsic, lower_builtin

from fastcliff.jit import pipeline
from fastcliff.jit.failures import COMPILE_ERRORS, Failure, failure_of, refuse
from fastcliff.jit.rewriting import Code

Function = TypeVar("Function", bound=Callable[..., Any])
_COMPILER_FAULTS = AssertionError, AttributeError, LookupError, RuntimeError, TypeError, ValueError
"""What Numba raises on code that it was not made for. Another way of compiling it may work."""


class Part:
    """A function that is compiled for each combination of argument types that calls it."""

    is_users = False

    def __init__(self, function: Callable[..., Any], **options: bool) -> None:
        self.function, self.options = function, options
        self._compiled: dict[tuple[Any, ...], Any] = {}

    @cached_property
    def _numba_type_(self) -> types.Function:
        return types.Function(self.template)

    @cached_property
    def template(self) -> type:
        """Numba's description of a call, on its own or as a method."""
        part = self

        class Template(templates.AbstractTemplate):
            key = part

            def generic(self, arguments: Any, keywords: Any) -> Any:
                if not hasattr(self, "this"):
                    return part.signature(self.context, arguments, keywords)
                return part.signature(self.context, (self.this, *arguments), keywords).as_method()

        lower_builtin(part, types.VarArg(types.Any))(lambda *call: self.emit(*call))
        return Template

    def signature(self, context: Any, arguments: Any, keywords: Any = None) -> Any:
        """Compile for these types, or raise a `TypingError`."""
        parameters = inspect.signature(self.function)
        try:
            parameters.bind(*arguments, **keywords or {})
        except TypeError as error:
            hint = "; it makes one draw a call" * self.function.__name__.startswith("rng.")
            raise refuse(f"{self.function.__name__}(): {error}{hint}") from None
        folded = templates.fold_arguments(
            parameters,
            tuple(map(types.unliteral, arguments)),
            {name: types.unliteral(kind) for name, kind in (keywords or {}).items()},
            lambda _, __, kind: kind,
            lambda _, __, default: types.Omitted(default),
            lambda _, __, kinds: types.StarArgTuple(kinds),
        )
        return self.compile(context, tuple(folded)).signature.replace(pysig=parameters)

    def compile(self, context: Any, arguments: tuple[Any, ...]) -> Any:
        key = pipeline.is_gpu(context), arguments
        if key not in self._compiled:
            self._compiled[key] = Failure(f"{self.function.__name__} calls itself")
            try:
                code = pipeline.read(context, self.implementation(arguments))
                self.rewrite(code, arguments)
                self._compiled[key] = pipeline.lower(context, code, arguments, **self.options)
            except COMPILE_ERRORS as error:
                self._compiled[key] = self.failure(error)
            except BaseException as error:
                del self._compiled[key]
                if not (self.is_users and isinstance(error, _COMPILER_FAULTS)):
                    raise
                self._compiled[key] = self.failure(TypingError(f"Numba failed on it: {error!r}"))
        if isinstance(self._compiled[key], Failure):
            raise self._compiled[key].error()
        return self._compiled[key]

    def implementation(self, arguments: tuple[Any, ...]) -> Callable[..., Any]:
        return self.function

    def rewrite(self, code: Code, arguments: tuple[Any, ...]) -> None:
        code.fold_constants(arguments)

    def failure(self, error: Exception) -> Failure:
        return failure_of(error)

    def emit(self, context: Any, builder: Any, signature: Any, values: Any) -> Any:
        found = self.compile(context.typing_context, tuple(signature.args))
        context.add_linking_libs(getattr(found.library, "with_callees", [found.library]))
        return context.call_internal(builder, found.fndesc, found.signature, values)

    def __reduce__(self) -> tuple[Any, ...]:
        return _restored, (type(self), self.function, self.options)


def _restored(kind: type[Part], function: Callable[..., Any], options: dict[str, bool]) -> Part:
    return kind(function, **options)


class _Overloaded(Part):
    choose: Callable[..., Any]

    def implementation(self, arguments: tuple[Any, ...]) -> Callable[..., Any]:
        return self.choose(*arguments)


def _mark(part: Part) -> Any:
    part.function._numba_type_ = part._numba_type_  # type: ignore[attr-defined]
    return part.function


def part_of(function: Any) -> Part | None:
    """The part that one of the decorators here has made of `function`."""
    kind = getattr(function, "_numba_type_", None)
    key = kind.templates[0].key if isinstance(kind, types.Function) else None
    return key if isinstance(key, Part) else None


def inline(function: Function, nrt: bool = False) -> Function:
    """Mark a function to be copied into its callers. Only with `nrt` can it use a list."""
    return _mark(Part(function, forceinline=True, nrt=nrt))


def outline(function: Function) -> Function:
    """Like `inline`, for a function that is too large or too rarely run to copy."""
    return _mark(Part(function, forceinline=False, nrt=False))


def jitable(function: Function) -> Function:
    """Like `outline`, for a function that allocates."""
    return _mark(Part(function, forceinline=False, nrt=True))


def by_type(function: Callable[..., Any], nrt: bool = False) -> Callable[[Function], Function]:
    """Decorates what picks, from the arguments' types, the `inline` code that `function` runs."""

    def register(choose: Function) -> Function:
        part = _Overloaded(function, forceinline=True, nrt=nrt)
        part.choose = choose
        _mark(part)
        return choose

    return register


def primitive(
    function: Callable[..., Any], literal: bool = False
) -> Callable[[Function], Function]:
    """Decorates the Numba intrinsic that takes the place of `function` in compiled code."""

    def register(definition: Function) -> Function:
        function._numba_type_ = standalone(definition, literal)._numba_type_  # type: ignore[attr-defined]
        return definition

    return register


def standalone(definition: Callable[..., Any], literal: bool = False) -> Any:
    """An intrinsic that knows its own type, so that it may be made while a kernel compiles."""
    made = intrinsic(prefer_literal=literal)(definition)
    made._numba_type_ = next(
        t for f, t in reversed(templates.builtin_registry.globals) if f is made
    )
    return made


def extends(builtin: Any) -> Callable[[Function], Function]:
    """Teach Numba a function of Python's or NumPy's for further types.

    The decorated function takes the typing context and the arguments' types. It returns None, or
    a signature and the function that generates the code, as an intrinsic does.
    """

    def register(definition: Function) -> Function:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            codegen = definition(context.typing_context, *signature.args)[1]
            return codegen(context, builder, signature, values)

        class Template(templates.AbstractTemplate):
            key = builtin

            def generic(self, arguments: Any, keywords: Any) -> Any:
                if keywords or len(arguments) != len(inspect.signature(definition).parameters) - 1:
                    return None
                found = definition(self.context, *arguments)
                return found and found[0]

            def get_impl_key(self, signature: Any) -> Any:
                return generate

        # As a decorator it would read `__module__`, which ufuncs lack before NumPy 2.2.
        templates.infer_global(builtin, types.Function(Template))
        lower_builtin(generate, types.VarArg(types.Any))(generate)
        return definition

    return register


def type_of_call(typing_context: Any, function: Any, *arguments: Any) -> Any:
    """The signature of a call of a Python function or a Numba function type."""
    kind = function if isinstance(function, types.Type) else _type_of(typing_context, function)
    return kind.get_call_type(typing_context, arguments, {})


def emit_call(context: Any, builder: Any, function: Any, kinds: Any, values: Any) -> Any:
    """Generate such a call. A method's object is `values[0]`, and has no item in `kinds`."""
    typing_context = context.typing_context
    kind = function if isinstance(function, types.Type) else _type_of(typing_context, function)
    signature = type_of_call(typing_context, kind, *kinds)
    bound, values = values[: len(values) - len(kinds)], values[len(values) - len(kinds) :]
    pairs = zip(values, kinds, signature.args[: len(kinds)], strict=True)
    cast = [context.cast(builder, value, given, wanted) for value, given, wanted in pairs]
    cast += [context.get_constant_null(omitted) for omitted in signature.args[len(kinds) :]]
    return context.get_function(kind, signature)(builder, [*bound, *cast])


def _type_of(typing_context: Any, function: Any) -> Any:
    return typing_context.resolve_value_type(function)
