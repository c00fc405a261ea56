"""The runs of a sweep: a product of axes that is addressed by index and never listed."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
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
        for number in np.flatnonzero(np.bincount(blocks)):
            block, inside = self.blocks[number], blocks == number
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

    @cached_property
    def _seed_spans(self) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Each range's first seed, and the number of seeds before it."""
        counts = np.array([len(span) for span in self.seeds])
        return np.array([span.start for span in self.seeds]), np.cumsum(counts) - counts
