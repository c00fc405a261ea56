"""The kinds of figure: which suit a sweep, and how they are drawn and written."""

from pathlib import Path
from typing import Any

from matplotlib.figure import Figure, FigureBase

from fastcliff.analysis.figures import distribution, heatmap, learning, policy, sensitivity, style
from fastcliff.analysis.figures.request import Request
from fastcliff.analysis.metrics import DEFAULT
from fastcliff.errors import InputError
from fastcliff.spec import values

KINDS = {
    "curves": learning,
    "sensitivity": sensitivity,
    "heatmap": heatmap,
    "distribution": distribution,
    "policy": policy,
}
"""Each has `obstacle(request)`, a reason or None, and `draw(request, figure)`, giving a height."""


def kinds(request: Request, asked: Any) -> list[str]:
    """The kinds asked for, checked; otherwise all that suit."""
    if asked is None:
        if suiting := [name for name, kind in KINDS.items() if kind.obstacle(request) is None]:
            return suiting
        raise InputError("nothing to plot: no axis or seed varies, and no curves were kept")
    names = list(dict.fromkeys(map(values.one_of("figure", KINDS), values.items(asked))))
    for name in names:
        if reason := KINDS[name].obstacle(request):
            raise InputError(f"cannot plot {name}: {reason}")
    return names


def draw(request: Request, asked: Any = None, into: FigureBase | None = None) -> Figure:
    """One figure; several kinds are stacked in it."""
    names = kinds(request, asked)
    figure = page = style.new_figure() if into is None else into
    if request.title:  # On a page of its own, since a legend would take the same margin.
        figure.suptitle(style.plain(request.title), fontsize=style.TEXT + 1.5)
        page = figure.add_subfigure(figure.add_gridspec()[0])
    if len(names) == 1:
        heights = [KINDS[names[0]].draw(request, page)]
    else:
        grid = page.add_gridspec(len(names), hspace=0.1 / len(names))
        parts = [page.add_subfigure(grid[place]) for place in range(len(names))]
        heights = [KINDS[name].draw(request, part) for name, part in zip(names, parts, strict=True)]
        grid.set_height_ratios(heights)
    root: Any = figure.figure
    if into is None:
        root.set_figheight(sum(heights) + 0.3 * bool(request.title))
    return root


def write(request: Request, asked: Any, out: Path, image: str | None = None) -> list[Path]:
    """Save one file if `out` has a suffix; otherwise a file for each kind, in the folder `out`."""
    image = image and style.image_format(image)
    if out.suffix[1:].isalpha() and not out.is_dir():
        if style.image_format(out.suffix) != (image or style.image_format(out.suffix)):
            raise InputError(f"--format {image} disagrees with the name {out}")
        return [style.save(draw(request, asked), out)]
    tail = f"-{request.metric.name}" * (request.metric.name != DEFAULT) + f".{image or 'png'}"
    return [style.save(draw(request, name), out / (name + tail)) for name in kinds(request, asked)]
