"""Reads selectors, such as `method=sarsa,alpha=0.1,0.5`, in the spellings that a sweep takes."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from fastcliff.errors import InputError, unknown
from fastcliff.spec import values
from fastcliff.spec.grid import Grid
from fastcliff.spec.options import Axis
from fastcliff.spec.sweep import AXES

Selector = str | Mapping[str, Any] | None
UNUSED = -1
"""The code of an axis in a setting that does not use it. A selector writes it as `none`."""


def axis_named(name: str, besides: Sequence[str] = ()) -> Axis:
    """The axis with this column or option name, singular or plural. Errors offer `besides` too."""
    wanted = values.slug(name)
    for axis in AXES:
        if wanted in map(values.slug, (axis.column, axis.name, axis.name.removesuffix("s"))):
            return axis
    raise unknown(
        "option or axis" if besides else "axis", name, [*besides, *(a.column for a in AXES)]
    )


def clauses(selector: Selector) -> list[tuple[Axis, Any]]:
    """Each axis that `selector` names, with its raw values. A leading bare word is a method."""
    if selector is None or isinstance(selector, Mapping):
        return [(axis_named(key), raw) for key, raw in (selector or {}).items()]
    if not isinstance(selector, str):
        raise InputError(f"write the selector {selector!r} as text, like method=sarsa,alpha=0.5")
    bare, *rest = re.split(r"(?:^|[,\s])\s*([\w-]+)\s*==?", selector)
    if "=" in bare or any("=" in raw or not raw.strip(", ") for raw in rest[1::2]):
        raise InputError(f"write the selector {selector!r} like method=sarsa,alpha=0.5")
    given = [("method", bare)] if bare.strip(", ") else []
    merged: dict[Axis, list[str]] = {}
    for key, raw in [*given, *zip(rest[::2], rest[1::2], strict=True)]:
        merged.setdefault(axis_named(key), []).append(raw)
    return list(merged.items())


def joined(texts: list[str]) -> str | None:
    """Several selectors as one. Values given for the same axis add up."""
    return ",".join(f"{a.column}={','.join(raw)}" for t in texts for a, raw in clauses(t)) or None


def codes(grid: Grid, axis: Axis, raw: Any) -> list[int]:
    """The places of the raw values in `grid.values`. One that no run has is an error."""
    known = {value: code for code, value in enumerate(grid.values[axis.column])}
    known = known if grid.uses(axis.column) else {}
    found = []
    for item in values.items(raw):
        if item is None or values.slug(item) in ("none", "null"):
            found.append(UNUSED)
            continue
        for value in _read(axis, item, known):
            if value not in known:
                held = f"the sweep has {listing(list(known))}" if known else "no method uses it"
                raise InputError(f"no run has {axis.column}={spell(value)}; {held}")
            found.append(known[value])
    return found


def _read(axis: Axis, item: Any, known: Mapping[Any, int]) -> tuple[Any, ...]:
    """A user's own rule is known by its name in the results, though its code is not here."""
    if axis.kind == "string":
        name = str(getattr(item, "__name__", item))
        name = name.rpartition(":")[2].strip() if axis.column == "method" else name
        if name in known:
            return (name,)
        if alike := tuple(value for value in known if values.slug(value) == values.slug(name)):
            return alike
    return axis.parse(item)


def remarkable(column: str, value: Any) -> bool:
    """Whether a heading should state this value. A constant schedule, say, goes without saying."""
    axis = axis_named(column)
    if column in ("initial_value", "exploration", "order") or column.endswith("schedule"):
        return value not in (None, *axis.parse(axis.default))
    return value is not None


def spell(value: Any) -> str:
    """An axis value as a selector writes it."""
    return repr(value).removesuffix(".0") if isinstance(value, float) else str(value)


def listing(items: list[Any], most: int = 12, between: str = ", ") -> str:
    more = f" and {len(items) - most:,} more" if len(items) > most else ""
    return between.join(map(spell, items[:most])) + more
