"""Training and solving from Python."""

from pathlib import Path
from typing import Any

from fastcliff.analysis.results import Results
from fastcliff.analysis.run import Run
from fastcliff.envs.options import ENV, ENV_OPTION
from fastcliff.envs.resolve import resolve
from fastcliff.errors import InputError
from fastcliff.exact import solve as exact
from fastcliff.execution.execute import estimate, execute
from fastcliff.spec.sweep import AXES
from fastcliff.training.description import describe
from fastcliff.training.job import SweepJob


def sweep(file: str | Path | None = None, /, **options: Any) -> Any:
    """Train every combination of the axes, and return the `Results`.

    The options are those of `fastcliff sweep`, with underscores, and override the TOML `file`.
    Axes take an iterable or a single value. Results stay in memory unless `out` names a folder.
    With `dry_run=True` nothing is trained, and the answer is a dict of what it would take.

        results = fastcliff.sweep(alphas=[0.1, 0.5], seeds=range(100))
    """
    given = describe(file, options)
    job, where = SweepJob.of(given), _placement(given)
    return estimate(job, **where) if given.get("dry_run") else Results(execute(job, **where))


def train(method: Any = "q-learning", *, seed: int = 0, **options: Any) -> Run:
    """Train one run: the very run that a sweep has for these settings.

    The options are those of `sweep`, with each axis under the name of its column.

        run = fastcliff.train("sarsa", seed=0, alpha=0.5)
    """
    plural = {axis.column: axis.name for axis in AXES}
    named = {"method": method, "seed": seed} | options
    given = describe(None, {plural.get(name, name): value for name, value in named.items()})
    if len({plural.get(name, name) for name in named}) < len(named):
        raise InputError("an axis is given twice, under its singular and its plural name")
    job = SweepJob.of(given)
    if job.grid.size > 1:
        raise InputError(f"these settings make {job.grid.size:,} runs; use fastcliff.sweep")
    return Results(execute(job, **_placement(given))).run()


def solve(
    env: Any = ENV.default,
    *,
    gamma: float | None = None,
    horizon: int | None = None,
    epsilon: float | None = None,
    env_option: Any = None,
) -> exact.Solution:
    """The exact optimum of an environment; with `epsilon`, also the best ε-greedy value."""
    mdp = resolve(ENV.parse(env), ENV_OPTION.parse(env_option or {}))
    return exact.solve(mdp, gamma, horizon, epsilon)


def _placement(given: dict[str, Any]) -> dict[str, Any]:
    return {name: given.get(name) for name in ("out", "threads", "shard", "scheduler", "overwrite")}
