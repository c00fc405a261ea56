"""Reads results, alike from a folder and from memory."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike

from fastcliff.errors import InputError, unknown
from fastcliff.store import arrays, parts
from fastcliff.store.folder import ATTACHMENTS, Survey, read_manifest
from fastcliff.store.frames import Tables, reassembled
from fastcliff.store.manifest import Manifest
from fastcliff.store.runset import Indices

Columns = Sequence[str] | None
Piece = tuple[Indices, pa.Table]


class Source(ABC):
    """The finished runs of one job. Indices are into `manifest.grid`."""

    path: Path | None
    manifest: Manifest

    @property
    @abstractmethod
    def missing(self) -> int:
        """How many runs of the grid are not there yet."""

    @abstractmethod
    def attachment(self, name: str) -> bytes: ...

    @abstractmethod
    def _pieces(self, table: str, columns: Columns, wanted: Indices | None) -> Iterator[Piece]:
        """Every piece; given the ascending `wanted`, at least the pieces that hold one of them."""

    def pieces(self, table: str, columns: Columns = None) -> Iterator[Piece]:
        """Every run once, a few megabytes at a time, with the indices of each piece's rows.

        The pieces of a sweep that was sharded, resumed or extended are not in grid order.
        """
        return self._pieces(self._kept(table), columns, None)

    def read(self, table: str, columns: Columns = None) -> pa.Table:
        """All finished runs, in grid order."""
        indices, rows = self._concatenated(list(self.pieces(table, columns)))
        if (indices[1:] > indices[:-1]).all():
            return rows
        return rows.take(arrays.column(np.argsort(indices, kind="stable")))

    def take(self, table: str, indices: ArrayLike, columns: Columns = None) -> pa.Table:
        """The runs at `indices`, in that order. Only the pieces that hold them are read."""
        asked = np.asarray(indices, np.int64).reshape(-1)
        if len(asked) == 0:
            return self._concatenated([next(self.pieces(table, columns))])[1].slice(0, 0)
        wanted = np.unique(asked)
        pieces = [_only(p, wanted) for p in self._pieces(self._kept(table), columns, wanted)]
        if lacking := len(wanted) - sum(len(found) for found, _ in pieces):
            raise InputError(f"{lacking:,} of the runs asked for are not finished yet")
        found, rows = self._concatenated(pieces)
        order = np.argsort(found)
        return rows.take(arrays.column(order[np.searchsorted(wanted, asked)]))

    def empty_error(self) -> InputError:
        """The error for a question about results that have no run."""
        if self.path is None:
            return InputError("this shard has no runs: there are more shards than runs")
        return InputError(f"{self.path} holds no finished run yet; run its sweep again")

    @property
    def _axes(self) -> list[str]:
        return list(dict.fromkeys([self.manifest.subject[0], *self.manifest.grid.kinds]))

    def _named(self, indices: Indices, rows: pa.Table, columns: list[str]) -> pa.Table:
        """These columns of `rows`, with the axes and agents' tables as the manifest has them."""
        named = reassembled(self.manifest, self.manifest.grid, indices, {"tables": rows})
        return named["tables"].select(columns)

    def _kept(self, table: str) -> str:
        if table == "checkpoints" and table not in self.manifest.keep:
            raise InputError("these results have no checkpoints; sweep with --checkpoints N")
        if table not in self.manifest.keep:
            kept = ",".join(self.manifest.keep)
            raise InputError(f"these results have no {table}: they were made with --keep {kept}")
        return table

    def _concatenated(self, pieces: Sequence[Piece]) -> Piece:
        if not pieces:
            raise self.empty_error()
        indices, tables = zip(*pieces, strict=True)
        return np.concatenate(indices), pa.concat_tables(tables)


def _among(indices: Indices, wanted: Indices) -> Indices:
    """The places in `indices` of those that are in the ascending `wanted`."""
    return np.flatnonzero(wanted.take(np.searchsorted(wanted, indices), mode="clip") == indices)


def _only(piece: Piece, wanted: Indices) -> Piece:
    indices, rows = piece
    places = _among(indices, wanted)
    return indices[places], rows.take(arrays.column(places))


def checked(columns: Columns, known: list[str]) -> list[str]:
    for column in columns or ():
        if column not in known:
            raise unknown("column", column, known)
    return known if columns is None else list(columns)


class MemorySource(Source):
    def __init__(
        self,
        manifest: Manifest,
        batches: Sequence[tuple[Indices, Tables]],
        attachments: Callable[[], Mapping[str, bytes]],
    ) -> None:
        self.path, self.manifest, self._attachments = None, manifest, cache(attachments)
        self._batches = sorted(batches, key=lambda batch: batch[0][0])

    @property
    def missing(self) -> int:
        return self.manifest.grid.size - sum(len(indices) for indices, _ in self._batches)

    def attachment(self, name: str) -> bytes:
        attachments = self._attachments()
        if name not in attachments:
            raise InputError(f"these results have no {name}")
        return attachments[name]

    def _pieces(self, table: str, columns: Columns, wanted: Indices | None) -> Iterator[Piece]:
        for indices, tables in self._batches:
            yield indices, tables[table].select(checked(columns, tables[table].column_names))


class FolderSource(Source):
    """The runs that a folder held when it was surveyed."""

    path: Path

    def __init__(self, path: Path, manifest: Manifest, survey: Survey | None = None) -> None:
        self.path, self.manifest, self._given = path, manifest, survey
        self._root = path.absolute()  # Reading is lazy, and the working directory may change.

    @cached_property
    def _survey(self) -> Survey:
        return self._given or Survey.of(self._root, self.manifest)

    @property
    def missing(self) -> int:
        return self.manifest.grid.size - self._survey.runs

    def attachment(self, name: str) -> bytes:
        try:
            return (self._root / ATTACHMENTS / Path(name).name).read_bytes()
        except FileNotFoundError:
            lost = self.path / ATTACHMENTS / name
            raise InputError(f"{lost} is missing; run the sweep again to restore it") from None

    def _pieces(self, table: str, columns: Columns, wanted: Indices | None) -> Iterator[Piece]:
        for batch in self._survey.whole:
            indices = self._survey.indices(batch, self.manifest.grid)
            if wanted is None or len(_among(indices, wanted)):
                yield from self._row_groups(table, batch.name, indices, columns, wanted)

    def _row_groups(
        self, table: str, name: str, indices: Indices, columns: Columns, wanted: Indices | None
    ) -> Iterator[Piece]:
        path, axes = self._root / table / name, self._axes
        with parts.opened(path) as file:
            held = file.schema_arrow.names
            last = self.manifest.table_columns if table == "tables" else []
            names = checked(columns, [*axes, *(c for c in held if c not in axes + last), *last])
            present = [column for column in names if column in held]
            counts = [file.metadata.row_group(n).num_rows for n in range(file.num_row_groups)]
            for group, inside in enumerate(np.split(indices, np.cumsum(counts)[:-1])):
                if wanted is None or len(_among(inside, wanted)):
                    rows = file.read_row_group(group, present, use_threads=False)
                    if len(rows) != len(inside):
                        raise parts.DamagedPart(path, "rows are missing")
                    yield inside, rows if present == names else self._named(inside, rows, names)


def open_folder(path: str | os.PathLike[str]) -> Source:
    """The results in a folder, finished or not. A damaged part is an `InputError` that names it."""
    folder = Path(path).expanduser()
    survey = Survey.of(folder, read_manifest(folder))
    if survey.damage:
        raise survey.damage[0]
    return FolderSource(folder, survey.manifest, survey)
