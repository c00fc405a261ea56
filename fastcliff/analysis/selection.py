"""Some settings and seeds of a sweep, and a stream of their runs."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import starmap
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from fastcliff.analysis import near_loops, selectors
from fastcliff.analysis.selectors import UNUSED, Selector
from fastcliff.errors import InputError
from fastcliff.spec.grid import Grid
from fastcliff.spec.options import SEEDS
from fastcliff.store import arrays
from fastcliff.store.environments import is_environment_column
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
            raise source.empty_error()
        settings = places = np.zeros(0, np.int64)
        seen: list[Indices] = []
        for indices, _ in source.pieces("runs", ["diverged"]):
            settings = np.union1d(settings, indices // grid.seed_count)
            seen.append(np.unique(indices % grid.seed_count))
            if sum(map(len, seen)) > len(places):  # Merging no oftener keeps the time near linear.
                places, seen = np.unique(np.concatenate([places, *seen])), []
        return cls(source, settings, np.unique(np.concatenate([places, *seen])))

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
    def seeds(self) -> Indices:
        places = np.arange(self.grid.seed_count) if self.places is None else self.places
        return self.grid.take(places).seeds

    @cached_property
    def varying(self) -> list[str]:
        """The axes that tell the rows apart, besides the method."""
        own = [c for c in self.codes if c != "method" and not is_environment_column(c)]
        return [*self.problem_columns, *self.varying_within([], own)]

    @cached_property
    def problem_columns(self) -> list[str]:
        """Those of `env` and its options that vary. A *problem* is one combination of them."""
        options = [c for c in self.codes if c != "env" and is_environment_column(c)]
        within = self.varying_within(["env"], options, unused=True)
        return [*self.varying_within([], ["env"]), *within]

    @cached_property
    def problems(self) -> list[Indices]:
        return self.groups(self.problem_columns)

    @cached_property
    def tunable(self) -> list[str]:
        """The axes that tell one method's settings apart on one problem."""
        return self.varying_within([*self.problem_columns, "method"], self.varying)

    def varying_within(
        self, keys: Sequence[str], columns: Iterable[str], unused: bool = False
    ) -> list[str]:
        """Those of `columns` that differ between rows with the same `keys`.

        With `unused`, having no value differs from having one.
        """
        order = np.concatenate(groups := self.groups(keys))
        group = np.repeat(np.arange(len(groups)), [len(rows) for rows in groups])

        def varies(codes: NDArray[np.int32]) -> bool:
            counted = (codes != UNUSED) | unused
            return bool(((np.diff(codes[counted]) != 0) & (np.diff(group[counted]) == 0)).any())

        return [column for column in columns if varies(self.codes[column][order])]

    def take(self, rows: Iterable[int]) -> "Selection":
        return replace(self, settings=self.settings[np.unique(np.fromiter(rows, np.int64))])

    def where(self, selector: Selector) -> "Selection":
        """The runs that match every clause of `selector`."""
        rows, places = self.matches(selector), self.places
        for column, raw in selectors.clauses(self.grid, selector):
            if column == "seed":
                places = self._places_of(SEEDS.parse(raw), places)
        return self if selector is None else Selection(self.source, self.settings[rows], places)

    def mask(self, selector: Selector) -> NDArray[np.bool_]:
        """Whether each row matches `selector`, whatever it says of seeds."""
        keep = np.ones(len(self), bool)
        for column, raw in selectors.clauses(self.grid, selector):
            if column != "seed":
                wanted = selectors.codes(self.grid, column, raw)
                keep &= np.isin(self.codes.get(column, UNUSED), wanted)
        return keep

    def matches(self, selector: Selector) -> Indices:
        """The rows that match `selector`; at least one."""
        if not (keep := self.mask(selector)).any():
            raise InputError(f"no run matches {selector}")
        return np.flatnonzero(keep)

    def only(self, selector: Selector, rows: Indices | None = None) -> int:
        """The one row that `selector` means, where it matches `rows`."""
        rows = self.matches(selector) if rows is None else rows
        if len(rows) > 1:
            names = self.labels(rows[:12]) + [""] * (len(rows) - 12)
            subject = f"{selector} matches" if selector else "there are"
            raise InputError(
                f"{subject} {len(rows):,} settings; name one of: "
                + selectors.listing(names, between="; ")
            )
        return int(rows[0])

    def _places_of(self, wanted: Sequence[range], among: Indices | None) -> Indices:
        seeds = replace(self, places=among).seeds
        firsts, lasts = np.array([(span.start, span.stop - 1) for span in wanted]).T
        inside = (seeds >= firsts[0]) & (
            seeds <= lasts[np.searchsorted(firsts, seeds, "right") - 1]
        )
        places = np.flatnonzero(inside) if among is None else among[inside]
        if not len(places):
            raise InputError(
                f"no run here has seed {_spans(wanted)}; the sweep has {_spans(self.grid.seeds)}"
            )
        return places

    def values(self, column: str, rows: Any = slice(None)) -> list[Any]:
        """An axis's value in each row; None where it is unused."""
        return self._decoded([*self.grid.values.get(column, ()), None], column, rows)

    def _decoded(self, by_code: list[Any], column: str, rows: Any) -> list[Any]:
        codes = self.codes[column] if column in self.codes else np.full(len(self), UNUSED)
        return np.array(by_code, object)[codes[rows]].tolist()

    def setting(self, row: int) -> dict[str, Any]:
        """The value of each axis that the row uses."""
        used = (item for item in self.codes.items() if item[1][row] != UNUSED)
        return {column: self.grid.values[column][codes[row]] for column, codes in used}

    @property
    def leading(self) -> list[str]:
        """The columns that begin a report: the method, and the axes that vary."""
        return list(dict.fromkeys([*self.problem_columns, "method", *self.varying]))

    def labels(self, rows: Any = slice(None), columns: Sequence[str] | None = None) -> list[str]:
        """For each row, the shortest selector that names it."""
        cells = []
        for column in self.leading if columns is None else columns:
            texts = [f"{column}={text}" for text in selectors.spellings(self.grid.values[column])]
            unset = f"{column}=none" * (column in self.problem_columns)
            cells.append(self._decoded([*texts, unset], column, rows))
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

    def pieces(
        self, table: str, columns: list[str] | None
    ) -> Iterator[tuple[Indices, Indices, pa.Table]]:
        """Stream the selected runs: each one's row, its position among the seeds, and its data."""
        whole = self.places is None and len(self) * self.seed_count == self.grid.size
        empty = True
        marking = table == "runs" and near_loops.unmarked(self.source)
        if marking := marking and not set(near_loops.MARKED).isdisjoint(columns or ()):
            columns = sorted({*(columns or ()), *near_loops.MARKED})
        for indices, piece in starmap(in_order, self.source.pieces(table, columns)):
            piece = near_loops.mark(self.source, indices, piece) if marking else piece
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
        """The position among the grid's seeds of the lowest that has a finished run."""
        place = min(places.min() for _, places, _ in self.pieces("runs", ["diverged"]))
        return int(place if self.places is None else self.places[place])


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
