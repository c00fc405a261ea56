import numpy as np
import pytest

import fastcliff
from fastcliff.analysis.metrics import METRICS
from fastcliff.envs.resolve import resolve
from fastcliff.execution.execute import execute
from fastcliff.execution.job import Cost
from fastcliff.spec.grid import Grid
from fastcliff.spec.sweep import AXES
from fastcliff.store import arrays


class Planted:
    """A job that trains nothing: each metric is a given table of [settings, seeds]."""

    subject, keep, code, budget = ("env", "cliff"), ("runs",), {}, 1
    settings = {"episodes": 500, "steps": None, "max_steps": 100_000, "bin": 1}  # noqa: RUF012
    cost = Cost(memory=100, disk=100, scratch=0, seconds=1e-6, together=1)

    def __init__(self, kind, metrics, axes):
        self.kind, self.metrics = kind, {k: np.asarray(v, float) for k, v in metrics.items()}
        seeds = next(iter(self.metrics.values())).shape[1]
        axes = {"methods": "q-learning", "seeds": range(seeds), **axes}
        chosen = {a.name: a.parse(axes[a.name]) if a.name in axes else (0,) for a in AXES}
        self.grid = Grid.of(AXES, chosen, lambda _: [a.column for a in AXES if a.name in axes])

    def attachments(self):
        return {"environment.npz": resolve("cliff", {}).to_bytes()}

    def compute(self, rows, threads, monitor):
        every = self.grid.take(np.arange(0, self.grid.size, self.grid.seed_count)).codes
        same = [rows.codes[column][:, None] == every[column] for column in every]
        setting, columns = np.all(same, axis=0).argmax(axis=1), {}
        for name in METRICS:
            table = self.metrics.get(name)
            found = np.zeros(len(setting)) if table is None else table[setting, rows.seeds]
            flags = name in ("diverged", "greedy_loops")
            columns[name] = arrays.column(found > 0 if flags else found, ~np.isnan(found))
        return {"runs": columns}


@pytest.fixture
def plant():
    """Results with chosen numbers. Keywords are metrics, axes, or `out`, `shard` and `kind`."""

    def make(out=None, shard=None, kind="sweep", **given):
        metrics = {name: given.pop(name) for name in list(given) if name in METRICS}
        source = execute(Planted(kind, metrics, given), out=out, shard=shard)
        return fastcliff.Results(source) if kind == "sweep" else source

    return make


@pytest.fixture(scope="session")
def cliff(tmp_path_factory):
    """Q-learning and SARSA at α 0.1 and 0.5, seeds 0 to 9, in a folder."""
    return fastcliff.sweep(alphas=[0.1, 0.5], out=tmp_path_factory.mktemp("cliff") / "results")
