"""Carries out a job: works out what is left to do, runs it, and returns the results."""

import json
import logging
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, NotRequired, TypedDict

from fastcliff.errors import InputError
from fastcliff.execution import limits, local, resources
from fastcliff.execution.batches import Pending, Reporter, Sink, keeping_finished
from fastcliff.execution.job import Job
from fastcliff.execution.options import OPTIONS
from fastcliff.spec.options import parse
from fastcliff.store import format1, parts
from fastcliff.store.folder import ATTACHMENTS, Survey, part_files, read_manifest
from fastcliff.store.frames import Tables, reassembled
from fastcliff.store.manifest import TABLES, Manifest
from fastcliff.store.runset import Indices
from fastcliff.store.shard import Shard
from fastcliff.store.source import FolderSource, MemorySource, Source
from fastcliff.store.writer import existing, writing

log = logging.getLogger("fastcliff")
ROUGH_DISK = 10**9
"""A dry run measures nothing to refine an estimate of fewer bytes than this."""


class Estimate(TypedDict):
    """What a job would take."""

    runs: int
    to_do: int
    threads: int
    memory_bytes: int
    disk_bytes: int
    out: str | None
    methods: NotRequired[dict[str, str]]
    """In which way each method would run."""


def execute(
    job: Job,
    *,
    out: Any = None,
    threads: Any = None,
    shard: Any = None,
    scheduler: Any = None,
    overwrite: Any = False,
    progress: Reporter | None = None,
) -> Source:
    """Run what the folder `out` still lacks of `job`; without a folder, all of it, in memory."""
    given = _parsed(out=out, threads=threads, shard=shard, scheduler=scheduler, overwrite=overwrite)
    out, shard = given.get("out"), given.get("shard", Shard())
    fit = limits.fit(job.cost, given.get("threads"), 0 if out else shard.size(job.grid.size))
    runner = partial(_runner, job, fit, given.get("scheduler"), progress or (lambda _: None))
    if out is None:
        return _in_memory(job, shard, runner)
    overwrite = given.get("overwrite", False)
    if overwrite and job.kind == "sweep" and "scheduler" not in given and any(part_files(out)):
        _look(job, out, shard, overwrite)
        local.rehearse(job)
    return _in_folder(job, out, shard, overwrite, runner)


def estimate(
    job: Job,
    *,
    out: Any = None,
    threads: Any = None,
    shard: Any = None,
    overwrite: Any = False,
    **_: Any,
) -> Estimate:
    """What `execute` would take, as one row. It refuses the same things, and writes nothing."""
    given = _parsed(out=out, threads=threads, shard=shard, overwrite=overwrite)
    out, shard, cost = given.get("out"), given.get("shard", Shard()), job.cost
    runs = left = shard.size(job.grid.size)
    fit = limits.fit(cost, given.get("threads"), 0 if out else runs)
    if out:
        left = _look(job, out, shard, given.get("overwrite", False))[1]
    row: Estimate = {
        "runs": runs,
        "to_do": left,
        "threads": fit.threads,
        "memory_bytes": fit.memory(cost, left) + (0 if out else runs * cost.memory),
        "disk_bytes": left * _disk(job, left, ROUGH_DISK) if out else 0,
        "out": str(out) if out else None,
    }
    if ways := getattr(job, "ways", None):
        row["methods"] = dict(ways)
    return row


def default_folder(job: Job) -> Path:
    """`results/<subject>-<digest>`: the same job always finds its own folder again."""
    name = re.sub(r"[^\w-]+", "-", Path(job.subject[1]).stem, flags=re.ASCII).strip("-")[:40]
    asked = describe(job)
    digests = format1.digest(asked), asked.digest
    earlier, folder = (Path("results", f"{name or job.kind}-{digest[:8]}") for digest in digests)
    with suppress(InputError):  # No earlier release began this job.
        found = read_manifest(earlier).in_terms_of(asked)
        if not found.difference(asked) and found.grid.size == asked.grid.size:
            return earlier
    return folder


def describe(job: Job) -> Manifest:
    """The manifest of a folder that holds just `job`, exactly as it would be read back."""
    settings = json.loads(json.dumps(dict(job.settings)))
    more = getattr(job, "manifest_fields", {})
    keep = tuple(sorted(job.keep, key=TABLES.index))
    return Manifest(job.kind, job.subject, (job.grid,), settings, dict(job.code), keep, **more)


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
    job: Job, fit: limits.Fit, scheduler: Any, report: Reporter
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
    asked, attachments = describe(job), job.attachments()
    if survey:
        _announce(job, survey, shard, left)
        names = survey.manifest.renamed(asked, attachments)
        attached = all((out / ATTACHMENTS / name).exists() for name in names)
        if attached and not left and not survey.broken and asked.plot in ((), survey.manifest.plot):
            return FolderSource(out, survey.manifest, survey)
    with runner() as run, writing(out, asked, attachments, shard, overwrite) as writer:
        sink = Sink(_encoder(asked, writer.survey.manifest, writer.grid), writer.commit)
        with keeping_finished(sink):
            run(_pending(job, shard, writer.survey), sink)
    return FolderSource(out, writer.survey.manifest)


def _encoder(asked: Manifest, folder: Manifest, grid: int) -> Callable[[Indices, Tables], Any]:
    """New parts get the columns of the folder, which may be older or larger than the job."""
    if asked.has_columns_of(folder):
        return partial(parts.encode, grid)
    return partial(_encode_as, folder, grid, asked.metrics.keys() - folder.metrics.keys())


def _encode_as(
    folder: Manifest, grid: int, dropped: set[str], indices: Indices, tables: Tables
) -> parts.Encoded:
    tables = reassembled(folder, folder.grids[grid], indices, tables, dropped)
    return parts.encode(grid, indices, tables)


def _look(job: Job, out: Path, shard: Shard, overwrite: bool) -> tuple[Survey | None, int]:
    """What `out` holds and how many runs are left, if it can take them. It changes nothing."""
    found = existing(out, describe(job), overwrite)
    survey = Survey.of(out, found) if found else None
    left = _pending(job, shard, survey).left if survey else shard.size(job.grid.size)
    reclaimed = sum(file.stat().st_size for file in part_files(out)) if overwrite else 0
    room = resources.free_disk(out) + reclaimed
    limits.check_disk(left, _disk(job, left, room), out, room)
    return survey, left


def _disk(job: Job, runs: int, harmless: int) -> int:
    """One run's bytes on disk. The job's bound serves while all `runs` stay under `harmless`."""
    if runs * job.cost.disk <= harmless:
        return job.cost.disk
    return getattr(job, "measured_disk", job.cost.disk)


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
