"""Draws a league's win rates."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from fastcliff.analysis.figures.style import INK, SMALL, new_figure, panels, plain

_MOST_ANNOTATED, _LONGEST_NAME = 25, 60


def heat_map(names: Sequence[str], win_rates: Sequence[Sequence[float | None]]) -> Figure:
    rates, places = np.array(win_rates, float), range(len(names))
    names = [name if len(name) <= _LONGEST_NAME else "…" + name[-_LONGEST_NAME:] for name in names]
    side = min(1.8 + 0.4 * len(names), 16)
    figure = new_figure(side + 1.2 + 0.06 * max(map(len, names)), side)
    (axes,) = panels(figure)
    image = axes.imshow(rates, cmap="RdBu", vmin=0, vmax=1)
    axes.grid(visible=False)
    axes.set_xticks(places, [str(place + 1) for place in places])
    axes.set_yticks(places, [plain(f"{name}  {place}") for place, name in enumerate(names, 1)])
    axes.set_xlabel("Opponent")
    bar = figure.colorbar(image, ax=axes, shrink=0.8)
    bar.set_label("Wins among decisive games", fontsize=SMALL)
    bar.ax.tick_params(labelsize=SMALL)
    for (row, column), rate in np.ndenumerate(rates):
        if len(names) <= _MOST_ANNOTATED and not np.isnan(rate):
            colour = "white" if abs(rate - 0.5) > 0.3 else INK
            axes.text(column, row, f"{rate:.2f}", ha="center", va="center", c=colour, size=SMALL)
    return figure
