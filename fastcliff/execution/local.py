"""Runs batches on this machine, encoding one while the next trains."""

import time
from collections.abc import Iterator
from concurrent.futures import Future
from itertools import pairwise
from typing import Any

import numpy as np

from fastcliff.execution.background import Background, outcome
from fastcliff.execution.batches import Pace, Pending, Progress, Reporter, Sink, train
from fastcliff.execution.job import Job, PartlyDone
from fastcliff.execution.limits import Fit
from fastcliff.jit.threads import Monitor
from fastcliff.store.frames import Tables
from fastcliff.store.runset import Indices

LEAST_PART_BYTES = 8 * 2**20
REHEARSAL_SECONDS = 1.0
THREADS_PER_ENCODER = 3
"""Encoding curves costs about a third of what training them does."""


def run(job: Job, pending: Pending, fit: Fit, sink: Sink, report: Reporter) -> None:
    monitor, pace, total = Monitor(), Pace(job, fit), pending.left
    encoders = -(-fit.threads // THREADS_PER_ENCODER)

    def tick() -> None:
        report(Progress(min(monitor.spent / job.budget, total), total, monitor.steps))

    def timed(indices: Indices) -> tuple[Indices, Tables]:
        start = time.perf_counter()
        tables = train(job, indices, fit.threads, monitor)
        pace.record(len(indices), time.perf_counter() - start)
        return indices, tables

    def start() -> Future[tuple[Indices, Tables]] | None:
        return (
            trainer.submit(timed, pending.take(pace.size(pending.left))) if pending.left else None
        )

    def pack(indices: Indices, tables: Tables) -> list[Any]:
        packing = [packers.submit(sink.pack, *part) for part in _slices(indices, tables, encoders)]
        return [outcome(part, tick) for part in packing]

    with Background() as trainer, Background(encoders) as packers:
        try:
            training = start()
            while training:
                batch = outcome(training, tick)
                training = start() if fit.threads > 1 else None  # One thread means one core.
                packed = pack(*batch)
                del batch
                training = training or start()  # Committing mostly waits for the disk.
                while packed:
                    sink.commit(packed.pop(0))
                tick()
        finally:
            monitor.stop()
    report(Progress(total, total, monitor.steps))


def rehearse(job: Job) -> None:
    """Begin a run of each method on each environment, and keep nothing.

    Some mistakes in a user's code show only when it is compiled or run.
    """
    firsts = dict[Any, int]()
    for block, index in zip(job.grid.blocks if job.code else (), job.grid.starts, strict=False):
        firsts.setdefault((block.names.get("env"), block.names.get("method")), index)
    for index in firsts.values():
        _begin(job, index)


def _begin(job: Job, index: int) -> None:
    monitor, began = Monitor(), time.perf_counter()

    def tick() -> None:
        nonlocal began
        if not monitor.steps:  # It is still compiling.
            began = time.perf_counter()
        elif time.perf_counter() - began > REHEARSAL_SECONDS:
            monitor.stop()

    with Background() as trainer:
        try:
            outcome(trainer.submit(job.compute, job.grid.take(np.array([index])), 1, monitor), tick)
        except PartlyDone as failure:
            raise failure.args[0] from None
        finally:
            monitor.stop()


def _slices(indices: Indices, tables: Tables, most: int) -> Iterator[tuple[Indices, Tables]]:
    """Cut a large batch into several, for threads to encode side by side."""
    size = sum(table.get_total_buffer_size() for table in tables.values())
    count = max(1, min(most, len(indices), size // LEAST_PART_BYTES))
    for first, stop in pairwise(len(indices) * cut // count for cut in range(count + 1)):
        yield indices[first:stop], {name: table[first:stop] for name, table in tables.items()}
