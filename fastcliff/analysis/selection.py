"""Some settings and seeds of a sweep, and the numbers that their runs produced."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import starmap
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from fastcliff.analysis import selectors
from fastcliff.analysis.metrics import Metric
from fastcliff.analysis.selectors import UNUSED, Selector
from fastcliff.errors import InputError
from fastcliff.spec.grid import Grid
from fastcliff.stats.moments import Floats
from fastcliff.stats.scores import Scores
from fastcliff.store import arrays
from fastcliff.store.source import Source

Indices = NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class Selection:
    """A *row* is a position in `settings`. The axis columns on disk are never read."""

    source: Source
    settings: Indices
    """Ascending. A setting's runs start at the grid index `setting * grid.seed_count`."""
    places: Indices | None = None
    """Ascending positions among the grid's seeds; None for all of them."""

    @classmethod
    def of(cls, source: Source) -> "Selection":
        """Every setting and seed that has a finished run."""
        grid = source.manifest.grid
        if not source.missing:
            return cls(source, np.arange(grid.size // grid.seed_count))
        if source.missing == grid.size:
            raise InputError(f"{source.path} holds no finished run yet; run its sweep again")
        settings, seen = [], np.zeros(grid.seed_count, bool)
        for indices, _ in source.pieces("runs", ["diverged"]):
            settings.append(np.unique(indices // grid.seed_count))
            seen[indices % grid.seed_count] = True
        return cls(source, np.unique(np.concatenate(settings)), np.flatnonzero(seen))

    def __len__(self) -> int:
        return len(self.settings)

    @property
    def grid(self) -> Grid:
        return self.source.manifest.grid

    @property
    def seed_count(self) -> int:
        return self.grid.seed_count if self.places is None else len(self.places)

    @cached_property
    def codes(self) -> dict[str, NDArray[np.int32]]:
        """Per axis, each row's index into `grid.values`, or `UNUSED`."""
        return self.grid.take(self.settings * self.grid.seed_count).codes

    @cached_property
    def varying(self) -> list[str]:
        """The axes that tell the rows apart, after the method."""
        used = {column: codes[codes != UNUSED] for column, codes in self.codes.items()}
        return [c for c, codes in used.items() if c != "method" and (codes != codes[:1]).any()]

    def take(self, rows: Iterable[int]) -> "Selection":
        return replace(self, settings=self.settings[np.unique(np.fromiter(rows, np.int64))])

    def where(self, selector: Selector) -> "Selection":
        """The runs that match every clause of `selector`."""
        rows, places = self.matches(selector), self.places
        for axis, raw in selectors.clauses(selector):
            if axis.column == "seed":
                places = self._places_of(axis.parse(raw), places)
        return self if selector is None else Selection(self.source, self.settings[rows], places)

    def matches(self, selector: Selector) -> Indices:
        """The rows that match `selector`, whatever it says of seeds."""
        keep = np.ones(len(self), bool)
        for axis, raw in selectors.clauses(selector):
            if axis.column != "seed":
                keep &= np.isin(self.codes[axis.column], selectors.codes(self.grid, axis, raw))
        if not keep.any():
            raise InputError(f"no run matches {selector}")
        return np.flatnonzero(keep)

    def only(self, selector: Selector) -> int:
        """The one row that `selector` means."""
        rows = self.matches(selector)
        if len(rows) > 1:
            names = self.labels(rows[:12]) + [""] * (len(rows) - 12)
            subject = f"{selector} matches" if selector else "there are"
            raise InputError(
                f"{subject} {len(rows):,} settings; name one of: "
                + selectors.listing(names, between="; ")
            )
        return int(rows[0])

    def _places_of(self, wanted: Sequence[range], among: Indices | None) -> Indices:
        seeds = np.concatenate([span.start + np.arange(len(span)) for span in self.grid.seeds])
        firsts, lasts = np.array([(span.start, span.stop - 1) for span in wanted]).T
        inside = (seeds >= firsts[0]) & (
            seeds <= lasts[np.searchsorted(firsts, seeds, "right") - 1]
        )
        places = np.flatnonzero(inside) if among is None else among[inside[among]]
        if not len(places):
            raise InputError(
                f"no run here has seed {_spans(wanted)}; the sweep has {_spans(self.grid.seeds)}"
            )
        return places

    def values(self, column: str, rows: Any = slice(None)) -> list[Any]:
        """An axis's value in each row; None where it is unused."""
        return np.array([*self.grid.values[column], None], object)[
            self.codes[column][rows]
        ].tolist()

    def axis_columns(self, rows: Any = slice(None)) -> dict[str, list[Any]]:
        """The columns that begin a report."""
        columns = {column: self.values(column, rows) for column in self.codes}
        key, name = self.source.manifest.subject
        return {key: [name] * len(columns["method"]), **columns}

    def labels(self, rows: Any = slice(None), columns: Sequence[str] | None = None) -> list[str]:
        """For each row, the shortest selector that names it."""
        columns = ["method", *self.varying] if columns is None else columns
        cells = [
            [f"{column}={selectors.spell(v)}" * (v is not None) for v in self.values(column, rows)]
            for column in columns
        ]
        blank = [""] * len(self.settings[rows])
        return [",".join(filter(None, row)) for row in zip(blank, *cells, strict=True)]

    def groups(self, columns: Sequence[str], rows: Indices | None = None) -> list[Indices]:
        """The rows, split by their values of `columns`, in the order of the axes."""
        rows = np.arange(len(self)) if rows is None else rows
        if not columns:
            return [rows]
        keys = np.array([self.codes[column][rows] for column in columns])
        order = np.lexsort(keys[::-1])
        return np.split(rows[order], 1 + np.flatnonzero(np.diff(keys[:, order]).any(axis=0)))

    def pieces(self, table: str, columns: list[str]) -> Iterator[tuple[Indices, Indices, pa.Table]]:
        """Stream the selected runs: each one's row, its position among the seeds, and its data."""
        whole = self.places is None and len(self) * self.seed_count == self.grid.size
        empty = True
        for indices, piece in starmap(in_order, self.source.pieces(table, columns)):
            rows = indices // self.grid.seed_count
            places = indices - rows * self.grid.seed_count
            if not whole:
                rows, keep = _find(self.settings, rows)
                if self.places is not None:
                    places, wanted = _find(self.places, places)
                    keep &= wanted
                if not keep.all():
                    rows, places = rows[keep], places[keep]
                    piece = piece.filter(arrays.column(keep))
            if len(rows):
                empty = False
                yield rows, places, piece
        if empty:
            raise InputError("none of the selected runs has finished; run the sweep again")

    def first_finished(self) -> int:
        """The position among the grid's seeds of the first run that is there."""
        _, places, _ = next(self.pieces("runs", ["diverged"]))
        return int(places[0] if self.places is None else self.places[places[0]])

    def scores(self, metric: Metric) -> Scores:
        """`metric` by row and seed."""
        values = np.full(len(self) * self.seed_count, np.nan)
        failed = np.zeros(len(values), bool)
        for rows, places, piece in self.pieces("runs", sorted({metric.name, "diverged"})):
            cells, found = rows * self.seed_count + places, measured(piece, metric.name)
            values[cells], failed[cells] = found, np.isnan(found)
        shape = len(self), self.seed_count
        return Scores(values.reshape(shape), failed.reshape(shape), metric.sign)


def measured(piece: pa.Table, column: str) -> Floats:
    """A metric's values. A run that diverged has none: stopping early must not look like thrift."""
    values = arrays.numpy(piece[column]).astype(float, copy=False)
    diverged = arrays.numpy(piece["diverged"])
    return np.where(diverged, np.nan, values) if column != "diverged" and diverged.any() else values


def in_order(indices: Indices, piece: pa.Table) -> tuple[Indices, pa.Table]:
    """Sort runs by index. Extending a sweep, with names in another order, leaves them unsorted."""
    if (indices[1:] > indices[:-1]).all():
        return indices, piece
    order = np.argsort(indices)
    return indices[order], piece.take(arrays.column(order))


def _find(ascending: Indices, wanted: Indices) -> tuple[Indices, NDArray[np.bool_]]:
    places = np.minimum(np.searchsorted(ascending, wanted), len(ascending) - 1)
    return places, ascending[places] == wanted


def _spans(seeds: Sequence[range]) -> str:
    return selectors.listing([f"{s[0]}-{s[-1]}" if s[0] < s[-1] else s[0] for s in seeds])
