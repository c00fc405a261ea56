"""A job whose rows are a plain function of each run's settings, so that tests know them all."""

import itertools
import time
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from fastcliff.execution import limits
from fastcliff.execution.execute import execute
from fastcliff.execution.job import Cost
from fastcliff.spec.grid import Grid
from fastcliff.spec.options import SEEDS, Axis, defaults, parse
from fastcliff.spec.values import Number, Whole
from fastcliff.store import arrays

AXES = (
    Axis("methods", "", str, "plain,deep", column="method", kind="string"),
    Axis("alphas", "", Number(), "0.1,0.5", column="alpha", kind="float64"),
    Axis("depths", "", Whole(1, 99), "2,3", column="depth", kind="int64"),
    Axis("styles", "", str, "é", column="style", kind="string"),
    replace(SEEDS, default="0-9"),
)
TABLES = ("runs", "curves", "tables")
COST = Cost(memory=100, disk=100, scratch=100, seconds=1e-6, together=1)


def grid_of(**axes):
    chosen = defaults(AXES) | parse(AXES, axes)
    return Grid.of(AXES, chosen, _uses)


def _uses(names):
    return {"method", "alpha"} | ({"depth", "style"} if names["method"] == "deep" else set())


def runs_of(grid):
    """Every run in grid order, by nested loops."""
    seeds = [seed for span in grid.seeds for seed in span]
    for method in grid.values["method"]:
        deep = method == "deep"
        styles, depths = (grid.values[c] if deep else [None] for c in ("style", "depth"))
        for style, alpha, depth, seed in itertools.product(
            styles, grid.values["alpha"], depths, seeds
        ):
            yield {"method": method, "alpha": alpha, "depth": depth, "style": style, "seed": seed}


def expected(grid, table):
    rows = []
    for run in runs_of(grid):
        seed = run["seed"]
        score = run["alpha"] + (run["depth"] or 0) + seed % 1000
        own = {
            "runs": {"score": score, "odd": bool(seed % 2) if seed % 5 else None},
            "curves": {"returns": [score] * (seed % 4)},
            "tables": {"q": [score, -score]},
        }
        rows.append({"env": "toy", **run, **own[table]})
    return rows


@dataclass
class Toy:
    grid: Grid
    settings: dict = field(default_factory=lambda: {"episodes": 5})
    code: dict = field(default_factory=dict)
    keep: tuple = TABLES
    cost: Cost = COST
    pause: float = 0.0
    """Seconds that each batch takes."""
    fail_after: int | None = None
    computed: list = field(default_factory=list)
    kind = "sweep"
    subject = ("env", "toy")
    budget = 5

    def attachments(self):
        return {"rules.txt": b"toy rules"}

    def compute(self, rows, threads, monitor):
        if len(self.computed) == self.fail_after:
            raise RuntimeError("the toy broke")
        end = time.monotonic() + self.pause
        while time.monotonic() < end and not monitor.stopped:
            time.sleep(min(self.pause, 0.01))
        seeds, numbers = rows.seeds, self.grid.numbers
        self.computed.append(len(seeds))
        monitor.add(10 * len(seeds), self.budget * len(seeds))
        score = numbers(rows, "alpha") + numbers(rows, "depth") + seeds % 1000
        odd = arrays.column(seeds % 2 == 1, seeds % 5 != 0)
        return {
            "runs": {"score": arrays.column(score), "odd": odd},
            "curves": {"returns": arrays.lists(np.repeat(score, seeds % 4), seeds % 4)},
            "tables": {"q": arrays.lists(np.stack([score, -score], axis=1), 2)},
        }


def toy(batch=None, **options):
    """A job over the axes among `options`. Its claimed size keeps batches to about `batch` runs."""
    axes = {axis.name: options.pop(axis.name) for axis in AXES if axis.name in options}
    if batch:
        options["cost"] = COST._replace(memory=limits.BATCH_BYTES // batch)
    return Toy(grid_of(**axes), **options)


def stored(folder, table):
    """The rows in every file of a table's folder, in the order of their names, by pyarrow alone."""
    files = sorted((folder / table).iterdir())
    return pa.concat_tables([pq.ParquetFile(file).read() for file in files]).to_pylist()


def assert_holds(folder, grid):
    """Every table has each run of `grid` exactly once, with the right values."""
    for table in TABLES:
        assert sorted(stored(folder, table), key=repr) == sorted(expected(grid, table), key=repr)


def snapshot(folder):
    files = (file for file in folder.rglob("*") if file.is_file())
    return {file: (file.read_bytes(), file.stat().st_mtime_ns) for file in files}


def write(job, folder, shard, pipe):
    """A process that reports its start and first commit, and after a few more waits to be killed.

    Told to finish instead, it does so in large batches.
    """
    commits = itertools.count(1)

    def report(progress):
        if not any(folder.glob("runs/*.parquet")):  # It also reports while it loads its kernel.
            return
        number = next(commits)
        if number == 1:
            pipe.send("underway")
        if pipe.poll(None if number == 12 else 0):
            raise KeyboardInterrupt

    pipe.send("begun")
    usual, limits.BATCH_BYTES = limits.BATCH_BYTES, 4 * COST.memory
    with suppress(KeyboardInterrupt):
        execute(job, out=folder, shard=shard, progress=report)
    limits.BATCH_BYTES = usual
    execute(job, out=folder, shard=shard)


def assert_same_tables(first, second):
    """Two folders of real sweeps have the same rows, in any order."""
    order = [(column, "ascending") for column in ("method", "alpha", "seed")]
    for table in TABLES:
        ours, theirs = (pq.read_table(folder / table).sort_by(order) for folder in (first, second))
        assert len(ours) and ours.equals(theirs)
