"""Deals a figure's lines out to panels, so that a crowded sweep stays legible."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes

from fastcliff.analysis.figures import style
from fastcliff.analysis.figures.canvas import Canvas
from fastcliff.analysis.figures.request import Request
from fastcliff.analysis.selection import Indices
from fastcliff.errors import InputError

MOST_PANELS, MOST_SHADES, MOST_LINES = 6, 5, 6
MOST_PROBLEMS, MOST_ASKED, MOST_NAMED = 12, 40, 12


class Line(NamedTuple):
    rows: Indices
    label: str
    colour: Any
    marker: str
    column: str | None = None
    """The axis that it runs along, where lines differ in that."""


class Panel(NamedTuple):
    title: str
    lines: list[Line]

    @property
    def rows(self) -> Indices:
        return np.concatenate([line.rows for line in self.lines])


class Arrangement(NamedTuple):
    panels: list[Panel]
    own_legends: bool = False
    note: str = ""
    shared: bool = True
    """Whether all panels have one scale. Different problems do not."""

    def axes(self, canvas: Canvas) -> list[Axes]:
        count = len(self.panels)
        columns = 2 if count == 4 else 4 if count > 6 and self.shared else 3
        return canvas.panels(count, columns, self.shared)

    @property
    def groups(self) -> list[list[int]]:
        """The panels, by the scale that they share."""
        places = list(range(len(self.panels)))
        return [places] if self.shared else [[place] for place in places]

    def finish(self, canvas: Canvas, labels: tuple[str, str], references: dict) -> float:
        """Add the titles, the axis labels and the legends, and give the height in inches."""
        entries: dict[str, Any] = {}
        request, panels = canvas.request, canvas.axes
        ylabel = canvas.fitted(labels[1], canvas.panel_height - 0.3)
        if len(panels) > canvas.columns and not canvas.supplied:
            canvas.figure.supylabel(ylabel, fontsize=style.TEXT, color=style.INK)
        else:
            panels[0].set_ylabel(ylabel)
        for place, (axes, panel) in enumerate(zip(panels, self.panels, strict=True)):
            logarithmic = not self.shared and axes.get_yscale() != "linear"
            canvas.heading(axes, panel.title + " (log scale)" * logarithmic)
            if canvas.is_lowest(place):
                axes.set_xlabel(request.words.given(request.xlabel) or labels[0])
            if request.xlim:
                axes.set_xlim(request.xlim)
            own = {str(a.get_gid()): a for a in axes.lines if a.get_gid() is not None}
            for label, line in own.items():
                line.set(gid=None, label=label)
            if not self.own_legends:
                entries |= own
            elif any(own) and request.legend != "none":
                _panel_legend(axes, own, canvas)
        canvas.legend(entries | references)
        legends = self.own_legends and any(line.label for p in self.panels for line in p.lines)
        return canvas.panel_height + 0.75 * legends * -(-len(panels) // canvas.columns)


def _panel_legend(axes: Axes, entries: dict[str, Any], canvas: Canvas) -> None:
    """Under the panel, where it hides no data."""
    axes.legend(
        list(entries.values()),
        list(entries),
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        borderaxespad=4.6 if axes.get_xlabel() else 2.6,
        ncols=2 if canvas.panel_width > 2 and max(map(len, entries)) < 12 else 1,
        frameon=False,
        fontsize=style.SMALL - 0.5,
        labelspacing=0.25,
        columnspacing=1.2,
    )


def arrange(request: Request, x: str | None = None) -> Arrangement:
    """Lines along the axis `x`, or learning curves without one: each method's, for each combination
    of the other axes.

    Each problem has a panel. On one problem, methods share a panel where they can: all of them,
    or one panel for each combination. Otherwise each method has its own, with its lines in shades
    of its colour. So it does if many learning curves would hide each other.
    """
    selection = request.selection
    own = selection.varying_within(selection.problem_columns, selection.varying)
    columns = [column for column in own if column != x]
    if request.lines or request.panels or set(selection.problem_columns) - {x}:
        return _as_asked(request, x, columns)
    methods = [selection.groups(columns, rows) for rows in selection.groups(["method"])]
    counts = sorted(map(len, methods))
    if x is None and len(methods) > MOST_LINES:
        return _by_method(request, methods, columns)
    if counts[-1] <= MOST_SHADES and set(counts[:-1]) <= {1}:
        lines = [_shaded(request, groups, columns, request.words.setting) for groups in methods]
        return Arrangement([Panel("", [line for group in lines for line in group])])
    return _by_variant(request, methods, columns) or _by_method(request, methods, columns)


def split(request: Request, x: Sequence[str | None]) -> tuple[dict[str, Indices], str, bool]:
    """The rows of each problem and of each value of `panels`, by title; a note on those that are
    left out; and whether all are of one problem."""
    selection, words = request.selection, request.words
    problems = [c for c in selection.problem_columns if c not in (*x, *request.lines)]
    asked = [column for column in request.panels if column not in problems]
    groups, titled = selection.groups([*problems, *asked]), dict[str, Indices]()
    for rows in groups[:MOST_PROBLEMS]:
        row, title = rows[0], []
        if problems:
            named = "env" in problems or words.own("problem", row)
            without = [column for column in selection.problem_columns if column not in problems]
            title.append(words.problem(row, without) if named else words.variant(row, problems))
        title += [words.method(row)] * ("method" in asked) + [words.variant(row, asked)]
        text = ", ".join(filter(None, title))
        titled[text + " " * len(titled) * (text in titled)] = rows
    note = f"Shown: the first {MOST_PROBLEMS} of {len(groups):,} panels." * (
        len(groups) > len(titled)
    )
    return titled, note, not problems or request.normalise


def _as_asked(request: Request, x: str | None, columns: list[str]) -> Arrangement:
    """A line per method and value of `lines`. Each point has the other axes at their best."""
    selection, words = request.selection, request.words
    titled, note, shared = split(request, [x])
    columns = [column for column in columns if column not in request.panels]
    few = all(len(selection.groups(["method", *columns], r)) <= MOST_LINES for r in titled.values())
    named = [c for c in request.lines or (columns if few else []) if c != "method"]
    whole = selection.groups(["method", *named])
    if len(whole) > MOST_ASKED:
        raise InputError(
            f"{len(whole):,} lines pass the limit of {MOST_ASKED}; narrow with --where"
        )
    alone = "method" in request.panels or len(selection.groups(["method"])) == 1
    name = words.variant if alone and named else words.setting
    labels = [words.line(rows, name(rows[0], named) or words.method(rows[0])) for rows in whole]
    looks = _looks(request, whole, labels, named, alone)
    panels, tuned, winners = [], False, dict[str, list[str]]()
    free = [column for column in columns if column not in named]
    for title, rows in titled.items():
        lines = []
        for group, label in zip(whole, labels, strict=True):
            if len(own := np.intersect1d(group, rows)):
                points = selection.groups([x] if x else [], own)
                best = np.array([point[request.ranks[point].argmin()] for point in points])
                line = Line(best, label, *looks[label])
                tuned |= len(best) < len(own)
                if x is None and len(own) > 1:
                    setting = words.variant(best[0], selection.take(own).varying_within([], free))
                    if len(titled) == 1:
                        line = line._replace(label=words.line(best, f"{label}, {setting}"))
                    else:
                        winners.setdefault(title, []).append(f"{label} ({setting})")
                lines.append(line)
        panels.append(Panel(title, lines))
    what = "point has the other axes at their best" if x else "curve is the best setting"
    chosen = f"Each {what} by {request.metric.name}." * tuned
    notes = filter(None, [chosen, _winners(request, winners), note])
    return Arrangement(panels, False, " ".join(notes), shared)


def _winners(request: Request, winners: dict[str, list[str]]) -> str:
    """The settings that each panel shows, which a legend for all panels cannot name."""
    if sum(map(len, winners.values())) > MOST_NAMED:
        return f"`fastcliff best --metric {request.metric.name}` names them."
    return " ".join(f"Shown for {title}: {', '.join(own)}." for title, own in winners.items())


def _looks(
    request: Request, lines: list[Indices], labels: list[str], named: list[str], alone: bool
) -> dict[str, tuple[Any, str]]:
    """By label. Numbers are shades of the method's colour, or of a colour map if it is `alone`."""
    selection, distinct = request.selection, list(dict.fromkeys(labels))
    if any(selection.grid.kinds[column] == "string" for column in named):
        return dict(zip(distinct, style.distinct(len(distinct)), strict=True))
    if alone and named:
        colours = style.sequence(len(distinct))
        return {label: (colour, "o") for label, colour in zip(distinct, colours, strict=True)}
    methods, looks = [selection.codes["method"][rows[0]] for rows in lines], {}
    for place, (rows, label) in enumerate(zip(lines, labels, strict=True)):
        colour, marker = request.words.look(rows[0])
        shades = style.shades(colour, methods.count(methods[place]))
        looks[label] = shades[place - methods.index(methods[place])], marker
    return looks


def _shaded(
    request: Request, groups: list[Indices], columns: Sequence[str], name: Callable[..., str]
) -> list[Line]:
    words = request.words
    colour, marker = words.look(groups[0][0])
    return [
        Line(rows, words.line(rows, name(rows[0], columns)), shade, marker)
        for rows, shade in zip(groups, style.shades(colour, len(groups)), strict=True)
    ]


def _by_variant(
    request: Request, methods: list[list[Indices]], columns: Sequence[str]
) -> Arrangement | None:
    if len(methods) == 1 or max(map(len, methods)) > MOST_PANELS:
        return None
    words = request.words
    named = [{words.variant(rows[0], columns): rows for rows in lines} for lines in methods]
    titles = max(named, key=len)
    if any(list(lines) not in ([""], list(titles)) for lines in named):
        return None

    def line(rows: Indices) -> Line:
        return Line(rows, words.line(rows, words.method(rows[0])), *words.look(rows[0]))

    return Arrangement(
        [Panel(t, [line(own[t if t in own else ""]) for own in named]) for t in titles]
    )


def _by_method(
    request: Request, methods: list[list[Indices]], columns: Sequence[str]
) -> Arrangement:
    panels, ranked, words = [], len(columns) > 1, request.words
    for lines in methods:
        count = MOST_SHADES if len(lines) > MOST_LINES else MOST_LINES
        kept = {rows[0] for rows in sample(request, lines, count, ranked)}
        shown = [rows for rows in lines if rows[0] in kept]
        part = f" ({len(shown)} of {len(lines):,})" * (len(shown) < len(lines))
        title = words.method(lines[0][0]) + part
        panels.append(Panel(title, _shaded(request, shown, columns, words.variant)))
    most = max(map(len, methods))
    return Arrangement(panels, True, sample_note(MOST_SHADES, most, ranked) * (most > MOST_LINES))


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
