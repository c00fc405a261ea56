"""Claims a share of a folder and commits batches to it. A kill or power cut is harmless."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from filelock import FileLock, Timeout

from fastcliff.errors import FastcliffError, InputError
from fastcliff.spec.options import SEEDS
from fastcliff.store import disk, figures, parts
from fastcliff.store.folder import ATTACHMENTS, MANIFEST, WORK, Survey, part_files, read_manifest
from fastcliff.store.frames import reassembled
from fastcliff.store.manifest import TABLES, Manifest
from fastcliff.store.manifest_file import NewerFormat, to_json
from fastcliff.store.parts import NAME, Encoded
from fastcliff.store.shard import Shard

_CLAIM = re.compile(r"share-([0-9a-f]+-\d+)-(\d+)\.lock")
"""Holds how the runs were dealt, and then which share this is."""


def existing(path: Path, asked: Manifest, overwrite: bool) -> Manifest | None:
    """The manifest that `asked` would join; None to start afresh. Refuses, and changes nothing."""
    try:
        occupied = path.exists() and any(not entry.name.startswith(".") for entry in path.iterdir())
    except OSError as error:
        raise _unwritable(path, error) from None
    if not occupied:
        return None
    try:
        found = read_manifest(path)
    except NewerFormat:
        raise
    except InputError as error:
        if not (path / WORK).is_dir():
            raise InputError(
                f"{path} holds files that are not fastcliff's results; choose another --out"
            ) from None
        if overwrite:
            return None
        raise InputError(f"{error}; choose another --out, or --overwrite it") from None
    if overwrite:
        return None
    found = found.in_terms_of(asked)
    if difference := found.difference(asked):
        raise InputError(
            f"{path} holds another sweep: {difference}; {_way_to_extend(found, asked)}"
            "choose another --out, or --overwrite it"
        )
    return found


def _way_to_extend(found: Manifest, asked: Manifest) -> str:
    if found.conflict(asked):
        return ""
    if replace(asked.grid, seeds=found.grid.seeds).lacks(found.grid):
        return "to add to it, give its values as well as the new ones; otherwise "
    both = SEEDS.parse(_spelled([*found.grid.seeds, *asked.grid.seeds]))
    return f"to add to it, give --seeds {_spelled(both)}, which runs only what is new; otherwise "


def _spelled(seeds: Iterable[range]) -> str:
    return ",".join(
        f"{span[0]}-{span[-1]}" if span[0] < span[-1] else str(span[0]) for span in seeds
    )


def _unwritable(path: Path, error: OSError) -> InputError:
    return InputError(f"cannot write results to {path}: {error.strerror}")


@dataclass(frozen=True)
class Writer:
    """The only process that may write the runs of one share."""

    survey: Survey
    grid: int
    """The number, in the manifest, of the grid that is being run."""
    claim: Path

    def commit(self, batch: Encoded) -> None:
        path = self.survey.path
        try:
            _put(path, batch, self.claim)
        except BaseException as error:
            with suppress(OSError):  # What is left of it counts as not done.
                _remove_batch(path, batch.name)
            if not isinstance(error, OSError):
                raise
            raise FastcliffError(
                f"cannot write to {path}: {error.strerror}; the finished runs are kept, "
                "and the same sweep goes on from there"
            ) from error


def _put(path: Path, batch: Encoded, claim: Path) -> None:
    for table, content in batch.files.items():
        disk.write(_draft(claim, table), content)
    for table in batch.files:
        disk.move(_draft(claim, table), path / table / batch.name)


@contextmanager
def writing(
    path: Path, asked: Manifest, attachments: Mapping[str, bytes], shard: Shard, overwrite: bool
) -> Iterator[Writer]:
    """Make `path` ready for a share of `asked`, which no other process can then write."""
    existing(path, asked, overwrite)
    with ExitStack() as stack:
        try:
            (path / WORK).mkdir(parents=True, exist_ok=True)
            with _gate(path):
                claim = stack.enter_context(_claimed(path, asked, shard))
                manifest = _prepare(path, asked, attachments, overwrite, claim)
            writer = Writer(Survey.of(path, manifest), manifest.number_of(asked.grid) or 0, claim)
            _tidy(writer, shard)
        except OSError as error:
            raise _unwritable(path, error) from None
        yield writer


def _gate(path: Path) -> FileLock:
    """Held, briefly, to make a claim or change the manifest."""
    return FileLock(path / WORK / "folder.lock")


@contextmanager
def _claimed(path: Path, asked: Manifest, shard: Shard) -> Iterator[Path]:
    """Writers may work side by side only on different shares of the same deal of the same grid."""
    deal = f"{asked.grid.digest[:12]}-{shard.count}"
    claim = path / WORK / f"share-{deal}-{shard.number}.lock"
    for other in (path / WORK).iterdir():
        if (found := _CLAIM.fullmatch(other.name)) and (found[1] != deal or other == claim):
            _clear_claim(path, other)
    with FileLock(claim):
        try:
            yield claim
        finally:
            _remove_drafts(claim)


def _clear_claim(path: Path, claim: Path) -> None:
    """The system frees the lock of a process that has ended, however it ended."""
    try:
        with FileLock(claim, timeout=0):
            _remove_drafts(claim)
    except Timeout:
        raise InputError(
            f"another process is writing some of these runs to {path}; wait for it, or stop it"
        ) from None
    claim.unlink(missing_ok=True)


def _draft(claim: Path, what: str) -> Path:
    return claim.with_suffix(f".{what}.tmp")


def _remove_drafts(claim: Path) -> None:
    for what in (*TABLES, "file"):
        _draft(claim, what).unlink(missing_ok=True)


def _prepare(
    path: Path, asked: Manifest, attachments: Mapping[str, bytes], overwrite: bool, claim: Path
) -> Manifest:
    """The manifest is the first file to appear and the last to go, so the folder stays ours."""
    found = existing(path, asked, overwrite)
    if overwrite:
        _empty(path, attachments)
    manifest = found.joined(asked) if found else asked
    if found and not (before := read_manifest(path)).has_columns_of(manifest):
        _add_columns(Survey.of(path, before), manifest, claim)
    if not found or before != manifest:
        _publish(path, {MANIFEST: to_json(manifest)}, claim)
    for folder in (*manifest.keep, ATTACHMENTS):
        (path / folder).mkdir(exist_ok=True)
        if not os.access(path / folder, os.W_OK):
            raise InputError(f"cannot write results to {path / folder}: Permission denied")
    named = manifest.renamed(asked, attachments).items()
    lacking = {name: content for name, content in named if not (path / ATTACHMENTS / name).exists()}
    _publish(path / ATTACHMENTS, lacking, claim)
    return manifest


def _add_columns(survey: Survey, manifest: Manifest, claim: Path) -> None:
    """Give the finished runs the new columns: readers want one schema for a whole table."""
    for batch in survey.whole:
        tables = {table: parts.read(survey.path / table / batch.name) for table in manifest.keep}
        indices = batch.indices()
        tables = reassembled(manifest, manifest.grids[batch.grid], indices, tables)
        _put(survey.path, parts.encode(batch.grid, indices, tables), claim)
    disk.flush_names(survey.path / table for table in manifest.keep)


def _publish(folder: Path, files: Mapping[str, bytes], claim: Path) -> None:
    """No part may reach the disk before the manifest that says what it holds."""
    for name, content in files.items():
        disk.write(_draft(claim, "file"), content)
        disk.move(_draft(claim, "file"), folder / name)
    disk.flush_names([folder] if files else [])


def _empty(path: Path, attachments: Mapping[str, bytes]) -> None:
    names = set(attachments)
    with suppress(InputError):  # The manifest is absent or damaged.
        names |= {Path(r.file).name for r in read_manifest(path).environments if r.file}
    files = [*part_files(path), *(path / ATTACHMENTS / name for name in names)]
    _remove_together([file for file in files if file.exists()], path / MANIFEST, path / WORK)
    for table in TABLES:
        with suppress(OSError):  # It is absent, or holds someone else's files.
            (path / table).rmdir()
    figures.remove_drawn(path)
    disk.flush_names([*(path / folder for folder in (*TABLES, ATTACHMENTS)), path])


def _remove_together(files: list[Path], manifest: Path, work: Path) -> None:
    """Delete all of `files`, or none if another program holds one of them or the manifest."""
    moved = []
    try:
        for number, file in enumerate(files):
            disk.move(file, work / f"old-{number}.tmp")
            moved.append((work / f"old-{number}.tmp", file))
        if manifest.exists():  # Where an open file cannot be replaced, this fails too.
            disk.write(work / "old-manifest.tmp", manifest.read_bytes())
            disk.move(work / "old-manifest.tmp", manifest)
    except BaseException:
        for aside, file in reversed(moved):
            disk.move(aside, file)
        raise
    for aside in work.glob("old-*.tmp"):
        with suppress(OSError):
            disk.remove(aside)


def _tidy(writer: Writer, shard: Shard) -> None:
    """Remove broken batches, except those that another shard may be committing right now."""
    for name in writer.survey.broken:
        grid, first, _ = map(int, NAME.findall(name)[0])
        if grid != writer.grid or shard.owns(first):
            _remove_batch(writer.survey.path, name)


def _remove_batch(path: Path, name: str) -> None:
    for table in TABLES:
        disk.remove(path / table / name)
