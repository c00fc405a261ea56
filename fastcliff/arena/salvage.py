"""Keeps the tables that were finished in a batch where another failed.

`execute` stores a batch whole or not at all. But one state key can outgrow its memory, or one seed
reach a bug in the game, while the runs beside it are sound.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from fastcliff.execution.execute import describe
from fastcliff.execution.job import Job
from fastcliff.spec.grid import Grid
from fastcliff.store import parts
from fastcliff.store.frames import assemble
from fastcliff.store.shard import Shard
from fastcliff.store.writer import writing


class PartlyDone(Exception):
    """Its arguments are the error, the indices of the finished runs, and their columns."""


def index_of(grid: Grid, block: int, setting: Mapping[str, Any]) -> int:
    """Where one run lies in its grid."""
    values, seed = {name: (setting[name],) for name in grid.values}, setting["seed"]
    alone = replace(
        grid, values=values, seeds=(range(seed, seed + 1),), blocks=(grid.blocks[block],)
    )
    return int(grid.find(alone, np.zeros(1, np.int64))[0])


@contextmanager
def keeping_finished(job: Job, out: Path | None, shard: Shard | None) -> Iterator[None]:
    """Around `execute`: store what a failed batch had finished, and raise the failure itself."""
    try:
        yield
    except PartlyDone as partly:
        error, indices, columns = partly.args
        if out is not None:
            tables = assemble(job.subject, job.grid, job.grid.take(indices), columns)
            with writing(out, describe(job), job.attachments(), shard or Shard(), False) as writer:
                writer.commit(parts.encode(writer.grid, indices, tables))
        raise error from error.__cause__
