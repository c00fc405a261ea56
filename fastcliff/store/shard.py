"""One writer's share of a grid."""

import re
from dataclasses import dataclass
from typing import Any

from fastcliff.errors import InputError

MOST_SHARDS = 1_000_000


@dataclass(frozen=True)
class Shard:
    """Runs are dealt like cards, so every share gets its part of the slow settings.

    Each round starts one share further on: otherwise an axis with `count` values would give each
    share only one of them. The methods take a number or an array.
    """

    number: int = 0
    count: int = 1

    @classmethod
    def parse(cls, raw: Any) -> "Shard":
        text = "/".join(map(str, raw)) if isinstance(raw, tuple | list) else str(raw)
        found = re.fullmatch(r"\s*(\d{1,9})\s*/\s*(\d{1,9})\s*", text)
        if not found:
            raise InputError(f"write {raw!r} as I/N, such as 0/4")
        number, count = map(int, found.groups())
        if not 1 <= count <= MOST_SHARDS:
            raise InputError(f"the number of shards must be 1 to {MOST_SHARDS:,}")
        if number >= count:
            raise InputError(f"shards count from 0, so the last of {count} is {count - 1}/{count}")
        return cls(number, count)

    def __str__(self) -> str:
        return f"{self.number}/{self.count}"

    def dealt(self, rounds: Any) -> Any:
        """The grid index that this share gets in each of `rounds`."""
        return rounds * self.count + (self.number - rounds) % self.count

    def owns(self, indices: Any) -> Any:
        return self.dealt(indices // self.count) == indices

    def size(self, runs: int) -> int:
        """How many of a grid's `runs` are in this share."""
        full = runs // self.count
        return full + (self.dealt(full) < runs)
