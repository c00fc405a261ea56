"""What to draw, and the numbers that several figures share."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from fastcliff.analysis import metrics, missing, report, selectors
from fastcliff.analysis.curves import CLOCKS
from fastcliff.analysis.figures.options import parse_plot, with_stored
from fastcliff.analysis.figures.words import Wording
from fastcliff.analysis.metrics import Metric
from fastcliff.analysis.overall import Candidates
from fastcliff.analysis.reference import References, Scale
from fastcliff.analysis.scores import scores
from fastcliff.analysis.selection import Indices, Selection
from fastcliff.analysis.selectors import Selector
from fastcliff.errors import InputError
from fastcliff.spec.values import slug
from fastcliff.stats import ranking
from fastcliff.stats.moments import Floats, Moments, of_rows
from fastcliff.stats.scores import Scores

Limits = tuple[float, float]


@dataclass(frozen=True)
class Request:
    """The fields are those of `options.OPTIONS`, with columns and one metric in place of names."""

    selection: Selection
    metric: Metric
    kind: tuple[str, ...] = ()
    x: tuple[str, ...] = ()
    y: str | None = None
    lines: tuple[str, ...] = ()
    panels: tuple[str, ...] = ()
    smooth: int | None = None
    band: str = "interval"
    baseline: Selector = None
    cumulative: bool = False
    normalise: bool = False
    xscale: str | None = None
    yscale: str | None = None
    xlim: Limits | None = None
    ylim: Limits | None = None
    xlabel: str | None = None
    ylabel: str | None = None
    title: str | None = None
    names: Mapping[str, str] = field(default_factory=dict)
    legend: str | None = None
    caption: bool | str | None = None
    width: float | None = None
    height: float | None = None

    @classmethod
    def all_of(cls, selection: Selection, narrowed: bool, **raw: Any) -> list["Request"]:
        """One for each figure and metric that `raw` and the sweep's file ask for.

        The file's `where` gives way if the user has `narrowed` the selection.
        """
        given, found = parse_plot(raw), []
        Wording(selection, given.get("names", {}), strict=True)
        stored = [parse_plot(figure) for figure in selection.source.manifest.plot]
        for options in with_stored(given, stored):
            where, wanted = options.pop("where", None), options.pop("metric", [None])
            own = selection if narrowed else selection.where(where)
            found += [cls(own, metrics.named(own.source, m), **options)._checked() for m in wanted]
            if wanted == [None] and "kind" not in options:
                found += found[-1]._other_curves()
        return found

    def _other_curves(self) -> list["Request"]:
        """What a sweep took the trouble to measure at checkpoints is worth a figure unasked."""
        source, usual = self.selection.source, (self.metric.name, "reward_rate")
        if self.ylim or self.ylabel or self.cumulative or self.normalise:  # They suit one metric.
            return []
        names = (name for name in metrics.at_checkpoints(source) if name not in usual)
        return [replace(self, metric=metrics.named(source, n), kind=("curves",)) for n in names]

    def _checked(self) -> "Request":
        def column(name: str) -> str:
            if (clock := slug(name).removesuffix("s")) in CLOCKS:
                return clock
            return selectors.column_named(self.selection.grid, name)

        x, y = tuple(map(column, self.x)), self.y and column(self.y)
        lines, panels = tuple(map(column, self.lines)), tuple(map(column, self.panels))
        for axis in (*x, y):
            if axis not in (None, *CLOCKS, *self.selection.varying):
                choices = ", ".join(self.selection.varying) or "no axis but the method"
                raise InputError(f"cannot plot against {axis}; the selected runs vary in {choices}")
        for axis in (*lines, *panels):
            if axis not in self.selection.codes or axis in x:
                raise InputError(f"lines and panels take axes besides x and the seed, not {axis}")
        if self.xscale == "log" and self.xlim and self.xlim[0] <= 0:
            raise InputError("a logarithmic xscale needs an xlim above 0")
        if self.yscale == "log" and self.ylim and self.ylim[0] * self.ylim[1] <= 0:
            raise InputError("a logarithmic yscale needs a ylim on one side of 0")
        return replace(self, x=x, y=y, lines=lines, panels=panels)

    def on(self, rows: Indices) -> "Request":
        """The same for some of the rows."""
        return replace(self, selection=self.selection.take(rows))

    @cached_property
    def words(self) -> Wording:
        return Wording(self.selection, self.names)

    @cached_property
    def scores(self) -> Scores:
        found = scores(self.selection, self.metric)
        if not self.normalise:
            return found
        return Scores(self.scale(self.selection).normalise(found.values), found.failed)

    def scale(self, selection: Selection, metric: Metric | None = None) -> Scale:
        found = References(selection).scale(metric or self.metric)
        if np.isnan(found.optimum).all():
            raise InputError(f"{self.metric.name} has no known optimum here to normalise by")
        return found

    @cached_property
    def moments(self) -> Moments:
        return of_rows(self.scores.values)

    @cached_property
    def interval(self) -> tuple[Floats, Floats]:
        return self.moments.interval(self.metric.share)

    @cached_property
    def ranks(self) -> Indices:
        """Each row's place from the best of its method on its problem, as `best` ranks them."""
        ranks = np.zeros(len(self.selection), np.int64)
        for rows in self.selection.groups([*self.selection.problem_columns, "method"]):
            ranks[rows] = np.argsort(ranking.order(self.scores.take(rows)))
        return ranks

    @cached_property
    def candidates(self) -> Candidates:
        return Candidates.of(self.selection, self.metric)

    @cached_property
    def _references(self) -> References:
        return References(self.selection)

    def references(self, rows: Indices, metric: Metric | None = None) -> list[float | None]:
        """The best that the metric can be for `rows`, the best while they explore, and the true
        value of what they predict."""
        if self.normalise:
            return [1.0, None, None]
        solved, metric = self._references, metric or self.metric
        if solved.predicts(rows, metric):
            return [None, None, solved.true_value(rows)]
        return [solved.optimum(rows, metric), solved.exploring(rows, metric), None]

    def label(self, usual: str | None = None) -> str:
        """What the metric's axis says."""
        return self.words.given(self.ylabel) or (
            self.words.given(usual or self.metric.label) + ", normalised" * self.normalise
        )

    def axes(self) -> list[str]:
        """The varying axes in the order to plot them: as asked, then those that most methods sweep,
        and among those numbers, longest first."""
        selection, taken = self.selection, (*self.lines, *self.panels)
        methods = [selection.take(rows).tunable for rows in selection.groups(["method"])]
        return sorted(
            (column for column in selection.varying if column not in taken),
            key=lambda c: (
                c not in self.x,
                -sum(c in swept for swept in methods),
                selection.grid.kinds[c] == "string",
                c not in selection.problem_columns,
                -np.unique(selection.codes[c]).size,
            ),
        )

    def scope(self, seeds: bool = True) -> list[str]:
        """What a caption says of the environment, the budget, the seeds and the fixed axes."""
        manifest, count = self.selection.source.manifest, self.selection.seed_count
        unit = "episode" if manifest.settings["episodes"] else "step"
        budget = report.counted(manifest.settings[f"{unit}s"], unit)
        text = f"{self.words.subject()}, {budget}" + f", {report.counted(count, 'seed')}" * seeds
        fixed = self.words.fixed()
        return [f"{text}{'; ' * bool(fixed)}{fixed}.", *report.unfinished(self.selection.source)]

    def failures(self, marked: str) -> list[str]:
        """What a caption says of runs that have no value."""
        blind = report.blind_spots(self.selection, self.metric)
        if not self.scores.failed.any():
            return blind
        why = missing.spell(missing.among(self.selection, self.metric, self.scores))
        return [f"{marked}: some runs are left out ({why}).", *blind]
