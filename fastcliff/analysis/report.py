"""What an analysis finds, in a form that both the command line and pandas take."""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastcliff.analysis import missing
from fastcliff.analysis.joined import Joined
from fastcliff.analysis.metrics import Metric
from fastcliff.analysis.selection import Indices, Selection
from fastcliff.stats.scores import Scores
from fastcliff.store import arrays
from fastcliff.store.source import Source

FEW_SEEDS = 30
_DISCOUNTED = "greedy_value", "value_gap", "start_value", "value_error"
_MONTE_CARLO = "mc-prediction", "mc-alpha-prediction", "mc-off-policy"


@dataclass(frozen=True)
class Report:
    title: str
    columns: dict[str, Any]
    """Lists or arrays, all of one length."""
    brief: list[str]
    """The columns worth a place in a terminal."""
    notes: list[str] = field(default_factory=list)
    """What a reader must know before believing the rows."""
    conclusions: list[str] = field(default_factory=list)
    """Sentences that say what the columns outside `brief` hold."""

    def __len__(self) -> int:
        return len(self.columns[self.brief[0]])

    def take(self, rows: NDArray[np.int64]) -> "Report":
        return replace(
            self, columns={name: _take(cells, rows) for name, cells in self.columns.items()}
        )

    def rows(self, brief: bool = False) -> list[dict[str, Any]]:
        """Rows of plain Python values."""
        names = self.brief if brief else list(self.columns)
        cells = (self.columns[name] for name in names)
        plain = (cell.tolist() if isinstance(cell, np.ndarray) else cell for cell in cells)
        return [dict(zip(names, row, strict=True)) for row in zip(*plain, strict=True)]


def _take(cells: Any, rows: Indices) -> Any:
    return cells[rows] if isinstance(cells, np.ndarray) else [cells[row] for row in rows.tolist()]


def with_axes(selection: Selection, rows: Indices, columns: dict[str, Any]) -> dict[str, Any]:
    """`columns`, after the axes that vary and before those that do not."""
    axes = {column: selection.values(column, rows) for column in selection.codes}
    return {column: axes.pop(column) for column in selection.leading} | columns | axes


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def unfinished(source: Source) -> list[str]:
    if not source.missing:
        return []
    total = source.manifest.grid.size
    if isinstance(source, Joined):
        return [f"The folders lack {source.missing:,} of the {total:,} runs of their joint grid."]
    return [f"The sweep is unfinished: {source.missing:,} of its {total:,} runs are not here yet."]


def few_seeds(n: NDArray[np.int64]) -> list[str]:
    """A warning for intervals over `n` values."""
    if n.max(initial=0) == 1:
        return ["One seed gives no interval; --seeds 0-99 runs 100, enough for one to trust."]
    if ((n > 0) & (n < FEW_SEEDS)).any():
        return [f"With fewer than {FEW_SEEDS} seeds the intervals run narrow; use 100 or more."]
    return []


def left_out(metric: str, causes: Counter[str], runs: int, effect: str) -> list[str]:
    """Says how many runs have no value, why, and what became of them."""
    failed, why = causes.total(), missing.spell(causes)
    if not failed:
        return []
    if failed == runs:
        return [f"No {metric} in any run ({why})."]
    return [f"No {metric} in {failed:,} of {runs:,} runs ({why}): {effect}."]


def failures(selection: Selection, metric: Metric, scores: Scores, effect: str) -> list[str]:
    """The same for the `scores` of `selection`."""
    failed, runs = scores.counts
    causes = missing.among(selection, metric, scores) if failed else Counter()
    return left_out(metric.name, causes, runs, effect)


def blind_spots(selection: Selection, metric: Metric) -> list[str]:
    """What the metric leaves out or makes up."""
    if metric.base == "value_error":
        return _cut_off(selection)
    if metric.table == "checkpoints" and metric.base in ("greedy_return", "greedy_regret"):
        return ["A checkpoint whose policy loops counts as the worst one that does not."]
    if selection.source.manifest.settings["episodes"] or metric.name not in missing.ONLINE:
        return []
    return [
        f"{metric.name} leaves out each run's unfinished last episode, however long; "
        "reward_rate counts every step."
    ]


def _cut_off(selection: Selection) -> list[str]:
    """Monte Carlo learns the return up to the cut, where other methods bootstrap past it."""
    sampling = np.isin(selection.values("method"), _MONTE_CARLO)
    sampling |= np.array(selection.values("method")) == "batch"
    sampling &= [target != "td" for target in selection.values("target")]
    if not sampling.any():
        return []
    pieces = selection.pieces("runs", ["truncated"])
    cut = sum(
        int((sampling[rows] & (arrays.numpy(p["truncated"]) > 0)).sum()) for rows, _, p in pieces
    )
    return [
        f"Episodes were cut off in {counted(cut, 'Monte Carlo run')}. That biases their estimates, "
        "as value_error is against the values with no time limit."
    ] * bool(cut)


def mixed_discounts(selection: Selection, metric: Metric) -> list[str]:
    """A warning for rankings of settings that each measure `metric` with another discount."""
    if metric.base not in _DISCOUNTED:
        return []
    if not selection.varying_within(selection.problem_columns, ["gamma"]):
        return []
    return [
        f"{metric.name} is discounted by each setting's own gamma, so the gamma alone can decide "
        "which is ahead; choose one with --where, or use an undiscounted metric."
    ]
