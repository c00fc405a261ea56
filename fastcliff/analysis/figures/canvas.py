"""Where one kind of figure is drawn: a figure of its own, or axes that the user supplies."""

import logging
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import FigureBase

from fastcliff.analysis.figures import style
from fastcliff.analysis.figures.options import INSIDE
from fastcliff.analysis.figures.request import Request
from fastcliff.analysis.figures.style import GREY, SMALL, TEXT
from fastcliff.errors import InputError

_LINE = 0.13
"""Inches for a line of small print."""


@dataclass
class Canvas:
    figure: FigureBase
    request: Request
    width: float
    """In inches."""
    supplied: Sequence[Axes] = ()
    margins: float = 0.0
    """The inches of height that the legend and caption have taken."""
    axes: list[Axes] = field(default_factory=list)
    columns: int = 1

    def panels(self, count: int = 1, columns: int = 3, share: bool = True) -> list[Axes]:
        """`count` axes, row by row: `columns` to a row of the usual width, and fewer if narrow."""
        self.columns = min(count, max(1, round(columns * min(1, self.width / style.WIDTH))))
        if (count, self.columns) == (3, 2):  # A quarter of the figure would be empty.
            self.columns = 1
        if not self.supplied:
            self.axes = style.panels(self.figure, count, self.columns, share)
        elif len(self.supplied) == count:
            self.axes, self.columns = list(self.supplied), 1
        else:
            raise InputError(
                f"this figure has {count} panel(s), and ax gives {len(self.supplied)}; pass one "
                "for each, select fewer runs, or use lines='method'"
            )
        return self.axes

    def is_lowest(self, place: int) -> bool:
        return bool(self.supplied) or place + self.columns >= len(self.axes)

    @property
    def panel_width(self) -> float:
        return self.width / self.columns

    @property
    def panel_height(self) -> float:
        """The inches that the rows of a chart's panels need."""
        if len(self.axes) == 1:
            return min(3.3, 0.8 + 0.42 * self.width)
        tallest = 1.5 if self.columns == 1 else 2.1
        return 0.45 + min(tallest, 0.55 + 0.62 * self.panel_width) * -(
            -len(self.axes) // self.columns
        )

    @staticmethod
    def fitted(label: str, inches: float) -> str:
        """An axis's label, in lines no longer than the axis."""
        return textwrap.fill(label, max(16, int(14 * inches)))

    def heading(self, axes: Axes, text: str) -> None:
        if text:
            axes.set_title(textwrap.fill(text, int(13 * self.panel_width)), size=TEXT - 0.5, pad=4)

    def legend(self, entries: Mapping[str, Artist]) -> None:
        """One legend for all panels; by default above them, where it hides no data."""
        place = self.request.legend or ("best" if len(self.supplied) == 1 else "top")
        if not entries or place == "none":
            return
        handles, labels = list(entries.values()), list(entries)
        look: dict[str, Any] = {
            "frameon": False,
            "fontsize": SMALL + 0.5 * (self.width > 4),
            "columnspacing": 1.4,
        }
        across = max(1, int(17 * self.width // (max(map(len, entries)) + 8)))
        fits = sum(len(label) + 8 for label in labels) <= 17 * self.width
        rows = 1 if fits else -(-len(entries) // across)
        columns = -(-len(entries) // rows) if place == "top" else 1
        if place in INSIDE:
            backed = {"frameon": True, "edgecolor": "none", "framealpha": 0.85}
            look.update(backed, loc=place)
            self.axes[0].legend(handles, labels, **look)
        elif self.supplied:
            beside: dict[str, Any] = {"loc": "center left", "bbox_to_anchor": (1, 0.5)}
            above: dict[str, Any] = {
                "loc": "lower center",
                "bbox_to_anchor": (0.5, 1),
                "ncols": columns,
                "borderaxespad": 2.0 if self.axes[0].get_title() else 0.5,
            }
            host, where = (self.axes[0], above) if place == "top" else (self.axes[-1], beside)
            host.legend(handles, labels, **look | where)
        else:
            look["loc"] = "outside upper center" if place == "top" else "outside right upper"
            self.figure.legend(handles, labels, ncols=columns, **look)
            self.margins += (place == "top") * (0.1 + 1.3 * _LINE * rows)

    def caption(self, sentences: Iterable[str]) -> None:
        """Small print under the panels, so that the figure says what it shows wherever it goes.

        A user's own axes get none, unless it is asked for. Without the usual caption, what it would
        say of the choice of settings or panels is logged.
        """
        wanted = not self.supplied if self.request.caption is None else self.request.caption
        sentences = list(filter(None, sentences))
        if not wanted or isinstance(wanted, str):
            for sentence in sentences:
                if "Shown" in sentence:
                    logging.getLogger("fastcliff").warning(sentence)
        if not wanted:
            return
        whole = style.plain(wanted) if isinstance(wanted, str) else " ".join(sentences)
        lines = textwrap.wrap(whole, max(30, int(17.5 * self.width)))
        self.figure.supxlabel("\n".join(lines), x=0.01, ha="left", fontsize=SMALL - 0.5, color=GREY)
        self.margins += 0.05 + _LINE * len(lines)
