"""Deals a figure's lines out to panels, so that a crowded sweep stays legible."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import FigureBase

from fastcliff.analysis.figures import scales, style, words
from fastcliff.analysis.figures.request import Request
from fastcliff.analysis.selection import Indices

MOST_PANELS, MOST_SHADES, MOST_LINES = 6, 5, 6


class Line(NamedTuple):
    rows: Indices
    label: str
    colour: Any
    marker: str


class Arrangement(NamedTuple):
    panels: dict[str, list[Line]]
    """By title."""
    own_legends: bool = False
    note: str = ""

    @property
    def lines(self) -> list[Line]:
        return [line for lines in self.panels.values() for line in lines]

    @property
    def columns(self) -> int:
        return 2 if len(self.panels) == 4 else 4 if len(self.panels) > 6 else 3

    @property
    def height(self) -> float:
        rows = -(-len(self.panels) // self.columns)
        legends = 0.6 * (self.own_legends and any(line.label for line in self.lines))
        return 3.9 if len(self.panels) == 1 else 1.0 + (6.6 / max(3, self.columns) + legends) * rows

    def axes(self, figure: FigureBase) -> list[Axes]:
        return style.panels(figure, len(self.panels), self.columns)

    def references(
        self, panels: list[Axes], optimum: float | None, exploring: Callable[[Indices], Any]
    ) -> dict[str, Any]:
        """Draw the reference lines, where `exploring` gives the second one for a panel's rows."""
        rows = (np.concatenate([line.rows for line in lines]) for lines in self.panels.values())
        return scales.reference_lines(optimum, dict(zip(panels, map(exploring, rows), strict=True)))

    def finish(
        self, figure: FigureBase, panels: list[Axes], labels: tuple[str, str], shared: dict
    ) -> None:
        """Add the titles, the axis labels and the legends."""
        entries: dict[str, Any] = {}
        if len(panels) > self.columns:
            figure.supylabel(labels[1], fontsize=style.TEXT, color=style.INK)
        else:
            panels[0].set_ylabel(labels[1])
        for place, (axes, title) in enumerate(zip(panels, self.panels, strict=True)):
            words.heading(axes, title, 80 // min(len(panels), self.columns))
            axes.set_xlabel(labels[0] if place + self.columns >= len(panels) else "")
            own = {str(a.get_gid()): a for a in axes.lines if a.get_gid() is not None}
            for line in own.values():
                line.set_gid(None)
            if not self.own_legends:
                entries |= own
            elif any(own):
                _panel_legend(axes, own, 4.6 if axes.get_xlabel() else 2.6, self.columns < 4)
        words.legend(figure, entries | shared)


def _panel_legend(axes: Axes, entries: dict[str, Any], drop: float, wide: bool) -> None:
    """Under the panel, where it hides no data."""
    axes.legend(
        list(entries.values()),
        list(entries),
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        borderaxespad=drop,
        ncols=2 if wide and max(map(len, entries)) < 12 else 1,
        frameon=False,
        fontsize=style.SMALL - 0.5,
        labelspacing=0.25,
        columnspacing=1.2,
    )


def arrange(request: Request, columns: Sequence[str], noisy: bool = False) -> Arrangement:
    """One line for each method and each combination of `columns`.

    Methods share a panel where they can: all of them, or one panel for each combination.
    Otherwise each method has its own, with its lines in shades of its colour. So it does if many
    `noisy` lines would hide each other.
    """
    selection = request.selection
    methods = {
        selection.values("method", rows[:1])[0]: selection.groups(columns, rows)
        for rows in selection.groups(["method"])
    }
    counts = sorted(map(len, methods.values()))
    if noisy and len(methods) > MOST_LINES:
        return _by_method(request, methods, columns)
    if counts[-1] <= MOST_SHADES and set(counts[:-1]) <= {1}:
        lines = [
            _shaded(request, m, groups, columns, words.setting) for m, groups in methods.items()
        ]
        return Arrangement({"": [line for group in lines for line in group]})
    return _by_variant(request, methods, columns) or _by_method(request, methods, columns)


def _shaded(
    request: Request, method: str, groups: list[Indices], columns: Sequence[str], name: Callable
) -> list[Line]:
    colour, marker = style.look(method)
    return [
        Line(rows, name(request.selection, rows[0], columns), shade, marker)
        for rows, shade in zip(groups, style.shades(colour, len(groups)), strict=True)
    ]


def _by_variant(
    request: Request, methods: dict[str, list[Indices]], columns: Sequence[str]
) -> Arrangement | None:
    if len(methods) == 1 or max(map(len, methods.values())) > MOST_PANELS:
        return None
    named = {
        method: {words.variant(request.selection, rows[0], columns): rows for rows in lines}
        for method, lines in methods.items()
    }
    titles = max(named.values(), key=len)
    if any(list(lines) not in ([""], list(titles)) for lines in named.values()):
        return None
    return Arrangement(
        {
            title: [
                Line(lines.get(title, lines.get("")), words.method_name(m), *style.look(m))  # type: ignore[arg-type]
                for m, lines in named.items()
            ]
            for title in titles
        }
    )


def _by_method(
    request: Request, methods: dict[str, list[Indices]], columns: Sequence[str]
) -> Arrangement:
    panels, ranked = {}, len(columns) > 1
    for method, lines in methods.items():
        shown = sample(request, lines, MOST_SHADES, ranked)
        panels[words.method_name(method)] = _shaded(request, method, shown, columns, words.variant)
    most = max(map(len, methods.values()))
    return Arrangement(panels, True, sample_note(MOST_SHADES, most, ranked))


def sample(request: Request, groups: list[Indices], count: int, ranked: bool) -> list[Indices]:
    """At most `count` of `groups`, evenly spaced in their order, or from the best to the worst."""
    if len(groups) <= count:
        return groups
    places = np.linspace(0, len(groups) - 1, count).round().astype(int)
    if ranked:
        places = np.argsort([request.ranks[rows].min() for rows in groups])[places]
    return [groups[place] for place in places]


def sample_note(count: int, among: int, ranked: bool) -> str:
    if among <= count:
        return ""
    how = "the best" if count == 1 else "from its best to its worst" if ranked else "evenly spaced"
    return f"Shown per method: {count} of up to {among:,} settings, {how}."
