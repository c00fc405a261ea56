"""A metric against one axis of the sweep, with a line for each method; or each on its own axis."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator

from fastcliff.analysis.figures import scales, style, words
from fastcliff.analysis.figures.arrange import Arrangement, Line, Panel, arrange, split
from fastcliff.analysis.figures.canvas import Canvas
from fastcliff.analysis.figures.request import Request
from fastcliff.analysis.selectors import remarkable
from fastcliff.errors import InputError
from fastcliff.stats.moments import Floats

MOST_MARKERS = 40
"""A line of more points than this has a band, in place of markers and bars."""


def check(request: Request) -> bool:
    if not request.axes():
        raise InputError("no axis besides the method has several values")
    selection, (column, *others) = request.selection, _columns(request)
    if others and any(selection.grid.kinds[c] == "string" for c in (column, *others)):
        raise InputError("several axes can share x only if their values are numbers")
    numeric = selection.grid.kinds[column] != "string" and column in selection.problem_columns
    return column in (*selection.tunable, *request.x) or numeric


def _columns(request: Request) -> list[str]:
    """The axes along x. Methods that each sweep an axis of their own make a parameter study."""
    selection, axes = request.selection, request.axes()
    if asked := [column for column in request.x if column in axes]:
        return asked
    swept = [selection.take(rows).tunable for rows in selection.groups(["method"])]
    own = [columns[0] for columns in swept if len(columns) == 1]
    numeric = all(selection.grid.kinds[column] != "string" for column in own)
    return own if numeric and len(set(own)) == len(swept) > 1 and not request.lines else axes[:1]


def draw(request: Request, canvas: Canvas) -> float:
    columns = _columns(request)
    layout = arrange(request, columns[0]) if len(columns) == 1 else _study(request, columns)
    panels, means, off = layout.axes(canvas), request.moments.mean, False
    references = {a: request.references(p.rows) for a, p in zip(panels, layout.panels, strict=True)}
    for group in layout.groups:
        lines = [line for place in group for line in layout.panels[place].lines]
        rows = np.concatenate([line.rows for line in lines])
        span = scales.fit(
            [means[line.rows] for line in lines],
            [end[rows] for end in request.interval],
            *(references[panels[group[0]]][0], request.ylim),
            scale=request.yscale,
        )
        off |= bool(((means[rows] < span.low) | (means[rows] > span.high)).any())
        for place in group:
            places = _horizontal(panels[place], request, columns, lines, canvas.panel_width)
            _panel(panels[place], request, layout.panels[place], columns[0], places, span)
    xlabel = ", ".join(map(words.symbol, columns)) if columns[1:] else words.axis_name(columns[0])
    ylabel = (
        span.label(request.label()) if layout.shared and not request.ylabel else request.label()
    )
    height = layout.finish(canvas, (xlabel, ylabel), scales.reference_lines(references))
    canvas.caption(
        [
            *request.scope(),
            "Means with 95% intervals."
            * (request.selection.seed_count > 1 and request.band != "none"),
            "Arrowheads: off the scale." * (off and not request.ylim),
            *request.failures("Open markers"),
            layout.note,
        ]
    )
    return height


def _study(request: Request, columns: list[str]) -> Arrangement:
    """A line wherever one of `columns` varies with all else fixed; the best of a method's."""
    selection, (titled, note, shared) = request.selection, split(request, columns)
    named = [c for c in selection.varying if selection.grid.kinds[c] == "string"]
    named = [column for column in named if column not in selection.problem_columns]
    panels, looks, tuned = [], dict[str, Any](), False
    for title, rows in titled.items():
        lines = []
        for own in selection.groups(["method", *named], rows):
            for column in columns:
                rest = [other for other in selection.varying if other != column]
                if not (along := [g for g in selection.groups(rest, own) if len(g) > 1]):
                    continue
                best = min(along, key=lambda g: request.ranks[g].min())
                tuned |= len(along) > 1
                told = [c for c in named if remarkable(c, *selection.values(c, best[:1]))]
                usual = f"{request.words.setting(best[0], told)}, by {words.symbol(column)}"
                label = request.words.line(best, usual)
                looks.setdefault(label, style.distinct(len(looks) + 1)[-1])
                lines.append(Line(best, label, *looks[label])._replace(column=column))
        panels += [Panel(title, lines)] * bool(lines)
    if not panels:
        raise InputError(f"no method has several values of {' or '.join(columns)}")
    note = "Each line has the other axes at their best. " * tuned + note
    return Arrangement(panels, False, note.strip(), shared)


def _panel(
    axes: Axes, request: Request, panel: Panel, column: str, places: dict, span: scales.Range
) -> None:
    named, count = request.selection.grid.kinds[column] == "string", len(panel.lines)
    for number, line in enumerate(panel.lines):
        dodge = named * (number - (count - 1) / 2) * min(0.12, 0.7 / count)
        values = request.selection.values(line.column or column, line.rows)
        x = np.array([places.get(value, np.nan) for value in values], float) + dodge
        order = np.argsort(x)
        line = line._replace(rows=line.rows[order])
        _line(axes, request, line, x[order], joined=not named)
        if not request.ylim:
            _off_scale(axes, line, x[order], request.moments.mean[line.rows], span)
    span.apply(axes)


def _horizontal(
    axes: Axes, request: Request, columns: list[str], lines: list[Line], width: float
) -> dict[Any, float]:
    """Set up the x axis, and return the place on it of each value."""
    selection = request.selection
    drawn = {v for line in lines for v in selection.values(line.column or columns[0], line.rows)}
    every = dict.fromkeys(value for column in columns for value in selection.grid.values[column])
    tried = [value for value in every if value in drawn and value != np.inf]
    if selection.grid.kinds[columns[0]] == "string":
        tilt: dict[str, Any] = {"rotation": 30, "ha": "right"} if len(tried) > width - 1.5 else {}
        axes.set_xticks(range(len(tried)), words.value_names(tried), **tilt)
        axes.set_xlim(-0.5, max(len(tried), 1) - 0.5)
        axes.grid(False, axis="x")
        return {value: place for place, value in enumerate(tried)}
    tried.sort()
    if request.xscale == "log" and tried and tried[0] <= 0:
        raise InputError(
            f"a logarithmic xscale cannot show {tried[0]:g}; leave it out with --where"
        )
    if geometric := request.xscale == "log" if request.xscale else _geometric(np.array(tried)):
        axes.set_xscale("log")
        axes.xaxis.set_minor_locator(NullLocator())
    gaps = np.diff(np.log(tried) if geometric else tried)
    if tried and (geometric or (len(tried) <= 6 and (gaps > 0.15 * gaps.sum()).all())):
        every_nth = -(-len(tried) // max(4, int(1.8 * width)))
        axes.set_xticks(tried[::every_nth], words.value_names(tried)[::every_nth])
    return {value: value for value in tried}


def _geometric(values: Floats) -> bool:
    """Whether the values are spaced more evenly on a logarithmic axis, and span enough for one."""
    if len(values) < 3 or values[0] <= 0 or values[-1] < 15 * values[0]:
        return False
    plain, logged = np.diff(values), np.diff(np.log(values))
    return bool(logged.max() / logged.sum() < plain.max() / plain.sum())


def _line(axes: Axes, request: Request, line: Line, x: Floats, joined: bool) -> None:
    mean = request.moments.mean[line.rows]
    low, high = (end[line.rows] for end in request.interval)
    if request.band == "none":
        low = high = mean
    pen: dict[str, Any] = {"color": line.colour, "linewidth": 1.2}
    if np.isnan(x).all():  # The method does not use this axis, so it has one value throughout.
        if not np.isnan(mean[0]):
            axes.axhline(mean[0], linestyle="-.", gid=line.label, **pen)
            axes.axhspan(*np.nan_to_num([low[0], high[0]], nan=mean[0]), fc=line.colour, alpha=0.15)
        x = np.full(1, np.nanmean(axes.get_xticks()))
    elif len(x) > MOST_MARKERS:
        axes.plot(x, mean, gid=line.label, **pen)
        axes.fill_between(x, low, high, color=line.colour, alpha=0.2, linewidth=0)
    else:
        dashes = "-" if joined else "none"
        axes.plot(x, mean, marker=line.marker, ms=3.5, linestyle=dashes, gid=line.label, **pen)
        axes.vlines(x, low, high, color=line.colour, linewidth=0.8)
    if (partial := request.scores.failed[line.rows].any(axis=1)).any():
        axes.plot(x[partial], mean[partial], line.marker, ms=4.5, mfc="white", **pen)


def _off_scale(axes: Axes, line: Line, x: Floats, mean: Floats, span: scales.Range) -> None:
    """An arrowhead on the frame for each point beyond it, and the value of the furthest."""
    for beyond, edge, head in (span.low - mean, 0, "v"), (mean - span.high, 1, "^"):
        outside = (beyond > 0) & ~np.isnan(x)
        if not outside.any():
            continue
        frame = axes.get_xaxis_transform()
        y = np.full(outside.sum(), edge)
        axes.plot(x[outside], y, head, ms=5, color=line.colour, transform=frame, clip_on=False)
        furthest = np.where(outside, beyond, 0).argmax()
        stacked = sum(text.xy == (x[furthest], edge) for text in axes.texts)  # type: ignore[attr-defined]
        axes.annotate(
            words.number(mean[furthest]),
            (x[furthest], edge),
            (0, (9 + 9 * stacked) * (1 - 2 * edge)),
            xycoords=frame,
            textcoords="offset points",
            color=line.colour,
            fontsize=style.SMALL - 0.5,
            ha="center",
            va="center",
            bbox={"facecolor": "white", "edgecolor": "none", "pad": 0.8},
        )
