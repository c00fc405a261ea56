"""Plays fresh games between two players, on every core."""

from dataclasses import dataclass
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastcliff.arena.core.layout import CAUSES, FROM_TABLE
from fastcliff.arena.engine import Engine
from fastcliff.arena.players import Player
from fastcliff.arena.table import bits
from fastcliff.arena.workers import map_threads
from fastcliff.stats.intervals import mean_interval, wilson

_CHUNKS_PER_THREAD, _LARGEST_CHUNK, _UNCOMPILED_CHUNK = 4, 20_000, 20


class Match(NamedTuple):
    results: NDArray[np.float64]
    """Of each game, for the first player."""
    tally: NDArray[np.int64]
    """Of the first player's decisions."""

    def share(self, cause: int = FROM_TABLE) -> float:
        """The share of decisions that had this cause; 0 without a table."""
        return int(self.tally[cause]) / max(1, int(self.tally[:CAUSES].sum()))


class Record(NamedTuple):
    wins: int
    draws: int
    losses: int

    @classmethod
    def of(cls, margins: NDArray[np.float64]) -> "Record":
        wins, losses = int((margins > 0).sum()), int((margins < 0).sum())
        return cls(wins, len(margins) - wins - losses, losses)

    @property
    def decisive(self) -> int:
        return self.wins + self.losses

    def columns(self) -> dict[str, Any]:
        low, high = wilson(self.wins, self.decisive)
        rate = self.wins / self.decisive if self.decisive else None
        return {**self._asdict(), "win_rate": rate, "wilson_low": low, "wilson_high": high}


class Estimate(NamedTuple):
    mean: float
    low: float
    high: float

    @property
    def includes_zero(self) -> bool:
        return not (self.low > 0 or self.high < 0)

    def __str__(self) -> str:
        return f"{self.mean:+.3f} ({self.low:+.3f} to {self.high:+.3f})"


def critical_z(tests: int) -> float:
    """The bar that holds the chance of any false pass among `tests` to 2.5% (Bonferroni)."""
    return max(1.96, NormalDist().inv_cdf(1 - 0.025 / tests))


@dataclass(frozen=True)
class Court:
    """A fixed series of deals. Game `n` is dealt alike whoever plays, and on whichever thread."""

    engine: Engine
    games: int
    seed: int
    threads: int

    @property
    def solitary(self) -> bool:
        return self.engine.game.players == 1

    def estimate(self, values: NDArray[np.float64], level: float = 0.95) -> Estimate:
        """The mean of one value per game. The independent unit is the deal, and not the game."""
        mean, deals = float(values.mean()), self._by_deal(values - values.mean())
        spread = deals.std(ddof=1) * len(deals) / len(values) if len(deals) > 1 else np.nan
        return Estimate(mean, *mean_interval(mean, spread, len(deals), level))

    def inflation(self, values: NDArray[np.float64]) -> float:
        """The factor by which sharing deals raises a mean's standard error; never below 1.

        A deal's luck usually cancels between its games. But if a deal suits one player in both
        seats, Wilson's interval, which takes games as independent, is too narrow.
        """
        deviations = values - values.mean()
        alone, together = (deviations**2).sum(), (self._by_deal(deviations) ** 2).sum()
        return float(together / alone) ** 0.5 if together > alone else 1.0

    def _by_deal(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.add.reduceat(values, np.arange(0, len(values), self.engine.game.players))

    def play(self, player: Player, opponent: Player, survey: bool = False) -> Match:
        """`player` takes each seat in turn. In a game for one, it plays alone."""
        players, slots, cells = self._seat(player, player if self.solitary else opponent)
        if survey:
            players["surveys"][0] = players["needs_legal"][0] = True
        results, kernel = np.empty(self.games), self.engine.kernel("contest")
        threads, chunk = self._division()

        def work(first: int) -> NDArray[np.int64]:
            desk = self.engine.desk(players, slots, cells)
            with self.engine.explaining(desk):
                kernel(desk, self.seed, first, results[first : first + chunk])
            return desk.tally[0]

        tallies = map_threads(work, range(0, self.games, chunk), threads)
        return Match(results, np.sum(tallies, axis=0))

    def _division(self) -> tuple[int, int]:
        """Threads, and games to a chunk: small enough to balance, and to notice Ctrl-C."""
        if not self.engine.compiled:
            return 1, _UNCOMPILED_CHUNK
        even = -(-self.games // (_CHUNKS_PER_THREAD * self.threads))
        return self.threads, min(even, _LARGEST_CHUNK)

    def _seat(self, first: Player, second: Player) -> tuple[NDArray[Any], ...]:
        """Both players' records, and their tables end to end."""
        (slots, cells), (more_slots, more_cells) = first.packed, second.packed
        players = np.concatenate([one.record(self.engine.game) for one in (first, second)])
        players["first_slot"], players["bits"] = (0, len(slots)), (bits(slots), bits(more_slots))
        all_slots = np.concatenate([slots, more_slots])
        all_slots["start"][len(slots) :] += len(cells)
        return players, all_slots, np.concatenate([cells, more_cells])
