"""Readies a folder for training: as it is, emptied, or reopened for more games."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

from filelock import FileLock

from fastcliff.arena.job import Training
from fastcliff.arena.resolve import is_format_1, mismatch
from fastcliff.arena.saving import SAVED, check_resumable, saved_files
from fastcliff.errors import InputError
from fastcliff.execution.execute import default_folder, describe, estimate
from fastcliff.store import disk
from fastcliff.store.folder import MANIFEST, WORK, part_files, read_manifest
from fastcliff.store.manifest import Manifest
from fastcliff.store.manifest_file import to_json
from fastcliff.store.shard import Shard
from fastcliff.store.writer import writing

log = logging.getLogger("fastcliff")


def in_folder(job: Training, options: dict[str, Any]) -> tuple[Training, dict[str, Any]]:
    """The job and the options with which `execute` does what was asked."""
    out, options = options["out"], dict(options)
    found = None if out is None or options["overwrite"] else _manifest(out)
    if found and "update" not in options["given"] and not job.engine.compiled:
        job = replace(job, update=found.settings.get("update", "game"))
    if found and is_format_1(found) and not mismatch(found, job.engine):
        if found.settings["games"] == job.budget and job.update == "game":
            job = replace(job, format_1=found)
        found = replace(found, settings={**found.settings, "game": job.engine.digest}, code={})
    if job.update == "round":  # One table at a time takes the whole cluster.
        job, options["scheduler"] = replace(job, scheduler=options["scheduler"]), None
    if out is None:
        return job, options
    job = replace(job, folder=out.absolute())
    if found and found.settings["games"] > job.budget and _only_games_differ(found, job):
        raise InputError(
            f"{out} has tables of {found.settings['games']:,} games, which is more than "
            f"{job.budget:,}; give at least that many --games, or choose another --out"
        )
    if found and found.settings["games"] < job.budget and _only_games_differ(found, job):
        if lacking := job.grid.lacks(found.grid):
            raise InputError(f"more games go to every table of {out}, and it also has {lacking}")
        _check_can_continue(out, job, options)
        if options["dry_run"]:
            return job, options | {"overwrite": True, "shard": None}
        _reopen(out, job)
    elif options["overwrite"] and not options["dry_run"] and (out / SAVED).is_dir():
        estimate(job, **options)
        with writing(out, describe(job), {}, Shard(), overwrite=True):
            for file in [*(out / SAVED).glob("*.npz"), *(out / SAVED).glob("*.tmp")]:
                disk.remove(file)
    return job, options


def default_out(job: Training, options: dict[str, Any]) -> Path:
    """The job's own folder, which has another name if it was begun in format 1."""
    folder = default_folder(job)
    if folder.exists() or (job.update == "round" and "update" in options["given"]):
        return folder
    for earlier in sorted(folder.parent.glob(folder.name[:-8] + "[0-9a-f]" * 8)):
        found = _manifest(earlier)
        if found and is_format_1(found) and not mismatch(found, job.engine):
            same_tables = found.grid.size == job.grid.size and not job.grid.lacks(found.grid)
            if same_tables and found.settings["games"] == job.budget:
                return earlier
    return folder


def _check_can_continue(out: Path, job: Training, options: dict[str, Any]) -> None:
    """Refuse now what training would refuse, while the folder still has its finished tables."""
    estimate(job, out=out, threads=options["threads"], overwrite=True)
    for file in saved_files(out):
        check_resumable(file, job.engine.compiled)
    if (scheduler := job.scheduler or options["scheduler"]) and not options["dry_run"]:
        from fastcliff.execution.cluster import connected

        with connected(scheduler):
            pass


def _manifest(out: Path) -> Manifest | None:
    """None unless `out` holds tables. `execute` refuses a folder that holds anything else."""
    try:
        found = read_manifest(out)
    except InputError:
        return None
    return found if found.kind == "arena" else None


def _only_games_differ(found: Manifest, job: Training) -> bool:
    asked = describe(job)
    games = {name: asked.settings[name] for name in ("games", "bin")}
    return not replace(found, settings={"update": "game", **found.settings, **games}).conflict(
        asked
    )


def _reopen(out: Path, job: Training) -> None:
    """Make the finished tables unfinished. Each is in `saved`, or is trained again to the same."""
    (out / WORK).mkdir(exist_ok=True)
    with FileLock(out / WORK / "reopen.lock"):
        found = read_manifest(out)
        if found.settings["games"] >= job.budget:  # Another shard came first.
            return
        log.info(f"Continuing {out} from {found.settings['games']:,} games to {job.budget:,}.")
        with writing(out, found, {}, Shard(), overwrite=False):
            parts = list(part_files(out))
            if is_format_1(found):
                _copy([out / MANIFEST, *parts], out, out / SAVED / "format-1")
            for file in parts:
                disk.remove(file)
            disk.flush_names({file.parent for file in parts})
            disk.write(out / WORK / "reopen.tmp", to_json(describe(job)))
            disk.move(out / WORK / "reopen.tmp", out / MANIFEST)
            disk.flush_names([out])


def _copy(files: list[Path], out: Path, kept: Path) -> None:
    """Tables of format 1 may have taken days, and have nothing to go on from."""
    log.warning(f"{out} was not saved for continuing, so it trains anew; {kept} has the old one.")
    for file in files:
        copy = kept / file.relative_to(out)
        copy.parent.mkdir(parents=True, exist_ok=True)
        disk.write(copy, file.read_bytes())
