"""Runs batches on a Dask cluster. Workers send back finished parts, so they need no shared disk."""

import logging
import pickle
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from functools import lru_cache
from typing import Any

import fastcliff
from fastcliff.errors import FastcliffError, InputError, require
from fastcliff.execution import limits
from fastcliff.execution.background import TICK, Background, outcome
from fastcliff.execution.batches import Pace, Pending, Progress, Reporter, Sink, train
from fastcliff.execution.job import Job
from fastcliff.jit.threads import Monitor
from fastcliff.store.manifest import first_difference
from fastcliff.store.runset import Indices

log = logging.getLogger("fastcliff")
CONNECT_SECONDS = 10
TASKS_PER_THREAD = 2, 32
"""The least and the most that are submitted: with one waiting, a worker never idles."""
AHEAD_SECONDS = 30
"""The work to keep waiting for each thread. An adaptive cluster grows only when it sees a queue."""
AHEAD_BYTES = 256 * 2**20
"""The most results that may pile up for each thread, should the driver fall behind."""


@contextmanager
def connected(scheduler: Any) -> Iterator[Any]:
    """A client whose workers all run our version. The caller's own client is left open."""
    distributed = require("distributed", "dask")
    with ExitStack() as stack:
        client = scheduler
        if isinstance(scheduler, str):
            try:
                client = distributed.Client(
                    scheduler, timeout=CONNECT_SECONDS, set_as_default=False
                )
            except (OSError, ValueError) as error:
                raise InputError(f"cannot reach a Dask scheduler at {scheduler}: {error}") from None
            stack.callback(client.close)
        _check_workers(client)
        yield client


def _check_workers(client: Any) -> None:
    def version() -> str:  # Nested, so that it travels by value to workers that lack this module.
        try:
            return str(__import__("fastcliff").__version__)
        except ImportError:
            return "missing"

    for worker, theirs in client.run(version).items():
        _check_version(worker, theirs, fastcliff.__version__)


def _check_version(worker: str, theirs: str, ours: str) -> None:
    if theirs != ours:
        raise InputError(
            f"fastcliff is {theirs} on the Dask worker {worker} and {ours} here; "
            "install the same version on every worker"
        )


def run(client: Any, job: Job, pending: Pending, sink: Sink, report: Reporter) -> None:
    from distributed import KilledWorker
    from distributed.comm import CommClosedError

    flying: dict[Any, int] = {}
    try:
        _drive(client, job, pending, sink, report, flying)
    except (KilledWorker, CancelledError, CommClosedError) as error:
        raise FastcliffError(f"the Dask cluster failed: {error}") from error
    finally:
        for future in flying:
            future.release()


def _drive(
    client: Any, job: Job, pending: Pending, sink: Sink, report: Reporter, flying: dict[Any, int]
) -> None:
    """Keep `flying`, the runs of each submitted task, topped up until nothing is left."""
    import cloudpickle

    # A task's result, unlike scattered data, is made again if its worker dies.
    work = client.submit(bytes, cloudpickle.dumps((job, dict(job.settings), sink.pack)), pure=False)
    fit = limits.fit(job.cost, threads=1)
    pace, progress = Pace(job, fit), Progress(0, pending.left, 0)
    depth, staffed = TASKS_PER_THREAD[0], True
    while pending.left or flying:
        threads = sum(client.nthreads().values())
        if staffed and not threads:
            log.warning("The Dask cluster has no workers. Waiting for one to join; Ctrl-C stops.")
        staffed, threads = threads > 0, max(threads, 1)
        while pending.left and len(flying) < depth * threads:
            usual, fair = pace.size(progress.total), pending.left // (TASKS_PER_THREAD[0] * threads)
            indices = pending.take(min(usual, max(fair, usual // 8, fit.least)))  # End together.
            task = client.submit(_task, fastcliff.__version__, work, indices, pure=False)
            flying[task] = len(indices)
        for task in _finished(flying):
            packed, steps, seconds = task.result()
            sink.commit(packed)
            runs = flying.pop(task)
            task.release()
            pace.record(runs, seconds)
            depth = _depth(seconds, runs * job.cost.disk)
            progress = Progress(progress.done + runs, progress.total, progress.steps + steps)
        report(progress)


def _depth(seconds: float, size: int) -> int:
    """How many tasks of this duration and result to have submitted for each thread."""
    least, most = TASKS_PER_THREAD
    wanted = min(AHEAD_SECONDS / max(seconds, 1e-3), AHEAD_BYTES / max(size, 1), most)
    return max(least, int(wanted))


def _finished(flying: dict[Any, int]) -> list[Any]:
    """The tasks that have ended, in any way, after a short wait for one."""
    deadline = time.monotonic() + TICK
    while not (ended := [task for task in flying if task.done()]) and time.monotonic() < deadline:
        time.sleep(TICK / 10)
    return ended


@lru_cache(maxsize=1)
def _unpickled(work: bytes, worker: str) -> tuple[Job, Callable[..., Any]]:
    """Kept between tasks, with whatever the job has compiled or solved."""
    job, settings, pack = pickle.loads(work)
    if unlike := first_difference(job.settings, settings):  # Two checkouts can share a version.
        raise InputError(
            f"the Dask worker {worker} would give other numbers: {unlike}; "
            "install the same fastcliff on every worker"
        )
    return job, pack


def _task(version: str, work: bytes, indices: Indices) -> tuple[Any, int, float]:
    """One batch on one thread: Dask already runs a task for each thread of a worker."""
    from distributed import Reschedule, get_worker

    worker, monitor, start = get_worker(), Monitor(), time.perf_counter()
    _check_version(worker.address, fastcliff.__version__, version)  # It may have joined late.
    job, pack = _unpickled(work, worker.address)
    key = worker.get_current_task()

    def stop_if_unwanted() -> None:
        with suppress(KeyError):
            if worker.state.tasks[key].state == "cancelled":
                monitor.stop()

    with Background() as trainer:
        tables = outcome(trainer.submit(train, job, indices, 1, monitor), stop_if_unwanted)
    if monitor.stopped:
        raise Reschedule  # Dask may want it again after all; if not, this is dropped.
    return pack(indices, tables), monitor.steps, time.perf_counter() - start
