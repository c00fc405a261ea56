"""Keeps the runs that were finished in a batch where another failed."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from fastcliff.execution.batches import Sink
from fastcliff.execution.job import Job, PartlyDone
from fastcliff.spec.grid import Grid, Rows
from fastcliff.store.frames import assemble


@contextmanager
def keeping_finished(job: Job, sink: Sink) -> Iterator[None]:
    """Commit what a failed batch had finished, and raise the failure itself."""
    try:
        yield
    except PartlyDone as partly:
        error, rows, finished, columns = partly.args
        indices = np.array([_index_of(job.grid, rows, row) for row in finished])
        tables = assemble(job.subject, job.grid, job.grid.take(indices), columns)
        sink.commit(sink.pack(indices, tables))
        raise error from error.__cause__


def _index_of(grid: Grid, rows: Rows, row: int) -> int:
    """Where one of `rows` lies in its grid."""
    values = {
        name: grid.values[name][max(codes[row], 0) :][:1] for name, codes in rows.codes.items()
    }
    seed, block = int(rows.seeds[row]), grid.blocks[rows.blocks[row]]
    alone = replace(grid, values=values, seeds=(range(seed, seed + 1),), blocks=(block,))
    return int(grid.find(alone, np.zeros(1, np.int64))[0])
