"""Several folders, read as one sweep."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property, reduce

import numpy as np
import pyarrow as pa

from fastcliff.errors import InputError
from fastcliff.spec import values
from fastcliff.spec.digests import same_code
from fastcliff.spec.grid import Grid
from fastcliff.spec.options import Kind
from fastcliff.store import arrays
from fastcliff.store.environments import FOLDER_COLUMN, EnvironmentRecord, Key
from fastcliff.store.frames import assemble
from fastcliff.store.manifest import Manifest, first_difference, merged_kinds
from fastcliff.store.runset import Indices, RunSet
from fastcliff.store.source import Columns, Piece, Source

_SHARED = "episodes", "steps", "bin", "checkpoints", "log_checkpoints"
"""The settings without which runs of two folders cannot be set side by side."""


class Joined(Source):
    """Its grid is the union of the folders'. A run that several of them hold is read once.

    It has the tables and metrics that every folder has. Environments of one name and the same
    recorded options, but with other rules, are told apart by the further axis `env_folder`.
    """

    def __init__(self, sources: Sequence[Source]) -> None:
        _check(sources)
        self.path, self.sources = None, sources
        self._schemas: dict[str, list[pa.Schema]] = {}
        parts = _told_apart(sources)
        self._grids, first = [part.grid for part in parts], parts[0]
        kinds = reduce(merged_kinds, (grid.kinds for grid in self._grids))
        seeds = values.seeds([f"{s[0]}-{s[-1]}" for grid in self._grids for s in grid.seeds])
        grid = Grid.union(kinds, seeds, (block for grid in self._grids for block in grid.blocks))
        records = {
            record.key: replace(record, file=record.file and f"{number}/{record.file}")
            for number, part in enumerate(parts)
            for record in part.environments
        }
        self.manifest = replace(
            first,
            subject=("env", ", ".join(grid.values["env"])),
            grids=(grid,),
            keep=tuple(table for table in first.keep if all(table in p.keep for p in parts)),
            environments=tuple(records.values()),
            tables={method: own for part in parts for method, own in part.tables.items()},
            metrics={k: v for k, v in first.metrics.items() if all(k in p.metrics for p in parts)},
        )

    @cached_property
    def missing(self) -> int:
        there = sum(len(indices) for indices, _ in self.pieces("runs", ["diverged"]))
        return self.manifest.grid.size - there

    def attachment(self, name: str) -> bytes:
        number, _, name = name.partition("/")
        return self.sources[int(number)].attachment(name)

    def _pieces(self, table: str, columns: Columns, wanted: Indices | None) -> Iterator[Piece]:
        grid = self.manifest.grid
        seen = RunSet(grid.size, sum(s.manifest.grid.size - s.missing for s in self.sources))
        if table not in self._schemas:
            self._schemas[table] = [_own_fields(source, table) for source in self.sources]
        schemas = self._schemas[table]
        fields = pa.unify_schemas(schemas, promote_options="permissive")
        names = list(columns or [*grid.kinds, *fields.names])
        for source, own_grid, schema in zip(self.sources, self._grids, schemas, strict=True):
            own = [name for name in names if name in schema.names]
            there = None if wanted is None else np.sort(own_grid.find(grid, wanted))
            for own_indices, piece in source._pieces(table, own or schema.names[:1], there):
                indices = grid.find(own_grid, own_indices)
                new = ~seen.holds(indices)
                seen.add(indices)
                if new.any():
                    piece = piece if new.all() else piece.filter(arrays.column(new))
                    yield indices[new], self._relabelled(indices[new], piece, fields, names)

    def _relabelled(
        self, indices: Indices, piece: pa.Table, fields: pa.Schema, names: list[str]
    ) -> pa.Table:
        grid, own = self.manifest.grid, {}
        for field in fields:
            if field.name in piece.column_names:
                own[field.name] = piece[field.name].combine_chunks().cast(field.type)
            elif field.name in names:
                own[field.name] = pa.nulls(len(piece), field.type)
        table = assemble(self.manifest.subject, grid, grid.take(indices), {"": own})[""]
        described = [fields.field(name) if name in own else table.field(name) for name in names]
        return pa.table(table.select(names).columns, pa.schema(described, table.schema.metadata))


def _own_fields(source: Source, table: str) -> pa.Schema:
    """A table's fields besides the axes, which the joint grid supplies."""
    _, piece = next(source.pieces(table))
    return pa.schema([f for f in piece.schema if f.name not in source.manifest.grid.kinds])


def _check(sources: Sequence[Source]) -> None:
    for number, source in enumerate(sources):
        if source.missing == source.manifest.grid.size:
            raise source.empty_error()
        for other in sources[:number]:
            theirs, ours = other.manifest, source.manifest
            shared = (
                {name: m.settings.get(name) or None for name in _SHARED} for m in (theirs, ours)
            )
            both = theirs.code.keys() & ours.code.keys()
            digests = {name: sorted([theirs.code[name], ours.code[name]], key=len) for name in both}
            changed = sorted(name for name in both if not same_code(*digests[name]))
            why = first_difference(*shared) or (changed and f"the code of {changed[0]} differs")
            if why:
                raise InputError(
                    f"cannot join {source.path} with {other.path}: {why}, so their runs are not "
                    "comparable; load each by itself"
                )


def _told_apart(sources: Sequence[Source]) -> list[Manifest]:
    """The folders' manifests, with the same columns for the same setting."""
    parts = [source.manifest for source in sources]
    parts = [reduce(Manifest.in_terms_of, parts, part) for part in parts]
    rules: dict[Key, set[tuple[str, int]]] = {}
    for record in (record for part in parts for record in part.environments):
        rules.setdefault(record.key, set()).add((record.digest, record.max_steps))
    if all(len(versions) == 1 for versions in rules.values()):
        return parts
    return [_with_folder(part, str(s.path)) for part, s in zip(parts, sources, strict=True)]


def _with_folder(manifest: Manifest, folder: str) -> Manifest:
    column = {FOLDER_COLUMN: folder}
    records: list[EnvironmentRecord] = [
        replace(record, columns={**record.columns, **column}) for record in manifest.environments
    ]
    kinds: dict[str, Kind] = {"env": "string", FOLDER_COLUMN: "string", **manifest.grid.kinds}
    return replace(manifest.relabelled(kinds, lambda _: column), environments=tuple(records))
