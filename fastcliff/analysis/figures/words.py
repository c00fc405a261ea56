"""The names of methods, problems, axes and values, as a paper sets them."""

from collections.abc import Mapping, Sequence
from typing import Any

from fastcliff.analysis import environments, selectors
from fastcliff.analysis.figures import methods
from fastcliff.analysis.figures.style import plain
from fastcliff.analysis.report import counted
from fastcliff.analysis.selection import Selection
from fastcliff.analysis.selectors import FEWEST_DIGITS, UNUSED, remarkable, spellings
from fastcliff.errors import InputError
from fastcliff.store.environments import is_environment_column

_AXES = {
    "alpha": ("α", "Step size α"),
    "epsilon": ("ε", "Exploration rate ε"),
    "gamma": ("γ", "Discount γ"),
    "trace_decay": ("λ", "Trace decay λ"),
    "n_step": ("n", "Steps n"),
    "initial_value": ("Q₀", "Initial value Q₀"),
    "epsilon_schedule": ("ε", "Schedule of ε"),
    "alpha_schedule": ("α", "Schedule of α"),
    "ucb_weight": ("c", "UCB weight c"),
    "env": ("", "Environment"),
}
_SELF_EXPLANATORY = "env", "exploration", "order"


def symbol(column: str) -> str:
    return _AXES[column][0] if column in _AXES else column.removeprefix("env_").replace("_", " ")


def axis_name(column: str) -> str:
    return _AXES[column][1] if column in _AXES else plain(symbol(column).capitalize())


def number(value: float) -> str:
    """Three significant digits or the nearest whole number, with a true minus sign."""
    text = f"{value:,.0f}" if 100 <= abs(value) < 1e7 else f"{value + 0.0:.3g}"
    return text.replace("-", "−")


def value_names(values: Sequence[Any]) -> list[str]:
    """An axis's values. Powers of two that reach below a tenth are written as fractions."""
    if not values or isinstance(values[0], str):
        return [plain(value) for value in values]
    ratios = [float(v).as_integer_ratio() if 0 <= v < 2**53 else (3, 1) for v in values]
    if all((a * b).bit_count() <= 1 for a, b in ratios) and any(0 < v < 0.1 for v in values):
        return [f"{a}/{b}".removesuffix("/1") for a, b in ratios]
    return [text.replace("-", "−") for text in spellings(values, FEWEST_DIGITS)]


class Wording:
    """What a figure calls the rows of a selection. Every text is ready for Matplotlib.

    `renamed` maps selectors to a user's own names. One that names only a method or only a problem
    replaces that part, and any other the whole label. With `strict`, each must fit the sweep.
    """

    def __init__(self, selection: Selection, renamed: Mapping[str, str], strict: bool = False):
        self.selection, self._spelled = selection, dict[str, list[str]]()
        self._looks = methods.looks(selection.grid.values["method"])
        self._renamed: dict[str, list[tuple[Any, str]]] = {"method": [], "problem": [], "line": []}
        for selector, text in renamed.items():
            try:
                columns = [column for column, _ in selectors.clauses(selection.grid, selector)]
                part = "problem" if all(map(is_environment_column, columns)) else "line"
                part = "method" if columns == ["method"] else part
                self._renamed[part].append((selection.mask(selector), plain(text)))
            except InputError as error:
                if strict:
                    raise InputError(f"names: {error}") from None

    @staticmethod
    def given(text: str | None) -> str:
        return plain(text or "")

    def own(self, part: str, rows: Any) -> str | None:
        """The user's name for the "method", "problem" or "line" of all of `rows`."""
        return next((text for matches, text in self._renamed[part] if matches[rows].all()), None)

    def look(self, row: int) -> tuple[str, str]:
        """The colour and marker of the row's method."""
        return self._looks[self.selection.values("method", [row])[0]]

    def method(self, row: int) -> str:
        return self.own("method", row) or plain(
            methods.title(*self.selection.values("method", [row]))
        )

    def problem(self, row: int, without: Sequence[str] = ()) -> str:
        setting = {c: v for c, v in self.selection.setting(row).items() if c not in without}
        return self.own("problem", row) or plain(environments.name({"env": ""} | setting))

    def subject(self) -> str:
        """The problems, with the options that they share."""
        selection = self.selection
        if "env" not in selection.problem_columns:
            return self.problem(0, without=selection.problem_columns)
        return counted(len(selection.problems), "environment")

    def values(self, column: str) -> list[str]:
        """By code."""
        if column not in self._spelled:
            self._spelled[column] = value_names(self.selection.grid.values[column])
        return self._spelled[column]

    def variant(self, row: int, columns: Sequence[str]) -> str:
        """A setting's values of `columns`, such as "α = 0.5, ε linear"."""
        parts = []
        for column in columns:
            if column != "method" and (code := self.selection.codes[column][row]) != UNUSED:
                named = self.selection.grid.kinds[column] == "string"
                lead = plain(symbol(column)) + (" " if named else " = ")
                parts.append(lead * (column not in _SELF_EXPLANATORY) + self.values(column)[code])
        return ", ".join(parts)

    def fixed(self) -> str:
        """The values that all the selected settings share, wherever they use the axis."""
        parts, selection = [], self.selection
        for column, codes in selection.codes.items():
            row = int(codes.argmax())
            apart = column in ("method", *selection.varying) or is_environment_column(column)
            if not apart and remarkable(column, *selection.values(column, [row])):
                parts.append(self.variant(row, [column]))
        return ", ".join(parts)

    def setting(self, row: int, columns: Sequence[str]) -> str:
        """The method, and then the `variant`."""
        return ", ".join(filter(None, [self.method(row), self.variant(row, columns)]))

    def line(self, rows: Any, usual: str) -> str:
        return self.own("line", rows) or usual
