"""The kinds of figure: which suit a sweep, and how they are drawn and written."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, FigureBase

from fastcliff.analysis import metrics
from fastcliff.analysis.figures import (
    across,
    distribution,
    heatmap,
    learning,
    page,
    policy,
    sensitivity,
    style,
)
from fastcliff.analysis.figures.arrange import MOST_PROBLEMS
from fastcliff.analysis.figures.canvas import Canvas
from fastcliff.analysis.figures.request import Request
from fastcliff.analysis.selection import Selection
from fastcliff.errors import InputError


class Kind(NamedTuple):
    check: Callable[[Request], bool]
    """Raises `InputError` if it cannot be drawn; otherwise, whether it is worth drawing unasked."""
    draw: Callable[[Request, Canvas], float]
    """Gives the inches of height that its panels need."""
    one_problem: bool = False
    """Whether it is drawn again for each problem."""


KINDS = {
    "curves": Kind(learning.check, learning.draw),
    "sensitivity": Kind(sensitivity.check, sensitivity.draw),
    "heatmap": Kind(heatmap.check, heatmap.draw, one_problem=True),
    "distribution": Kind(distribution.check, distribution.draw, one_problem=True),
    "policy": Kind(policy.check, policy.draw, one_problem=True),
    "overall": Kind(across.check, across.draw_aggregates),
    "profile": Kind(across.check, across.draw_profile),
}
_ONLY_CURVES = "baseline", "cumulative"


def by_kind(requests: Sequence[Request]) -> list[tuple[str, Request]]:
    """Each request with each kind that it asks for, checked; or with each kind that suits it."""
    return [(name, request) for request in requests for name in _kinds(request)]


def _kinds(request: Request) -> list[str]:
    only_curves = [option for option in _ONLY_CURVES if getattr(request, option)]
    names = request.kind or (["curves"] if only_curves else [])
    for name in names:
        try:
            if only_curves and name != "curves":
                raise InputError(f"{only_curves[0]} is an option of curves alone")
            KINDS[name].check(request)
        except InputError as error:
            raise InputError(f"cannot plot {name}: {error}") from None
    if names:
        return list(names)
    possible, several = {}, len(request.selection.problems) > 1
    for name, kind in KINDS.items():
        try:
            possible[name] = kind.check(request) and not (several and kind.one_problem)
        except InputError:
            continue
    if found := [name for name in possible if possible[name]]:
        return found
    if "distribution" in possible:
        return ["distribution"]
    raise InputError("nothing to plot: no axis or seed varies, and no curves were kept")


def _parts(name: str, request: Request) -> list[tuple[str, Request]]:
    selection = request.selection
    within = heatmap.axes_of(request) if name == "heatmap" else ()
    apart = [column for column in selection.problem_columns if column not in within]
    if not KINDS[name].one_problem or not apart:
        return [(name, request)]
    if len(problems := selection.groups(apart)) > MOST_PROBLEMS:
        raise InputError(f"{name} takes up to {MOST_PROBLEMS} problems; choose some with --where")
    parts, refusal = [], None
    for part in map(request.on, problems):
        try:
            KINDS[name].check(part)
            parts.append((name, replace(part, title=_title(part))))
        except InputError as error:  # Such as a problem with no map, beside some that have one.
            refusal = error
    if not parts:
        raise InputError(f"cannot plot {name}: {refusal}")
    return parts


def _title(request: Request) -> str:
    return request.words.problem(0, request.selection.problem_columns).replace(r"\$", "$")


def plot(
    selection: Selection, narrowed: bool, into: FigureBase | None, ax: Any, **options: Any
) -> Figure:
    """The figure for Python's `plot` methods; see `Request.all_of`."""
    supplied = [] if ax is None else list(np.ravel(np.array(ax, object)))
    if not all(isinstance(axes, Axes) for axes in supplied) or not isinstance(
        into, FigureBase | None
    ):
        raise InputError("ax takes Matplotlib axes, and into a figure or subfigure")
    return draw(by_kind(Request.all_of(selection, narrowed, **options)), into, supplied, shown=True)


def draw(
    figures: Sequence[tuple[str, Request]],
    into: FigureBase | None = None,
    ax: Sequence[Axes] = (),
    shown: bool = False,
) -> Figure:
    """One figure, in which several are stacked. If it may be `shown`, pyplot learns of it."""
    first = figures[0][1]
    if ax:
        return _draw_in_axes(figures, ax)
    parts = [part for figure in figures for part in _parts(*figure)]
    titles = {request.title for _, request in figures}
    if common := first.title if len(titles) == 1 else None:
        parts = [(name, replace(r, title=None) if r.title == common else r) for name, r in parts]
    root = page.new_page(first.width or style.WIDTH, shown) if into is None else into
    width = root.bbox.width / root.dpi  # type: ignore[attr-defined]
    try:
        sheet, heights = _titled(root, common), []
        grid = sheet.add_gridspec(len(parts), hspace=0.1 / len(parts))
        for place, (name, request) in enumerate(parts):
            part = sheet.add_subfigure(grid[place]) if len(parts) > 1 else sheet
            canvas = Canvas(_titled(part, request.title), request, width)
            height = KINDS[name].draw(request, canvas) + canvas.margins + 0.3 * bool(request.title)
            heights.append(request.height or height)
        grid.set_height_ratios(heights)
    except BaseException:
        page.forget(root if into is None else None)
        raise
    figure: Any = root.figure
    if into is None:
        figure.set_figheight(sum(heights) + 0.3 * bool(common and not first.height))
    return page.finish(figure)


def _titled(figure: FigureBase, title: str | None) -> FigureBase:
    """Under a title the rest is a subfigure, since a legend would take the same margin."""
    if not title:
        return figure
    figure.suptitle(style.plain(title), fontsize=style.TEXT + 1.5)
    return figure.add_subfigure(figure.add_gridspec()[0])


def _draw_in_axes(figures: Sequence[tuple[str, Request]], ax: Sequence[Axes]) -> Figure:
    """The first figure that suits, unless several were named."""
    name, request = figures[0]
    if len(_parts(name, request)) > 1 or (request.kind and len(figures) > 1):
        raise InputError("ax takes one kind, metric and problem at a time; name one of each")
    figure: Any = ax[0].figure
    canvas = Canvas(figure, request, ax[0].bbox.width / figure.dpi + 0.6, ax)
    KINDS[name].draw(request, canvas)
    if request.title:
        ax[0].set_title(style.plain(request.title))
    return page.finish(figure.figure)


def write(requests: Sequence[Request], out: Path, image: str | None = None) -> list[Path]:
    """Save one file if `out` has a suffix; otherwise one for each figure, in the folder `out`."""
    image, figures = image and style.image_format(image), by_kind(requests)
    if out.suffix[1:].isalpha() and not out.is_dir():
        if style.image_format(out.suffix) != (image or style.image_format(out.suffix)):
            raise InputError(f"--format {image} disagrees with the name {out}")
        return [style.save(draw(figures), out)]
    stems, paths = [], []
    for name, request in figures:
        usual = request.metric == metrics.default(request.selection.source)
        metric = request.metric.name if request.metric.name.isidentifier() else "metric"
        stems.append(name + f"-{metric}" * (not usual))
        again = f"-{stems.count(stems[-1])}" * (stems.count(stems[-1]) > 1)
        paths.append(
            style.save(draw([(name, request)]), out / f"{stems[-1]}{again}.{image or 'png'}")
        )
    return paths
