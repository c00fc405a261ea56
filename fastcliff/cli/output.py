"""Prints rows as a table, CSV or JSON, and notes for people on standard error."""

import csv
import json
import math
import re
import sys
from collections.abc import Mapping, Sequence
from enum import StrEnum
from typing import Annotated, Any

import typer


class Format(StrEnum):
    table = "table"
    csv = "csv"
    json = "json"


FormatOption = Annotated[
    Format, typer.Option("--format", case_sensitive=False, help="How to print the rows.")
]
Row = Mapping[str, Any]


def printable(text: str) -> str:
    """`text` with control characters spelled out, so that it cannot command a terminal."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", lambda found: repr(found[0])[1:-1], text)


def prints_unicode() -> bool:
    """Whether standard output can show arrows."""
    return (sys.stdout.encoding or "utf").lower().startswith("utf")


def note(text: str) -> None:
    """Tell the person something that is not a result."""
    print(printable(text), file=sys.stderr)


def remark(text: str, style: Format = Format.table) -> None:
    """Words that go with the rows: below a table, but out of the way of CSV and JSON."""
    print(printable(text), file=sys.stdout if style is Format.table else sys.stderr)


def print_rows(rows: Sequence[Row], style: Format) -> None:
    """Print rows of plain Python values that all have the same keys. NaN counts as missing."""
    rows = [{key: None if _missing(value) else value for key, value in r.items()} for r in rows]
    if style is Format.json:
        finite = [{key: None if _infinite(v) else v for key, v in r.items()} for r in rows]
        print(json.dumps(finite, indent=1))
    elif rows and style is Format.csv:
        writer = csv.writer(sys.stdout, lineterminator="\n")
        writer.writerows([list(rows[0]), *(map(_csv_cell, row.values()) for row in rows)])
    elif rows:
        _print_table(rows)


def _missing(value: Any) -> bool:
    return isinstance(value, float) and math.isnan(value)


def _infinite(value: Any) -> bool:
    return isinstance(value, float) and math.isinf(value)


def _csv_cell(value: Any) -> Any:
    """Text that a spreadsheet would run as a formula gets an apostrophe."""
    if not isinstance(value, str):
        return value
    return "'" * value.startswith(("=", "+", "-", "@")) + printable(value)


def _table_cell(value: Any) -> str:
    if value is None:
        return "-"
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:.6g}" if isinstance(value, float) else printable(str(value))


def _print_table(rows: Sequence[Row]) -> None:
    """Columns are never cut or wrapped to fit the terminal: a shortened number is a wrong one."""
    columns = []
    for key in rows[0]:
        cells = [printable(key), *(_table_cell(row[key]) for row in rows)]
        align = str.ljust if any(isinstance(row[key], str) for row in rows) else str.rjust
        width = max(map(len, cells))
        cells.insert(1, "-" * width)
        columns.append([align(cell, width) for cell in cells])
    print("\n".join("  ".join(line).rstrip() for line in zip(*columns, strict=True)))
