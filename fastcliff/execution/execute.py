"""Carries out a job: works out what is left to do, runs it, and returns the results."""

import json
import logging
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from fastcliff.errors import InputError
from fastcliff.execution import limits, local
from fastcliff.execution.batches import Pending, Report, Sink, keeping_finished
from fastcliff.execution.job import Job
from fastcliff.execution.options import OPTIONS
from fastcliff.spec.options import parse
from fastcliff.store import parts
from fastcliff.store.folder import ATTACHMENTS, Survey, part_files
from fastcliff.store.frames import Tables
from fastcliff.store.manifest import TABLES, Manifest
from fastcliff.store.runset import Indices
from fastcliff.store.shard import Shard
from fastcliff.store.source import FolderSource, MemorySource, Source
from fastcliff.store.writer import existing, writing

log = logging.getLogger("fastcliff")


def execute(
    job: Job,
    *,
    out: Any = None,
    threads: Any = None,
    shard: Any = None,
    scheduler: Any = None,
    overwrite: Any = False,
    progress: Report | None = None,
) -> Source:
    """Run what the folder `out` still lacks of `job`; without a folder, all of it, in memory."""
    given = _parsed(out=out, threads=threads, shard=shard, scheduler=scheduler, overwrite=overwrite)
    out, shard = given.get("out"), given.get("shard", Shard())
    fit = limits.fit(job.cost, given.get("threads"), 0 if out else shard.size(job.grid.size))
    runner = partial(_runner, job, fit, given.get("scheduler"), progress or (lambda _: None))
    if out is None:
        return _in_memory(job, shard, runner)
    return _in_folder(job, out, shard, given.get("overwrite", False), runner)


def estimate(
    job: Job,
    *,
    out: Any = None,
    threads: Any = None,
    shard: Any = None,
    overwrite: Any = False,
    **_: Any,
) -> dict[str, Any]:
    """What `execute` would take, as one row. It refuses the same things, and writes nothing."""
    given = _parsed(out=out, threads=threads, shard=shard, overwrite=overwrite)
    out, shard, cost = given.get("out"), given.get("shard", Shard()), job.cost
    runs = left = shard.size(job.grid.size)
    fit = limits.fit(cost, given.get("threads"), 0 if out else runs)
    if out:
        left = _look(job, out, shard, given.get("overwrite", False))[1]
    return {
        "runs": runs,
        "to_do": left,
        "threads": fit.threads,
        "memory_bytes": fit.memory(cost, left) + (0 if out else runs * cost.memory),
        "disk_bytes": left * cost.disk if out else 0,
        "out": out and str(out),
    }


def default_folder(job: Job) -> Path:
    """`results/<subject>-<digest>`: the same job always finds its own folder again."""
    name = re.sub(r"[^\w-]+", "-", Path(job.subject[1]).stem, flags=re.ASCII).strip("-")[:40]
    return Path("results", f"{name or job.kind}-{describe(job).digest[:8]}")


def describe(job: Job) -> Manifest:
    """The manifest of a folder that holds just `job`, exactly as it would be read back."""
    settings = json.loads(json.dumps(dict(job.settings)))
    keep = tuple(sorted(job.keep, key=TABLES.index))
    return Manifest(job.kind, job.subject, (job.grid,), settings, dict(job.code), keep)


def _parsed(**raw: Any) -> dict[str, Any]:
    given = parse(OPTIONS, raw)
    if given.get("overwrite") and "shard" in given:
        raise InputError(
            "--overwrite with --shard would let each shard erase the others' runs; "
            "choose a new --out, or delete the folder first"
        )
    return given


@contextmanager
def _runner(
    job: Job, fit: limits.Fit, scheduler: Any, report: Report
) -> Iterator[Callable[[Pending, Sink], None]]:
    """Entered before the folder is touched, so that a wrong address costs nothing."""
    if scheduler is None:
        yield lambda pending, sink: local.run(job, pending, fit, sink, report)
        return
    from fastcliff.execution import cluster

    with cluster.connected(scheduler) as client:
        yield lambda pending, sink: cluster.run(client, job, pending, sink, report)


def _in_memory(job: Job, shard: Shard, runner: Callable[[], Any]) -> Source:
    batches: list[tuple[Indices, Tables]] = []
    sink = Sink(_as_they_are, batches.append)
    with runner() as run, keeping_finished(sink):
        run(Pending(job.grid.size, shard), sink)
    return MemorySource(describe(job), batches, job.attachments)


def _as_they_are(indices: Indices, tables: Tables) -> tuple[Indices, Tables]:
    return indices, tables


def _in_folder(
    job: Job, out: Path, shard: Shard, overwrite: bool, runner: Callable[[], Any]
) -> Source:
    survey, left = _look(job, out, shard, overwrite)
    attachments = job.attachments()
    if survey:
        _announce(job, survey, shard, left)
        attached = all((out / ATTACHMENTS / name).exists() for name in attachments)
        if attached and not left and not survey.broken:
            return FolderSource(out, survey.manifest, survey)
    with runner() as run, writing(out, describe(job), attachments, shard, overwrite) as writer:
        sink = Sink(partial(parts.encode, writer.grid), writer.commit)
        with keeping_finished(sink):
            run(_pending(job, shard, writer.survey), sink)
    return FolderSource(out, writer.survey.manifest)


def _look(job: Job, out: Path, shard: Shard, overwrite: bool) -> tuple[Survey | None, int]:
    """What `out` holds and how many runs are left, if it can take them. It changes nothing."""
    found = existing(out, describe(job), overwrite)
    survey = Survey.of(out, found) if found else None
    left = _pending(job, shard, survey).left if survey else shard.size(job.grid.size)
    reclaimed = sum(file.stat().st_size for file in part_files(out)) if overwrite else 0
    limits.check_disk(job.cost, left, out, reclaimed)
    return survey, left


def _pending(job: Job, shard: Shard, survey: Survey) -> Pending:
    done = (survey.indices(batch, job.grid) for batch in survey.whole)
    return Pending(job.grid.size, shard, done)


def _announce(job: Job, survey: Survey, shard: Shard, left: int) -> None:
    path, runs, whole = survey.path, shard.size(job.grid.size), survey.manifest.grid.size
    if whole > job.grid.size:
        log.warning(f"{path} already contains this sweep; the results cover all {whole:,} runs.")
    if not left:
        log.info(f"Nothing to do: all {runs:,} runs are already in {path}.")
    elif left < runs:
        verb = "Extending" if whole < job.grid.size else "Resuming"
        log.info(f"{verb} {path}: {runs - left:,} runs are done, {left:,} to go.")
