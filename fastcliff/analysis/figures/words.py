"""Names, legends and captions, as a paper sets them."""

import textwrap
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from matplotlib.artist import Artist
from matplotlib.figure import FigureBase

from fastcliff.analysis.figures.style import GREY, SMALL, TEXT, plain
from fastcliff.analysis.selection import Selection
from fastcliff.analysis.selectors import remarkable, spell

_METHODS = {
    "q-learning": "Q-learning",
    "sarsa": "SARSA",
    "expected-sarsa": "Expected SARSA",
    "double-q": "Double Q-learning",
    "n-step-sarsa": "n-step SARSA",
    "sarsa-lambda": "SARSA(λ)",
    "q-lambda": "Q(λ)",
    "dyna-q": "Dyna-Q",
    "mc": "Monte Carlo",
    "mc-alpha": "Constant-α Monte Carlo",
}
_AXES = {
    "alpha": ("α", "Step size α"),
    "epsilon": ("ε", "Exploration rate ε"),
    "gamma": ("γ", "Discount γ"),
    "trace_decay": ("λ", "Trace decay λ"),
    "n_step": ("n", "Steps n"),
    "initial_value": ("Q₀", "Initial value Q₀"),
    "epsilon_schedule": ("ε", "Schedule of ε"),
    "alpha_schedule": ("α", "Schedule of α"),
    "ucb_weight": ("c", "UCB weight c"),
}


def method_name(method: str) -> str:
    return plain(_METHODS.get(method, method))


def axis_name(column: str) -> str:
    return _AXES[column][1] if column in _AXES else column.replace("_", " ").capitalize()


def number(value: float) -> str:
    """Three significant digits or the nearest whole number, with a true minus sign."""
    text = f"{value:,.0f}" if 100 <= abs(value) < 1e7 else f"{value + 0.0:.3g}"
    return text.replace("-", "−")


def value_name(value: Any) -> str:
    return plain(value) if isinstance(value, str) else spell(value).replace("-", "−")


def variant(selection: Selection, row: int, columns: Sequence[str]) -> str:
    """A setting's values of `columns`, such as "α = 0.5, ε linear"."""
    parts = []
    for column in columns:
        (value,) = selection.values(column, [row])
        symbol = _AXES.get(column, [column.replace("_", " ")])[0]
        if isinstance(value, str):
            parts.append(f"{symbol} " * (column in _AXES) + plain(value))
        elif value is not None:
            parts.append(f"{symbol} = {value_name(value)}")
    return ", ".join(parts)


def fixed(selection: Selection) -> str:
    """The values that all the selected settings share, wherever they use the axis."""
    parts = []
    for column, codes in selection.codes.items():
        row = int(codes.argmax())
        (value,) = selection.values(column, [row])
        if column not in ("method", *selection.varying) and remarkable(column, value):
            parts.append(variant(selection, row, [column]))
    return ", ".join(parts)


def setting(selection: Selection, row: int, columns: Sequence[str]) -> str:
    """The method, and then the `variant`."""
    (method,) = selection.values("method", [row])
    return ", ".join(filter(None, [method_name(method), variant(selection, row, columns)]))


def heading(axes: Any, text: str, width: int = 34) -> None:
    axes.set_title(textwrap.fill(text, width), fontsize=TEXT - 0.5, pad=4)


def legend(figure: FigureBase, entries: Mapping[str, Artist]) -> None:
    """One legend above the panels, where it hides no data."""
    if entries:
        across = max(1, int(_characters(figure) // (max(map(len, entries)) + 12)))
        columns = -(-len(entries) // -(-len(entries) // across))
        figure.legend(
            list(entries.values()),
            list(entries),
            loc="outside upper center",
            ncols=columns,
            frameon=False,
            fontsize=SMALL + 0.5,
        )


def caption(figure: FigureBase, sentences: Iterable[str]) -> None:
    """Small print under the panels, so that the figure says what it shows wherever it goes."""
    text = textwrap.fill(plain(" ".join(filter(None, sentences))), _characters(figure))
    figure.supxlabel(text, x=0.01, ha="left", fontsize=SMALL - 0.5, color=GREY)


def _characters(figure: FigureBase) -> int:
    """How much small print fits across `figure`."""
    return max(30, int(18.5 * figure.bbox.width / figure.dpi))  # type: ignore[attr-defined]
