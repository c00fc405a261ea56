"""Training and solving from Python."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, Unpack, overload

import numpy as np

from fastcliff.analysis.figures.options import parse_plot
from fastcliff.analysis.results import Results
from fastcliff.analysis.run import Run
from fastcliff.errors import InputError
from fastcliff.exact.api import evaluate as evaluate
from fastcliff.exact.api import solve as solve
from fastcliff.execution import display
from fastcliff.execution.execute import Estimate, estimate, execute
from fastcliff.execution.options import placement
from fastcliff.spec.options import Axis
from fastcliff.spec.raw import PathLike
from fastcliff.spec.signatures import shows
from fastcliff.spec.sweep import AXES
from fastcliff.store.source import Source
from fastcliff.training.description import OPTIONS, describe, say_if_one_seed
from fastcliff.training.job import SweepJob
from fastcliff.training.keywords import Method, SweepOptions, TrainOptions

_OF_ONE_RUN = [
    replace(option, name=option.column) if isinstance(option, Axis) else option
    for option in OPTIONS
    if option.name not in ("env_axis", "sample", "grids", "plot", "shard")
]


@overload
def sweep(
    file: PathLike | None = None,
    /,
    *,
    dry_run: Literal[False] = False,
    **options: Unpack[SweepOptions],
) -> Results: ...
@overload
def sweep(
    file: PathLike | None = None, /, *, dry_run: Literal[True], **options: Unpack[SweepOptions]
) -> Estimate: ...
@shows(OPTIONS, SweepOptions)
def sweep(
    file: PathLike | None = None, /, *, dry_run: bool = False, **options: Unpack[SweepOptions]
) -> Results | Estimate:
    """Train every combination of the axes, and return the `Results`.

    The options are those of `fastcliff sweep`, with underscores, and override the TOML `file`,
    which may also be the name of a shipped one, such as `"book/figure-2.2"`.
    Axes take an iterable or a single value. Results stay in memory unless `out` names a folder.
    With `dry_run=True` nothing is trained, and the answer is a dict of what it would take.

        results = fastcliff.sweep(alphas=[0.1, 0.5], seeds=range(100))
    """
    if not isinstance(file, str | os.PathLike | None):
        raise InputError("sweep takes a TOML file first; name all else, as in env= or methods=")
    given = describe(None if file is None else Path(file), {**options, "dry_run": dry_run or None})
    for figure in given.get("plot", ()):
        parse_plot(figure)
    with display.notices(given.get("quiet", False)):
        job = SweepJob.of(given)
        if given.get("dry_run"):
            return estimate(job, **placement(given))
        say_if_one_seed(options.get("seeds"), given)
        return Results(_execute(job, given))


@overload
def train(
    method: Method = "q-learning",
    *,
    seed: int = 0,
    dry_run: Literal[False] = False,
    **options: Unpack[TrainOptions],
) -> Run: ...
@overload
def train(
    method: Method = "q-learning",
    *,
    seed: int = 0,
    dry_run: Literal[True],
    **options: Unpack[TrainOptions],
) -> Estimate: ...
@shows(_OF_ONE_RUN, TrainOptions)
def train(
    method: Method = "q-learning",
    *,
    seed: int = 0,
    dry_run: bool = False,
    **options: Unpack[TrainOptions],
) -> Run | Estimate:
    """Train one run: the very run that a sweep has for these settings.

    The options are those of `sweep`, with each axis under the name of its column.

        run = fastcliff.train("sarsa", seed=0, alpha=0.5)
    """
    plural = {axis.column: axis.name for axis in AXES}
    named = {"method": method, "seed": seed, "dry_run": dry_run, **options}
    given = describe(None, {plural.get(name, name): value for name, value in named.items()})
    if len({plural.get(name, name) for name in named}) < len(named):
        raise InputError("an axis is given twice, under its singular and its plural name")
    with display.notices(given.get("quiet", False)):
        job = SweepJob.of(given)
        if job.grid.size > 1:
            raise InputError(f"these settings make {job.grid.size:,} runs; use fastcliff.sweep")
        if given.get("dry_run"):
            return estimate(job, **placement(given))
        source = _execute(job, given)
    return Run(source, int(source.manifest.grid.find(job.grid, np.array([0]))[0]))


def _execute(job: SweepJob, given: Mapping[str, Any]) -> Source:
    with display.bar(quiet=any(map(given.get, ("quiet", "uncompiled")))) as report:
        return execute(job, **placement(given), progress=report)
