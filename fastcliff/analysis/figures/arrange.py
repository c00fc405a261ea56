"""Deals a figure's lines out to panels, so that a crowded sweep stays legible."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import FigureBase

from fastcliff.analysis.figures import style, words
from fastcliff.analysis.figures.request import Request
from fastcliff.analysis.selection import Indices

MOST_PANELS, MOST_SHADES = 6, 5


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
        return 2 if len(self.panels) == 4 else 3

    @property
    def height(self) -> float:
        rows = -(-len(self.panels) // self.columns)
        return 3.9 if len(self.panels) == 1 else 1.0 + (2.2 + 0.6 * self.own_legends) * rows

    def axes(self, figure: FigureBase) -> list[Axes]:
        return style.panels(figure, len(self.panels), self.columns)

    def finish(
        self, figure: FigureBase, panels: list[Axes], labels: tuple[str, str], shared: dict
    ) -> None:
        """Add the titles, the axis labels and the legends."""
        entries: dict[str, Any] = {}
        for place, (axes, title) in enumerate(zip(panels, self.panels, strict=True)):
            words.heading(axes, title)
            axes.set_xlabel(labels[0] if place + self.columns >= len(panels) else "")
            axes.set_ylabel("" if place % self.columns else labels[1])
            own = {str(a.get_gid()): a for a in axes.lines if a.get_gid() is not None}
            for line in own.values():
                line.set_gid(None)
            if not self.own_legends:
                entries |= own
            elif any(own):
                _panel_legend(axes, own)
        words.legend(figure, entries | shared)


def _panel_legend(axes: Axes, entries: dict[str, Any]) -> None:
    """Under the panel, where it hides no data."""
    axes.legend(
        list(entries.values()),
        list(entries),
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        borderaxespad=4.6,
        ncols=2 if max(map(len, entries)) < 12 else 1,
        frameon=False,
        fontsize=style.SMALL - 0.5,
        labelspacing=0.25,
        columnspacing=1.2,
    )


def arrange(request: Request, columns: Sequence[str]) -> Arrangement:
    """One line for each method and each combination of `columns`.

    Methods share a panel where they can: all of them, or one panel for each combination.
    Otherwise each method has its own, with its lines in shades of its colour.
    """
    selection = request.selection
    methods = {
        selection.values("method", rows[:1])[0]: selection.groups(columns, rows)
        for rows in selection.groups(["method"])
    }
    if all(len(lines) == 1 for lines in methods.values()):
        names = {m: words.setting(selection, rows[0], columns) for m, (rows,) in methods.items()}
        return Arrangement({"": [Line(methods[m][0], names[m], *style.look(m)) for m in methods]})
    return _by_variant(request, methods, columns) or _by_method(request, methods, columns)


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
        colour = style.look(method)[0]
        panels[words.method_name(method)] = [
            Line(rows, words.variant(request.selection, rows[0], columns), shade, marker)
            for rows, shade, marker in zip(
                shown, style.shades(colour, len(shown)), style.MARKERS, strict=False
            )
        ]
    most = max(map(len, methods.values()))
    return Arrangement(panels, True, sample_note(MOST_SHADES, most, ranked))


def sample(request: Request, groups: list[Indices], count: int, ranked: bool) -> list[Indices]:
    """At most `count` of `groups`, evenly spaced in their order, or from the best to the worst."""
    if len(groups) <= count:
        return groups
    places = np.linspace(0, len(groups) - 1, count).round().astype(int)
    if ranked:
        places = np.sort(np.argsort([request.ranks[rows].min() for rows in groups])[places])
    return [groups[place] for place in places]


def sample_note(count: int, among: int, ranked: bool) -> str:
    if among <= count:
        return ""
    how = "the best" if count == 1 else "from best to worst" if ranked else "evenly spaced"
    return f"Shown per method: {count} of up to {among:,} settings, {how}."
