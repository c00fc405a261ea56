"""A sweep's results, in a folder or in memory, and everything that can be asked of them."""

import html
import logging
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fastcliff.analysis import metrics
from fastcliff.analysis.report import Report, counted
from fastcliff.analysis.run import Run, environment
from fastcliff.analysis.selection import Selection
from fastcliff.analysis.selectors import Selector, axis_named
from fastcliff.errors import InputError
from fastcliff.store.frames import to_pandas
from fastcliff.store.source import Source, open_folder

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame

    from fastcliff.envs.mdp import MDP

log = logging.getLogger("fastcliff")


def load(path: str | Path) -> "Results":
    """Open the folder that a sweep wrote. Nothing is read until it is asked for."""
    return Results(open_folder(path))


class Results:
    """Methods select runs by `where="method=sarsa,alpha=0.5"`, or by keywords such as `alpha=0.5`.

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
        """The environment that the sweep ran on."""
        return environment(self.source)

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

    def tables(self, where: Selector = None, **axes: Any) -> "DataFrame":
        """A row per legal cell of each run: the axes, `state`, `action`, `q` and `visits`."""
        from fastcliff.analysis.tidy import tidy_tables

        return tidy_tables(self.select(where, **axes), self.mdp)

    def summary(
        self, metric: str = metrics.DEFAULT, *, where: Selector = None, **axes: Any
    ) -> "DataFrame":
        """A row per setting: the mean with its 95% interval, percentiles, and runs gone wrong."""
        from fastcliff.analysis.summary import summary

        return _frame(summary(self.select(where, **axes), metrics.named(metric)))

    def compare(
        self,
        a: Selector = None,
        b: Selector = None,
        *,
        metric: str = metrics.DEFAULT,
        where: Selector = None,
        **axes: Any,
    ) -> "DataFrame":
        """A minus B, paired by seed. With no B, A against all others; with neither, all pairs."""
        from fastcliff.analysis.compare import compare

        return _frame(compare(self.select(where, **axes), a, b, metrics.named(metric)))

    def best(
        self,
        metric: str = metrics.DEFAULT,
        *,
        contenders: bool = False,
        where: Selector = None,
        **axes: Any,
    ) -> "DataFrame":
        """Each method's best setting; with `contenders`, every setting and its chance of that."""
        from fastcliff.analysis.best import best

        return _frame(best(self.select(where, **axes), metrics.named(metric), contenders))

    def plot(self, kind: str | None = None, *, where: Selector = None, **options: Any) -> "Figure":
        """Draw `curves`, `sensitivity`, `heatmap`, `distribution`, `policy`, or all that suit.

        Options: `metric`, `x`, `y`, `smooth`, `ylim`, `title`, and `into`, a Matplotlib figure or
        subfigure to draw in. Other keywords select runs.
        """
        from fastcliff.analysis.figures.catalog import draw
        from fastcliff.analysis.figures.request import OPTIONS, Request

        into = options.pop("into", None)
        axes = {key: options.pop(key) for key in list(options) if key not in OPTIONS}
        for key in axes:
            axis_named(key, besides=[*OPTIONS, "where", "into"])
        return draw(Request.of(self.select(where, **axes), **options), kind, into)

    def __len__(self) -> int:
        """The number of finished runs."""
        return self.source.manifest.grid.size - self.source.missing

    def __repr__(self) -> str:
        return f"<Results: {self._description}>"

    def _repr_html_(self) -> str:
        from fastcliff.analysis.summary import overview

        head = f"<p><b>{html.escape(self._description)}</b></p>"
        if not len(self):
            return head
        found = overview(self.select())
        table = _frame(found, quiet=True)[found.brief].to_html(index=False, na_rep="-", max_rows=30)
        return head + table + f"<p>{html.escape(' '.join([found.title + '.', *found.notes]))}</p>"

    @property
    def _description(self) -> str:
        manifest = self.source.manifest
        seeds = manifest.grid.seed_count
        shape = f"{counted(manifest.grid.size // seeds, 'setting')} by {counted(seeds, 'seed')}"
        text = f"{counted(len(self), 'run')} on {manifest.subject[1]} ({shape})"
        return f"{text} in {self.path or 'memory'}" + ", unfinished" * bool(self.source.missing)


def _frame(report: Report, quiet: bool = False) -> "DataFrame":
    import pandas as pd

    frame = pd.DataFrame(report.columns)
    frame.attrs["notes"] = report.notes
    for note in [] if quiet else report.notes:
        log.warning(note)
    return frame
