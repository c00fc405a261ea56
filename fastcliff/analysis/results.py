"""A sweep's results, in a folder or in memory, and everything that can be asked of them."""

import html
import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fastcliff.analysis import environments, metrics
from fastcliff.analysis.joined import Joined
from fastcliff.analysis.report import Report, counted
from fastcliff.analysis.run import Run
from fastcliff.analysis.selection import Selection
from fastcliff.analysis.selectors import Selector, column_named, listing
from fastcliff.errors import InputError
from fastcliff.spec.raw import Names, PathLike
from fastcliff.store.frames import to_pandas
from fastcliff.store.source import Source, open_folder

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure, FigureBase
    from pandas import DataFrame

    from fastcliff.envs.mdp import MDP

log = logging.getLogger("fastcliff")


Limits = tuple[float, float] | str


def load(path: PathLike | Iterable[PathLike]) -> "Results":
    """Open the folder that a sweep wrote, or several as one. Nothing is read until it is asked for.

    Folders may differ in their environments, methods, values and seeds, but not in their budget.
    """
    paths = [path] if isinstance(path, str) or not isinstance(path, Iterable) else list(path)
    if not paths:
        raise InputError("load needs at least one folder")
    if not all(isinstance(path, str | os.PathLike) for path in paths):
        raise InputError("load takes the paths of folders; for `Results`, give their `path`")
    each = [Results(open_folder(path)) for path in paths]
    return each[0] if len(each) == 1 else Results(Joined([results.source for results in each]))


_BRIEF: dict[str, Any] = {"index": False, "na_rep": "-", "max_rows": 30}


class Results:
    """Methods select runs by `where="method=sarsa,alpha=0.5"`, or by keywords such as `alpha=0.5`.

    A `metric` is a column of `runs`, or `auc_NAME` for its mean over the checkpoints. The default
    is `final_return`; `reward_rate` under a budget of steps; and `value_error` for prediction.

    A caveat, such as runs that have no value, is logged and kept in the frame's `attrs["notes"]`.
    """

    def __init__(self, source: Source) -> None:
        if source.manifest.kind != "sweep":
            raise InputError(
                f"{source.path} holds arena players, not a sweep; see `fastcliff arena --help`"
            )
        self.source = source

    @property
    def path(self) -> Path | None:
        """The folder, or None in memory."""
        return self.source.path

    @cached_property
    def mdp(self) -> "MDP":
        """The environment that the sweep ran on. Where there are several, each run has its own."""
        whole = Selection.of(self.source)
        if len(whole.problems) > 1:
            raise InputError("these results have several environments; use run(...).mdp")
        return environments.require(self.source, whole.setting(0))

    @cached_property
    def runs(self) -> "DataFrame":
        """One row per run, in grid order."""
        return to_pandas(self.source.read("runs"))

    def select(self, where: Selector = None, **axes: Any) -> Selection:
        return Selection.of(self.source).where(where).where(axes or None)

    def run(self, where: Selector = None, **axes: Any) -> Run:
        """One run of the one setting that matches: the lowest seed, unless `seed` is given."""
        selection = self.select(where, **axes)
        return Run.first(selection.take([selection.only(None)]))

    def curves(self, where: Selector = None, **axes: Any) -> "DataFrame":
        """A row per episode or bin of a run: the axes, `episode`, `step`, `return`, `length`."""
        from fastcliff.analysis.tidy import tidy_curves

        return tidy_curves(self.select(where, **axes))

    def checkpoints(self, where: Selector = None, **axes: Any) -> "DataFrame":
        """A row per run and checkpoint: the axes, `episode`, `step`, and a column per metric."""
        from fastcliff.analysis.tidy import tidy_checkpoints

        return tidy_checkpoints(self.select(where, **axes))

    def tables(self, where: Selector = None, **axes: Any) -> "DataFrame":
        """A row per legal cell of each run: the axes, `state`, `action`, `q` and `visits`."""
        from fastcliff.analysis.tidy import tidy_tables

        return tidy_tables(self.select(where, **axes))

    def summary(
        self, metric: str | None = None, *, where: Selector = None, **axes: Any
    ) -> "DataFrame":
        """A row per setting: the mean with its 95% interval, percentiles, and runs gone wrong."""
        from fastcliff.analysis.summary import summary

        found = summary(self.select(where, **axes), metrics.named(self.source, metric))
        return _frame(found, last=["mean", "ci_low", "ci_high"])

    def compare(
        self,
        a: Selector = None,
        b: Selector = None,
        *,
        metric: str | None = None,
        overall: bool = False,
        where: Selector = None,
        **axes: Any,
    ) -> "DataFrame":
        """A minus B, paired by seed. With no B, A against all others; with neither, all pairs.

        If A or B is a method with several settings, half the seeds choose its best, and the other
        half are compared.

        Each problem has its own rows. With `overall`, normalised scores are averaged over them.
        """
        from fastcliff.analysis.compare import compare
        from fastcliff.analysis.overall import compare_overall

        selection, chosen = self.select(where, **axes), metrics.named(self.source, metric)
        return _frame((compare_overall if overall else compare)(selection, a, b, chosen))

    def best(
        self,
        metric: str | None = None,
        *,
        contenders: bool = False,
        overall: bool = False,
        where: Selector = None,
        **axes: Any,
    ) -> "DataFrame":
        """Each method's best setting; with `contenders`, every setting and its chance of that.

        Each problem has its own rows. With `overall`, one setting serves for all of them, and is
        scored by the interquartile mean of normalised scores.
        """
        from fastcliff.analysis.best import best
        from fastcliff.analysis.overall import best_overall

        selection, chosen = self.select(where, **axes), metrics.named(self.source, metric)
        found = (best_overall if overall else best)(selection, chosen, contenders)
        if contenders:
            return _frame(found, last=["iqm" if overall else "mean", "chance_best", "held_out"])
        return _frame(found, last=["held_out", "held_out_low", "held_out_high"])

    def plot(
        self,
        kind: Names | None = None,
        *,
        metric: Names | None = None,
        x: Names | None = None,
        y: str | None = None,
        lines: Names | None = None,
        panels: Names | None = None,
        smooth: int | None = None,
        band: str | None = None,
        baseline: Selector = None,
        cumulative: bool | None = None,
        normalise: bool | None = None,
        xscale: str | None = None,
        yscale: str | None = None,
        xlim: Limits | None = None,
        ylim: Limits | None = None,
        xlabel: str | None = None,
        ylabel: str | None = None,
        title: str | None = None,
        names: Mapping[str, str] | None = None,
        legend: str | bool | None = None,
        caption: str | bool | None = None,
        width: float | None = None,
        height: float | None = None,
        ax: "Axes | Sequence[Axes] | None" = None,
        into: "FigureBase | None" = None,
        where: Selector = None,
        **axes: Any,
    ) -> "Figure":
        """Draw `curves`, `sensitivity`, `heatmap`, `distribution`, `policy`, `overall` or
        `profile`; by default what the sweep's file asks for, or else all that suit.

        The options are those of `fastcliff plot`. `ax` is Matplotlib axes to draw in, one for each
        panel, and `into` a figure or subfigure. Other keywords select runs.
        """
        given = locals()
        from fastcliff.analysis.figures.catalog import plot
        from fastcliff.analysis.figures.options import OPTIONS

        options = {option.name: given[option.name] for option in OPTIONS}
        for key in axes:
            column_named(self.source.manifest.grid, key, besides=[*options, "where", "ax", "into"])
        return plot(self.select(where, **axes), bool(where or axes), into, ax, **options)

    def __len__(self) -> int:
        """The number of finished runs."""
        return self.source.manifest.grid.size - self.source.missing

    def __repr__(self) -> str:
        return f"<Results: {self._description}>"

    def __str__(self) -> str:
        """What the command line prints after a sweep."""
        if not len(self):
            return self._description
        table, remark = self._overview()
        return "\n".join([self._description, table.to_string(**_BRIEF), remark])

    def _repr_html_(self) -> str:
        head = f"<p><b>{html.escape(self._description)}</b></p>"
        if not len(self):
            return head
        table, remark = self._overview()
        return f"{head}{table.to_html(**_BRIEF)}<p>{html.escape(remark)}</p>"

    def _overview(self) -> tuple["DataFrame", str]:
        from fastcliff.analysis.summary import overview

        found = overview(self.select())
        return _frame(found, quiet=True)[found.brief], " ".join([found.title + ".", *found.notes])

    @property
    def _description(self) -> str:
        manifest = self.source.manifest
        seeds = manifest.grid.seed_count
        shape = f"{counted(manifest.grid.size // seeds, 'setting')} by {counted(seeds, 'seed')}"
        if seeds == 1:
            shape += f", namely seed {manifest.grid.seeds[0][0]}"
        problems = listing([record.label for record in manifest.environments], 5, "; ")
        folders = self.source.sources if isinstance(self.source, Joined) else [self.source]
        place = ", ".join(str(source.path or "memory") for source in folders)
        text = f"{counted(len(self), 'run')} on {problems} ({shape}) in {place}"
        return text + ", unfinished" * any(source.missing for source in folders)


def _frame(report: Report, quiet: bool = False, last: Sequence[str] = ()) -> "DataFrame":
    """pandas prints only the first and last columns of a wide frame, so the scores go `last`."""
    import pandas as pd

    frame = pd.DataFrame(
        report.columns, columns=[*(c for c in report.columns if c not in last), *last]
    )
    frame.attrs["notes"] = report.notes
    for note in [] if quiet else report.notes:
        log.warning(note)
    return frame
