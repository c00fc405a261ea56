"""What to draw, and the numbers that several figures share."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fastcliff.analysis import absence, metrics, report, selectors
from fastcliff.analysis.figures import words
from fastcliff.analysis.figures.optima import Optima
from fastcliff.analysis.metrics import Metric
from fastcliff.analysis.run import environment
from fastcliff.analysis.selection import Indices, Selection
from fastcliff.envs.mdp import MDP
from fastcliff.errors import InputError
from fastcliff.spec import values
from fastcliff.spec.options import Option, parse
from fastcliff.stats import ranking
from fastcliff.stats.moments import Moments, of_rows
from fastcliff.stats.scores import Scores

CLOCKS = "episode", "step"


def _read_x(raw: Any) -> str:
    clock = values.slug(raw).removesuffix("s")
    return clock if clock in CLOCKS else selectors.axis_named(raw).column


def _read_range(raw: Any) -> tuple[float, float]:
    ends = sorted(map(values.Number(), values.items(raw)))
    if len(ends) != 2 or ends[0] == ends[1]:
        raise InputError("give two different numbers, such as -100,0")
    return ends[0], ends[1]


OPTIONS = {
    option.name: option
    for option in (
        Option("metric", "The column of `runs` to draw.", metrics.named),
        Option("x", "An axis of the sweep; for curves, episode or step.", _read_x),
        Option("y", "A heat map's second axis.", lambda raw: selectors.axis_named(raw).column),
        Option("smooth", "Episodes or steps in each point of a curve.", values.Whole(1, 10**15)),
        Option("ylim", "The metric's range, such as -100,0.", _read_range),
        Option("title", "A heading for the figure.", str),
    )
}


@dataclass(frozen=True)
class Request:
    selection: Selection
    metric: Metric = metrics.METRICS[metrics.DEFAULT]
    x: str | None = None
    y: str | None = None
    smooth: int | None = None
    ylim: tuple[float, float] | None = None
    title: str | None = None

    @classmethod
    def of(cls, selection: Selection, **given: Any) -> "Request":
        request = cls(selection, **parse(OPTIONS.values(), given))
        for axis in request.x, request.y:
            if axis not in (None, *CLOCKS, *selection.varying):
                choices = ", ".join(selection.varying) or "no axis but the method"
                raise InputError(f"cannot plot against {axis}; the selected runs vary in {choices}")
        return request

    @cached_property
    def scores(self) -> Scores:
        return self.selection.scores(self.metric)

    @cached_property
    def moments(self) -> Moments:
        return of_rows(self.scores.values)

    @cached_property
    def ranks(self) -> Indices:
        """Each row's place from the best, as `best` ranks them."""
        return np.argsort(ranking.order(self.scores))

    @cached_property
    def mdp(self) -> MDP:
        return environment(self.selection.source)

    @cached_property
    def optima(self) -> Optima:
        return Optima(self.selection)

    @property
    def reference(self) -> float | None:
        """The best that the metric can be, where that is known."""
        if self.metric.name.endswith("_return"):
            return self.optima.overall
        return 0.0 if self.metric.name == "greedy_regret" else None

    def exploring(self, rows: Indices) -> float | None:
        """The best that the metric can be while `rows` explore, where that is known."""
        online = self.metric.name in ("final_return", "mean_return")
        return self.optima.exploring(rows) if online else None

    def axes(self) -> list[str]:
        """The varying axes in the order to plot them: as asked, then numbers, longest first."""
        kinds, codes = self.selection.grid.kinds, self.selection.codes
        return sorted(
            self.selection.varying,
            key=lambda c: (c != self.x, kinds[c] == "string", -np.unique(codes[c]).size),
        )

    def scope(self, seeds: bool = True) -> list[str]:
        """What a caption says of the environment, the budget, the seeds and the fixed axes."""
        manifest, count = self.selection.source.manifest, self.selection.seed_count
        unit = "episode" if manifest.settings["episodes"] else "step"
        budget = report.counted(manifest.settings[f"{unit}s"], unit)
        text = f"{manifest.subject[1]}, {budget}" + f", {report.counted(count, 'seed')}" * seeds
        fixed = words.fixed(self.selection)
        return [f"{text}{'; ' * bool(fixed)}{fixed}.", *report.unfinished(self.selection.source)]

    def failures(self, marked: str) -> list[str]:
        """What a caption says of runs that have no value."""
        if not self.scores.failed.any():
            return []
        why = absence.spell(absence.among(self.selection, self.metric.name))
        return [f"{marked}: some runs are left out ({why})."]
