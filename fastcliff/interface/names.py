"""Reads off an agent's bytecode which attributes it can ever use, and which it can change."""

import dis
import inspect
import random
from collections.abc import Iterable, Iterator, Sequence
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from fastcliff.spec.digests import nested_code
from fastcliff.spec.origins import is_foundation, place

_GENERATORS = random.Random, np.random.RandomState, np.random.Generator


class Names(NamedTuple):
    """These err on the side of too many, as they go by name alone."""

    used: frozenset[str]
    assigned: frozenset[str]
    unseeded: tuple[str, ...]
    """Each place at which a user's code draws from a generator that no run's seed governs."""


def reachable(classes: Iterable[type], methods: Iterable[str]) -> Names:
    """The attribute names in these methods of these classes, and in all that they call."""
    classes = list(classes)
    return reached([x for name in methods for x in _definitions(classes, name, False)], classes)


def reached(functions: Iterable[Any], classes: Sequence[type] = ()) -> Names:
    """The same for functions, which may call the methods of `classes`."""
    pending, used, assigned = list(filter(None, map(_function_of, functions))), set(), set()
    seen, unseeded = set(pending), list[str]()
    while pending:
        function = pending.pop()
        steps = [i for code in nested_code(function.__code__) for i in dis.get_instructions(code)]
        names = {step.argval for step in steps if _is_attribute(step)}
        assigned |= {step.argval for step in steps if step.opname == "STORE_ATTR"}
        used |= names
        unseeded += _unseeded(function, steps)
        for callee in _callees(function, classes, names):
            if callee not in seen:
                seen.add(callee)
                pending.append(callee)
    return Names(frozenset(used), frozenset(assigned), tuple(sorted(unseeded)))


def _is_attribute(step: dis.Instruction) -> bool:
    return step.opname.endswith(("_ATTR", "_METHOD"))


def _unseeded(function: FunctionType, steps: list[dis.Instruction]) -> Iterator[str]:
    if is_foundation(function.__globals__.get("__name__")):
        return
    outside, found = function.__globals__ | dict(inspect.getclosurevars(function).nonlocals), None
    for step in steps:
        if step.opname in ("LOAD_GLOBAL", "LOAD_DEREF"):
            found = outside.get(step.argval)
        elif step.opname != "PUSH_NULL":
            reads = _is_attribute(step) and isinstance(found, ModuleType)
            found = getattr(found, step.argval, None) if reads else None
        if isinstance(getattr(found, "__self__", found), _GENERATORS):
            yield place(function.__code__.co_filename, step.positions and step.positions.lineno)


def _callees(function: FunctionType, classes: Sequence[type], names: set[str]) -> Iterator[Any]:
    mentioned = {name for code in nested_code(function.__code__) for name in code.co_names}
    outside = [function.__globals__.get(name) for name in mentioned]
    outside += inspect.getclosurevars(function).nonlocals.values()
    for name in names:
        yield from _definitions(classes, name, inherited="super" in mentioned)
        outside += [getattr(x, name, None) for x in outside if isinstance(x, type | ModuleType)]
    for found in map(_function_of, outside):
        module = found.__globals__.get("__name__", "") if found else ""
        if found and (module.startswith("fastcliff.") or not is_foundation(module)):
            yield from [found] * (not hasattr(found, "_numba_type_"))


def _definitions(classes: Sequence[type], name: str, inherited: bool) -> Iterator[FunctionType]:
    for kind in classes:
        found = [vars(base)[name] for base in kind.__mro__ if name in vars(base)]
        yield from filter(None, map(_function_of, found if inherited else found[:1]))


def _function_of(thing: Any) -> FunctionType | None:
    if isinstance(thing, property | staticmethod):
        thing = thing.fget if isinstance(thing, property) else thing.__func__
    if not isinstance(thing, type | ModuleType):
        thing = getattr(thing, "py_func", thing)
    return thing if isinstance(thing, FunctionType) else None
