"""Reads selectors, such as `method=sarsa,alpha=0.1,0.5`, in the spellings that a sweep takes."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from fastcliff.errors import InputError, unknown
from fastcliff.spec import values
from fastcliff.spec.grid import Grid
from fastcliff.spec.parameters import BUILT_IN
from fastcliff.spec.sweep import AXES

Selector = str | Mapping[str, Any] | None
UNUSED = -1
"""The code of an axis in a setting that does not use it. A selector writes it as `none`."""
DIGITS, FEWEST_DIGITS = 6, 3
"""The significant digits of an axis's values in tables, and in figures."""


def column_named(grid: Grid, name: str, besides: Sequence[str] = ()) -> str:
    """The axis with this column or option name, singular or plural. Errors offer `besides` too.

    An environment's option may go without its `env_`, unless another axis has that name.
    """
    columns = list(grid.kinds)
    options = {axis.name: axis.column for axis in AXES}
    spellings = (
        {column.removeprefix("env_"): column for column in columns},
        {option.removesuffix("s"): column for option, column in options.items()},
        options | {axis.column: axis.column for axis in AXES} | {"envs": "env"},
        dict(zip(columns, columns, strict=True)),
    )
    known = {values.slug(key): column for names in spellings for key, column in names.items()}
    if name in columns or values.slug(name) in known:
        return name if name in columns else known[values.slug(name)]
    raise unknown("option or axis" if besides else "axis", name, [*besides, *columns])


def clauses(grid: Grid, selector: Selector) -> list[tuple[str, Any]]:
    """Each column that `selector` names, with its raw values."""
    if selector is None or isinstance(selector, Mapping):
        return [(column_named(grid, key), raw) for key, raw in (selector or {}).items()]
    merged: dict[str, list[str]] = {}
    for key, raw in _split(selector):
        merged.setdefault(column_named(grid, key), []).append(raw)
    return list(merged.items())


def _split(selector: str) -> list[tuple[str, str]]:
    """A leading bare word is a method."""
    if not isinstance(selector, str):
        raise InputError(f"write the selector {selector!r} as text, like method=sarsa,alpha=0.5")
    bare, *rest = re.split(r"(?:^|[,\s])\s*([\w-]+)\s*==?", selector)
    if "=" in bare or any("=" in raw or not raw.strip(", ") for raw in rest[1::2]):
        raise InputError(f"write the selector {selector!r} like method=sarsa,alpha=0.5")
    return [("method", bare)] * bool(bare.strip(", ")) + [*zip(rest[::2], rest[1::2], strict=True)]


def joined(texts: Sequence[str]) -> str | None:
    """Several selectors as one. Values given for the same axis add up."""
    return ",".join(f"{key}={raw}" for text in texts for key, raw in _split(text)) or None


def codes(grid: Grid, column: str, raw: Any) -> list[int]:
    """The places of the raw values in `grid.values`. One that no run has is an error."""
    known = {value: code for code, value in enumerate(grid.values.get(column, ()))}
    if not known:
        if all(map(_is_none, values.items(raw))):
            return [UNUSED]
        raise InputError(f"no run has a value of {column}; no method uses it")
    whole = raw[0] if isinstance(raw, list) and len(raw) == 1 else raw
    if isinstance(whole, str) and whole in known:  # A name may itself hold a comma.
        return [known[whole]]
    read = _names if grid.kinds[column] == "string" else _numbers
    found = []
    for item in values.items(raw):
        if _is_none(item):
            found += [UNUSED, *(known[v] for v in known if _is_none(v) or v == float("inf"))]
            continue
        for value in read(column, item, known):
            if value not in known:
                held = listing(list(known))
                raise InputError(f"no run has {column}={spell(value)}; the sweep has {held}")
            found.append(known[value])
    return found


def _is_none(item: Any) -> bool:
    return item is None or values.slug(item) in ("none", "null")


def _names(column: str, item: Any, known: Mapping[Any, int]) -> Sequence[Any]:
    """A user's own method is known by its name in the results, though its code is not here."""
    name = str(getattr(item, "__name__", None) or getattr(item, "name", item))
    if name not in known and column in ("method", "env"):
        name = name.rpartition(":")[2].strip()
    if name in known:
        return [name]
    if alike := [value for value in known if values.slug(value) == values.slug(name)]:
        return alike
    with suppress(KeyError, InputError):
        return BUILT_IN[column].parse(item)
    return [name]


def _numbers(column: str, item: Any, known: Mapping[Any, int]) -> Sequence[Any]:
    """A long decimal is also found by its first digits, as tables and figures print it."""
    if values.slug(item) == "inf":
        return [float("inf")]
    found = []
    for number in values.numbers([item], values.Number()):
        near = [number] if number in known else [v for v in known if _rounds_to(v, number)]
        if len(near) > 1:
            choices = ", ".join(map(repr, near[:6]))
            raise InputError(f"{column}={spell(number)} could be {choices}; give more digits")
        found += near or [number]
    return found


def _rounds_to(value: float, number: float) -> bool:
    if isinstance(value, int) or abs(value - number) > abs(value) / 100:
        return False
    return any(float(f"{value:.{digits}g}") == number for digits in range(FEWEST_DIGITS, 17))


def remarkable(column: str, value: Any) -> bool:
    """Whether a heading should state this value. A constant schedule, say, goes without saying."""
    quiet = column in ("initial_value", "exploration", "order") or column.endswith("schedule")
    if quiet and column in BUILT_IN:
        return value not in (None, *BUILT_IN[column].parse(BUILT_IN[column].default))
    return value is not None


def spell(value: Any, digits: int = DIGITS) -> str:
    """An axis value as a selector writes it. Only a long decimal is cut to `digits`."""
    if not isinstance(value, float):
        return str(value)
    short = value.is_integer() or float(f"{value:.{DIGITS}g}") == value
    return repr(value if short else float(f"{value:.{digits}g}")).removesuffix(".0")


def spellings(axis_values: Sequence[Any], digits: int = DIGITS) -> list[str]:
    """`spell` for each value, with as many more digits as it takes to tell them apart."""
    while len(set(texts := [spell(value, digits) for value in axis_values])) < len(texts):
        digits += 1
    return texts


def listing(items: Sequence[Any], most: int = 12, between: str = ", ") -> str:
    more = f" and {len(items) - most:,} more" if len(items) > most else ""
    return between.join(map(spell, items[:most])) + more
