"""A grid's greedy policy and path, over one run's values and its visits."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.figure import Figure, FigureBase
from matplotlib.patheffects import withStroke
from matplotlib.ticker import MaxNLocator

from fastcliff.analysis import absence
from fastcliff.analysis.figures import scales, style, words
from fastcliff.analysis.figures.request import Request
from fastcliff.analysis.route import Route, follow
from fastcliff.analysis.run import Run
from fastcliff.envs.layout import OPEN, Layout
from fastcliff.errors import InputError

MOST_ARROWS = 2_500
_KEY = "Arrows: greedy actions. Line: the likeliest greedy path; a ring marks a loop."
_IN_CELLS: dict[str, Any] = {"angles": "xy", "scale_units": "xy", "units": "xy", "scale": 1}
_ARROW: dict[str, Any] = {"pivot": "middle", "width": 0.05, "headwidth": 4.5, "headlength": 4.5}
_TERRAIN = {"#": "#333333", "C": "#8a8a8a", "H": "#8a8a8a", "G": "#ffffff"}


def obstacle(request: Request) -> str | None:
    if "tables" not in request.selection.source.manifest.keep:
        return "the sweep did not keep the tables table; run it with --keep runs,tables"
    return None if request.mdp.layout else f"{request.mdp.name} is not a grid"


def draw(request: Request, figure: FigureBase) -> float:
    """The first seed of each method's best setting."""
    selection = request.selection
    methods = selection.groups(["method"])
    rows = [int(rows[request.ranks[rows].argmin()]) for rows in methods]
    runs = [Run.first(selection.take([row])) for row in rows]
    height = _draw_runs(
        figure, runs, [words.setting(selection, r, selection.varying) for r in rows]
    )
    chosen = f"Each method's best setting by {request.metric.name}." * (len(selection) > len(rows))
    words.caption(figure, [*request.scope(seeds=False), chosen, _KEY])
    return height


def policy_figure(run: Run) -> Figure:
    if run.mdp.layout is None:
        raise InputError(
            f"{run.mdp.name} is not a grid, so it has no map; show() describes the run"
        )
    figure = style.new_figure()
    figure.set_figheight(_draw_runs(figure, [run], [words.method_name(run.settings["method"])]))
    words.caption(figure, [f"{run.name}.", _KEY])
    return figure


def _draw_runs(figure: FigureBase, runs: Sequence[Run], names: Sequence[str]) -> float:
    """A row of two panels for each run. All rows share their colour scales."""
    layout = runs[0].mdp.layout
    assert layout is not None
    panels = style.panels(figure, 2 * len(runs), 2, share=False)
    values, visits = zip(*(_fields(run, layout) for run in runs), strict=True)
    known = np.ma.concatenate(values).compressed()
    value_scale = Normalize(*((known.min(), known.max()) if known.size else (0, 1)))
    counts = np.ma.concatenate(visits).compressed()
    visit_range = scales.Range(counts.min(), max(5 * counts.min(), counts.max()), log=True)
    for place, (run, name) in enumerate(zip(runs, names, strict=True)):
        left, right = panels[2 * place : 2 * place + 2]
        images = (
            _map(left, layout, values[place], "viridis", value_scale),
            _map(right, layout, visits[place], "Purples", visit_range.colours),
        )
        words.heading(left, f"{name}, seed {run.settings['seed']}", 48)
        words.heading(right, _outcome(run), 48)
        if not run.metrics["diverged"]:
            _arrows(left, layout, run.policy, values[place], images[0])
            _route(
                right, layout, follow(run.mdp, run.policy), style.look(run.settings["method"])[0]
            )
    height = len(runs) * (0.3 + min(3.0, 3.1 * layout.rows / layout.columns))
    for side, label in enumerate(["Value of the greedy action", "Visits"]):
        bar = figure.colorbar(
            images[side], ax=panels[side::2], location="bottom", aspect=35, pad=0.08 / height
        )
        style.colour_bar(bar, label)
        bar.ax.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], prune="both"))
    visit_range.log_ticks(bar.ax.xaxis)
    return height + 1.0


def _fields(run: Run, layout: Layout) -> tuple[Any, Any]:
    """Each cell's value and visits, masked where the agent never acted."""
    visits = run.visits.sum(axis=1).reshape(layout.shape)
    values = run.q[np.arange(visits.size), run.policy].reshape(layout.shape)
    hidden = (visits == 0) | run.metrics["diverged"]
    return np.ma.array(values, mask=hidden), np.ma.array(visits, mask=visits == 0)


def _outcome(run: Run) -> str:
    if run.metrics["diverged"]:
        return "Diverged"
    worth, loops = run.metrics["greedy_return"], run.metrics["greedy_loops"]
    if worth is None:
        cause = absence.of_run("greedy_return", run.metrics)
        return "The greedy policy loops" if cause == absence.LOOPED else cause.capitalize()
    return f"Greedy return {words.number(worth)}" + "; it can loop" * loops


def _symbols(layout: Layout) -> Any:
    return np.array([list(row) for row in layout.cells])


def _map(axes: Axes, layout: Layout, field: Any, palette: str, scale: Normalize) -> Any:
    symbols = _symbols(layout)
    ground = sum((1 + place) * (symbols == symbol) for place, symbol in enumerate(_TERRAIN))
    terrain = ListedColormap([style.RULE, *_TERRAIN.values()])
    axes.imshow(ground, terrain, vmin=0, vmax=len(_TERRAIN), interpolation="none")
    image = axes.imshow(field, palette, scale, interpolation="none")
    axes.set(xticks=[], yticks=[])
    axes.spines[:].set_visible(True)
    size, tag = min(7.0, 80 / max(layout.shape)), {"fc": "white", "ec": "none", "pad": 0.5}
    for y, x in np.argwhere(np.isin(symbols, ["S", "G"]))[:50]:
        axes.text(x - 0.45, y + 0.47, symbols[y, x], size=size, va="bottom", bbox=tag, zorder=5)
    return image


def _arrows(axes: Axes, layout: Layout, policy: Any, values: Any, image: Any) -> None:
    if policy.size > MOST_ARROWS:
        return
    y, x = np.nonzero(np.isin(_symbols(layout), list(OPEN)))
    moves = np.array(layout.moves, float)[policy.reshape(layout.shape)[y, x]]
    down, right = (0.55 * moves / np.hypot(*moves.T)[:, None]).T
    dark = np.ma.filled(image.norm(values[y, x]) < 0.55, False)
    axes.quiver(x, y, right, down, color=np.where(dark, "white", "black"), **_IN_CELLS, **_ARROW)


def _route(axes: Axes, layout: Layout, route: Route, colour: str) -> None:
    y, x = np.divmod(route.states, layout.columns)
    halo = [withStroke(linewidth=3.2, foreground="white")]
    axes.plot(x, y, color=colour, linewidth=1.8, path_effects=halo, scalex=False, scaley=False)
    look: dict[str, Any] = {"ms": 9, "mfc": "none", "mew": 1.6} if route.loop else {"ms": 4}
    axes.plot(
        x[-1], y[-1], "o", color=colour, path_effects=halo, scalex=False, scaley=False, **look
    )
