"""The runs of a sweep: a product of axes that is addressed by index and never listed."""

import math
from bisect import bisect_right
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastcliff.errors import InputError
from fastcliff.spec.options import Axis, Kind

MOST_RUNS = 10**10
MOST_BLOCKS = 10_000


@dataclass(frozen=True)
class Block:
    """One combination of the named axes, with the product of the numeric axes that it uses."""

    names: dict[str, str | None]
    """Each string column's value; None where it is unused."""
    numeric: tuple[str, ...]
    """The numeric columns in use, slowest first. The seed follows them, fastest of all."""


@dataclass(frozen=True)
class Rows:
    """Some runs of a grid, column by column."""

    blocks: NDArray[np.int64]
    """Each run's index into `Grid.blocks`."""
    codes: dict[str, NDArray[np.int32]]
    """Per column but the seed, each run's index into `Grid.values[column]`; -1 for null."""
    seeds: NDArray[np.int64]


@dataclass(frozen=True)
class Grid:
    """Runs in grid order: by block, then by each numeric axis, then by seed."""

    kinds: dict[str, Kind]
    """Every axis column, the seed included, in the order that results have them."""
    values: dict[str, tuple[Any, ...]]
    """The values of each column but the seed."""
    seeds: tuple[range, ...]
    blocks: tuple[Block, ...]

    @classmethod
    def of(
        cls,
        axes: Sequence[Axis],
        chosen: Mapping[str, Any],
        uses: Callable[[Mapping[str, str]], Collection[str]],
    ) -> "Grid":
        """The product of the parsed values in `chosen`, which go by option name.

        `uses` is given one value of every string column, and answers with the columns that matter
        to such a run. The others are null there, and do not multiply it.
        """
        values = {axis.column: tuple(chosen[axis.name]) for axis in axes if axis.column != "seed"}
        kinds = {axis.column: axis.kind for axis in axes}
        named = [column for column in values if kinds[column] == "string"]
        if math.prod(len(values[column]) for column in named) > MOST_BLOCKS:
            raise InputError(f"the named axes pass the limit of {MOST_BLOCKS:,} combinations")
        blocks = {}
        for combination in product(*(values[column] for column in named)):
            names = dict(zip(named, combination, strict=True))
            used = uses(names)
            block = Block(
                {column: name if column in used else None for column, name in names.items()},
                tuple(column for column in values if column in used and column not in names),
            )
            blocks[tuple(block.names.values())] = block
        grid = cls(kinds, values, tuple(chosen["seeds"]), tuple(blocks.values()))
        if grid.size > MOST_RUNS:
            raise InputError(
                f"{grid.size:,} runs pass the limit of {MOST_RUNS:,}; take fewer seeds or values"
            )
        return grid

    @cached_property
    def seed_count(self) -> int:
        return sum(span.stop - span.start for span in self.seeds)

    @cached_property
    def starts(self) -> list[int]:
        """The index of each block's first run, and then the number of runs."""
        settings = (math.prod(len(self.values[c]) for c in block.numeric) for block in self.blocks)
        return [0, *accumulate(count * self.seed_count for count in settings)]

    @property
    def size(self) -> int:
        return self.starts[-1]

    def uses(self, column: str) -> bool:
        """Whether any run has a value in `column`."""
        return column == "seed" or any(
            column in block.numeric or block.names.get(column) is not None for block in self.blocks
        )

    def take(self, indices: NDArray[np.int64]) -> Rows:
        """The runs at `indices`."""
        starts = np.array(self.starts)
        blocks = np.searchsorted(starts, indices, side="right") - 1
        settings, places = np.divmod(indices - starts[blocks], self.seed_count)
        codes = {column: np.full(len(indices), -1, np.int32) for column in self.values}
        for block, inside in self._groups(blocks):
            for column, name in block.names.items():
                if name is not None:
                    codes[column][inside] = self.values[column].index(name)
            rest = settings[inside]
            for column in reversed(block.numeric):
                if len(self.values[column]) == 1:
                    codes[column][inside] = 0
                else:
                    rest, codes[column][inside] = np.divmod(rest, len(self.values[column]))
        firsts, before = self._seed_spans
        span = np.searchsorted(before, places, side="right") - 1
        return Rows(blocks, codes, firsts[span] + (places - before[span]))

    def numbers(self, rows: Rows, column: str) -> NDArray[Any]:
        """A numeric column's value in each of `rows`; zero where it is null."""
        return np.array([*self.values[column], 0], self.kinds[column])[rows.codes[column]]

    def find(self, other: "Grid", indices: NDArray[np.int64]) -> NDArray[np.int64]:
        """Where the runs at `indices` of `other` lie in this grid; -1 for those that it lacks."""
        if other == self:
            return indices
        rows, found = other.take(indices), np.full(len(indices), -1)
        for block, inside in other._groups(rows.blocks):
            if block not in self.blocks:
                continue
            places = self._seed_places(rows.seeds[inside])
            settings, held = np.zeros_like(places), places >= 0
            for column in block.numeric:
                ours = _places(self.values[column], other.values[column])
                codes = ours[rows.codes[column][inside]]
                settings, held = settings * len(self.values[column]) + codes, held & (codes >= 0)
            start = self.starts[self.blocks.index(block)]
            found[inside] = np.where(held, start + settings * self.seed_count + places, -1)
        return found

    def lacks(self, other: "Grid") -> str | None:
        """Names some runs of `other` that are not in this grid; None if it contains them all."""
        if list(self.kinds.items()) != list(other.kinds.items()):
            return f"the axes {', '.join(other.kinds)}"
        for column in filter(other.uses, other.values):
            ours = set(self.values[column] if self.uses(column) else ())
            if extra := [value for value in other.values[column] if value not in ours]:
                return f"{column} {', '.join(map(str, extra[:3]))}{', ...' * (len(extra) > 3)}"
        if (seed := self._seed_lacking(other)) is not None:
            return f"seed {seed}"
        for block in other.blocks:
            if block not in self.blocks:
                return ", ".join(f"{c} {name}" for c, name in block.names.items() if name)
        return None

    def _seed_lacking(self, other: "Grid") -> int | None:
        starts = [span.start for span in self.seeds]
        for span in other.seeds:
            ours = self.seeds[bisect_right(starts, span.start) - 1]
            if span.start not in ours:
                return span.start
            if span.stop > ours.stop:
                return ours.stop
        return None

    def _seed_places(self, seeds: NDArray[np.int64]) -> NDArray[np.int64]:
        firsts, before = self._seed_spans
        span = np.searchsorted(firsts, seeds, side="right") - 1
        offsets = seeds - firsts[span]
        held = (span >= 0) & (offsets < np.diff(before, append=self.seed_count)[span])
        return np.where(held, before[span] + offsets, -1)

    def _groups(self, blocks: NDArray[np.int64]) -> Iterator[tuple[Block, Any]]:
        """Each block in `blocks`, with a selector of its rows: a slice, if they are in order."""
        counts = np.bincount(blocks)
        stops, ordered = np.cumsum(counts), (blocks[1:] >= blocks[:-1]).all()
        for number in np.flatnonzero(counts):
            span = slice(stops[number] - counts[number], stops[number])
            yield self.blocks[number], span if ordered else blocks == number

    @cached_property
    def _seed_spans(self) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Each range's first seed, and the number of seeds before it."""
        counts = np.array([len(span) for span in self.seeds])
        return np.array([span.start for span in self.seeds]), np.cumsum(counts) - counts


def _places(ours: Sequence[Any], wanted: Sequence[Any]) -> NDArray[np.int64]:
    place = {value: number for number, value in enumerate(ours)}
    return np.array([place.get(value, -1) for value in wanted])
