"""Cuts the runs that are still to do into batches, and turns a batch into tables."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from fastcliff.execution.job import Job, PartlyDone
from fastcliff.execution.limits import Fit
from fastcliff.jit.threads import Monitor
from fastcliff.store.frames import Tables, assemble
from fastcliff.store.runset import Indices, RunSet
from fastcliff.store.shard import Shard

SECONDS = 1.0, 5.0
"""A batch's time. It starts short, and grows with the job's age so that a night makes few parts."""
TAIL_SECONDS = 30.0
"""Slow runs may stretch a batch this far, or threads would mostly wait for its last run."""


class Progress(NamedTuple):
    done: float
    """Runs finished in this call; one under way counts in part."""
    total: int
    """Runs that this call has to do."""
    steps: int


Reporter = Callable[[Progress], None]


class Sink(NamedTuple):
    """Where batches go."""

    pack: Callable[[Indices, Tables], Any]
    """The costly half. It may run on any thread, or on a Dask worker."""
    commit: Callable[[Any], None]
    """Takes what `pack` made, on the caller's thread."""


class Pending:
    """The runs of a share that are not done yet, handed out in grid order and never all listed."""

    def __init__(self, runs: int, shard: Shard, done: Iterable[Indices] = ()) -> None:
        self._shard, self._round, self._rounds = shard, 0, shard.size(runs)
        self._done = RunSet(self._rounds, self._rounds)  # By round: other shares take no room.
        self._ready = np.empty(0, np.int64)
        self.left = self._rounds
        for indices in done:
            own = indices[(indices >= 0) & shard.owns(indices)]
            self._done.add(own // shard.count)
            self.left -= len(own)

    def take(self, count: int) -> Indices:
        count = min(count, self.left)
        while len(self._ready) < count:
            stop = min(self._round + max(count, 2**16), self._rounds)
            rounds, self._round = np.arange(self._round, stop), stop
            dealt = self._shard.dealt(rounds[~self._done.holds(rounds)])
            self._ready = np.concatenate([self._ready, dealt])
        taken, self._ready = self._ready[:count], self._ready[count:]
        self.left -= count
        return taken


class Pace:
    """Sizes each batch by the speed of the one before."""

    def __init__(self, job: Job, fit: Fit) -> None:
        self._fit, self._start = fit, time.monotonic()
        self._rate = fit.threads / max(job.cost.seconds, 1e-9)

    def record(self, runs: int, seconds: float) -> None:
        self._rate = runs / max(seconds, 1e-6)

    def size(self, left: int) -> int:
        least, most = self._fit.least, self._fit.most
        seconds = min(max((time.monotonic() - self._start) / 10, SECONDS[0]), SECONDS[1])
        rounds = 1 if self._fit.threads == 1 else 8
        wanted = max(self._rate * seconds, min(rounds * least, self._rate * TAIL_SECONDS))
        size = max(1, int(min(wanted, most)) // least) * least
        return left if left <= size + size // 4 else size  # No sliver at the end.


def train(job: Job, indices: Indices, threads: int, monitor: Monitor) -> Tables:
    """The rows of the runs at `indices`; no tables at all if it was stopped."""
    rows = job.grid.take(indices)
    try:
        own = job.compute(rows, threads, monitor)
    except PartlyDone as partly:
        error, finished, own = partly.args
        kept = indices[finished]
        tables = assemble(job.subject, job.grid, job.grid.take(kept), own)
        raise _Salvaged(error, kept, tables) from None
    if monitor.stopped:
        return {}
    return assemble(job.subject, job.grid, rows, {table: own[table] for table in job.keep})


class _Salvaged(Exception):
    """Its arguments are a batch's error, and the indices and tables of its finished runs."""


@contextmanager
def keeping_finished(sink: Sink) -> Iterator[None]:
    """Commit what a failed batch had finished, and raise the failure itself."""
    try:
        yield
    except _Salvaged as salvaged:
        error, indices, tables = salvaged.args
        sink.commit(sink.pack(indices, tables))
        raise error from error.__cause__
