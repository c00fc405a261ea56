"""A grid's greedy policy and path, over one run's values and its visits."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.patheffects import withStroke
from matplotlib.ticker import MaxNLocator

from fastcliff.analysis import environments, missing
from fastcliff.analysis.figures import scales, style, words
from fastcliff.analysis.figures.canvas import Canvas
from fastcliff.analysis.figures.request import Request
from fastcliff.analysis.route import Route
from fastcliff.analysis.run_data import PROBABILITIES, VALUES, RunData
from fastcliff.analysis.run_text import route_of
from fastcliff.envs.drawing import arrow_key
from fastcliff.envs.gridmap import OPEN, GridMap
from fastcliff.errors import InputError

MOST_ARROWS = 2_500
_ARROWS = "Arrows: greedy actions."
_PATH = "Line: the likeliest greedy path; a ring marks a loop."
_IN_CELLS: dict[str, Any] = {"angles": "xy", "scale_units": "xy", "units": "xy", "scale": 1}
_ARROW: dict[str, Any] = {"pivot": "middle", "width": 0.05, "headwidth": 4.5, "headlength": 4.5}
_TERRAIN = {"#": "#333333", "C": "#8a8a8a", "H": "#8a8a8a", "G": "#ffffff"}


def check(request: Request) -> bool:
    if "tables" not in request.selection.source.manifest.keep:
        raise InputError("the sweep did not keep the tables table; run it with --keep runs,tables")
    if not request.kind and len(request.selection.problems) > 1:
        return False
    if not any(_has_map(request.on(rows)) for rows in request.selection.problems):
        name = environments.name(request.selection.setting(0))
        raise InputError(f"{name} is not a grid, so it has no map; show describes a run")
    return True


def _has_map(request: Request) -> bool:
    selection = request.selection
    mdp = environments.find(selection.source, selection.setting(0), selection.grid.seeds[0][0])
    return bool(mdp and mdp.map)


def draw(request: Request, canvas: Canvas) -> float:
    """The first seed of each method's best setting."""
    selection = request.selection
    rows = [int(rows[request.ranks[rows].argmin()]) for rows in selection.groups(["method"])]
    runs = [RunData.first(selection.take([row])) for row in rows]
    height = _draw_runs(request, canvas, runs, rows)
    chosen = f"Each method's best setting by {request.metric.name}." * (len(selection) > len(rows))
    arrows = " ".join([_ARROWS, *map(style.plain, arrow_key(runs[0].mdp))])
    keys = [arrows * ("policy" not in runs[0].settings), _PATH * any(map(route_of, runs))]
    canvas.caption([*request.scope(seeds=False), chosen, *keys])
    return height


def _draw_runs(request: Request, canvas: Canvas, runs: Sequence[RunData], rows: list[int]) -> float:
    """Two panels for each run. All runs share their colour scales."""
    layout, names = runs[0].mdp.map, request.words
    assert layout is not None
    panels = canvas.panels(2 * len(runs), 2, share=False)
    values, visits = zip(*(_fields(run, layout) for run in runs), strict=True)
    known = np.ma.concatenate(values).compressed()
    value_scale = Normalize(*((known.min(), known.max()) if known.size else (0, 1)))
    counts = np.ma.concatenate(visits).compressed()
    visit_range = scales.Range(counts.min(), max(5 * counts.min(), counts.max()), log=True)
    for place, (run, row) in enumerate(zip(runs, rows, strict=True)):
        left, right = panels[2 * place : 2 * place + 2]
        images = (
            _map(left, layout, values[place], "viridis", value_scale),
            _map(right, layout, visits[place], "Purples", visit_range.colours),
        )
        name = names.line(row, names.setting(row, request.selection.varying))
        canvas.heading(left, f"{name}, seed {run.settings['seed']}")
        canvas.heading(right, _outcome(run))
        if not run.metrics["diverged"] and "policy" not in run.settings:
            _arrows(left, layout, run.policy, values[place], images[0])
        if route := route_of(run):
            _route(right, layout, route, names.look(row)[0])
    tall = 0.3 + min(3.0, 0.95 * canvas.panel_width * layout.rows / layout.columns)
    height = tall * len(panels) / canvas.columns
    own = any({VALUES, PROBABILITIES} & run.tables.keys() for run in runs)
    for side, label in enumerate(
        ["State value" if own else "Value of the greedy action", "Visits"]
    ):
        under = panels[side::2] if canvas.columns == 2 else panels[side - 2]
        bar = canvas.figure.colorbar(
            images[side], ax=under, location="bottom", aspect=35, pad=0.08 / height
        )
        style.colour_bar(bar, label)
        bar.ax.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], prune="both"))
    visit_range.log_ticks(bar.ax.xaxis)
    return height + 1.2 / canvas.columns


def _fields(run: RunData, layout: GridMap) -> tuple[Any, Any]:
    """Each cell's value and visits, masked where the agent never acted."""
    visits = run.visits.sum(axis=1).reshape(layout.shape)
    values = run.values.reshape(layout.shape)
    hidden = (visits == 0) | run.metrics["diverged"]
    return np.ma.array(values, mask=hidden), np.ma.array(visits, mask=visits == 0)


def _outcome(run: RunData) -> str:
    if run.metrics["diverged"]:
        return "Diverged"
    if "policy" in run.settings or "greedy_return" not in run.metrics:
        return "Visits"
    if run.mdp.continuing:
        value = run.metrics.get("greedy_value")
        return "Visits" if value is None else f"Greedy value {words.number(value)}"
    worth, loops = run.metrics["greedy_return"], bool(run.metrics.get("greedy_loops"))
    if worth is None:
        cause = missing.of_run("greedy_return", run.metrics)
        return "The greedy policy loops" if cause == missing.LOOPED else cause.capitalize()
    return f"Greedy return {words.number(worth)}" + "; it can loop" * loops


def _symbols(layout: GridMap) -> Any:
    return np.array([list(row) for row in layout.cells])


def _map(axes: Axes, layout: GridMap, field: Any, palette: str, scale: Normalize) -> Any:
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


def _arrows(axes: Axes, layout: GridMap, policy: Any, values: Any, image: Any) -> None:
    if policy.size > MOST_ARROWS:
        return
    y, x = np.nonzero(np.isin(_symbols(layout), list(OPEN)))
    moves = np.array(layout.moves, float)[policy.reshape(layout.shape)[y, x]]
    down, right = (0.55 * moves / np.maximum(np.hypot(*moves.T), 1)[:, None]).T
    dark = np.ma.filled(image.norm(values[y, x]) < 0.55, False)
    axes.quiver(x, y, right, down, color=np.where(dark, "white", "black"), **_IN_CELLS, **_ARROW)


def _route(axes: Axes, layout: GridMap, route: Route, colour: str) -> None:
    y, x = np.divmod(route.states, layout.columns)
    halo = [withStroke(linewidth=3.2, foreground="white")]
    axes.plot(x, y, color=colour, linewidth=1.8, path_effects=halo, scalex=False, scaley=False)
    look: dict[str, Any] = {"ms": 9, "mfc": "none", "mew": 1.6} if route.loop else {"ms": 4}
    axes.plot(
        x[-1], y[-1], "o", color=colour, path_effects=halo, scalex=False, scaley=False, **look
    )
