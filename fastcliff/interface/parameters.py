"""Turns an agent's annotated attributes into axes."""

import inspect
import re
import typing
from dataclasses import replace
from typing import Annotated, Any, Literal, get_args, get_origin

from fastcliff.errors import InputError
from fastcliff.interface.declarations import Range
from fastcliff.spec.options import Axis
from fastcliff.spec.sweep import AXES
from fastcliff.spec.values import Number, Whole, one_of

BUILT_IN = {axis.column: axis for axis in AXES if axis.kind != "string" and axis.column != "seed"}
"""The numeric axes that any agent may use without declaring them."""
BUILT_IN["alpha"] = replace(BUILT_IN["alpha"], read=Number(0, 1, above=True))
_LARGEST = 2**62


def declared(kind: type) -> dict[str, Axis]:
    """An agent's own parameters, those of its bases first, each with this class's default."""
    found: dict[str, Axis] = {}
    for name, hint in _hints(kind).items():
        if name[0] != "_" and name not in ("chooses_first", "lockstep"):
            try:
                axis = _axis(name, _evaluated(name, hint), getattr(kind, name, None))
            except InputError as error:
                raise InputError(f"the parameter {error}") from None
            found |= {name: axis} if axis else {}
    return found


def built_in(name: str, default: Any) -> Axis:
    """A built-in axis, with an agent's own default if it has one."""
    return BUILT_IN[name] if default is None else replace(BUILT_IN[name], default=default)


def _hints(kind: type) -> dict[str, Any]:
    bases = reversed(kind.__mro__)
    return {name: hint for base in bases for name, hint in inspect.get_annotations(base).items()}


def _evaluated(name: str, hint: Any) -> Any:
    """Under `from __future__ import annotations`, a hint is text.

    Its module's names are left out, because a worker may be sent the class without them.
    """
    if not isinstance(hint, str):
        return hint
    text = re.sub(r"[\w.]+\.(?=Annotated\[|Literal\[|Range\()", "", hint)
    try:
        return eval(text, {**vars(typing), "typing": typing, "Range": Range})
    except Exception:
        if text.startswith(("Annotated[", "Literal[")):
            raise InputError(f"{name} must have its limits or choices written out") from None
        return hint


def _unwrapped(hint: Any) -> tuple[Any, ...]:
    """The type, and then whatever it is `Annotated` with."""
    return get_args(hint) if get_origin(hint) is Annotated else (hint,)


def _axis(name: str, hint: Any, default: Any) -> Axis | None:
    hint, *extras = _unwrapped(hint)
    low, high = next(
        ((x.low, x.high) for x in extras if isinstance(x, Range)), vars(Range()).values()
    )
    if hint not in (float, int, bool, str) and get_origin(hint) is not Literal:
        return None
    if name in BUILT_IN:
        axis = built_in(name, default)
        if name == "alpha" and any(isinstance(x, Range) for x in extras):
            axis = replace(axis, read=Number(0, high, above=True))
    elif default is None:
        raise InputError(f"{name} needs a default, as in {name}: float = 0.5")
    elif hint is float:
        axis = Axis(name, "", Number(low, high), default, column=name, kind="float64")
    elif hint is int:
        read = Whole(int(max(low, -_LARGEST)), int(min(high, _LARGEST)))
        axis = Axis(name, "", read, default, column=name, kind="int64")
    elif hint is str:
        raise InputError(f'{name} must list its choices, as in {name}: Literal["a", "b"] = "a"')
    else:
        choices = ("false", "true") if hint is bool else tuple(map(str, get_args(hint)))
        read_name = one_of(name, choices)
        axis = Axis(
            name, " or ".join(choices), read_name, read_name(default), column=name, kind="string"
        )
    if axis.default is not None:
        axis.parse(axis.default)
    return axis


def constant(kind: type, name: str, choice: str) -> Any:
    """A named parameter's value as the agent's code sees it."""
    hint = _unwrapped(_evaluated(name, _hints(kind)[name]))[0]
    return choice == "true" if hint is bool else {str(x): x for x in get_args(hint)}[choice]
