"""Plays fresh games between two players, on every core.

Workers import this module, and start sooner without SciPy, so statistics are imported where used.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastcliff.arena.core.layout import CAUSES, FIRST, FROM_TABLE
from fastcliff.arena.engine import Engine, Lineup
from fastcliff.arena.players import Player
from fastcliff.arena.table import Names, bits
from fastcliff.arena.workers import TRIAL_GAMES, Workers, chunks


class Match(NamedTuple):
    results: NDArray[np.float64]
    """Of each game, for the first player."""
    traces: NDArray[np.int64]
    """A hash of each game's course."""
    tally: NDArray[np.int64]
    """Of the first player's decisions."""

    @classmethod
    def joined(cls, parts: Sequence["Match"]) -> "Match":
        if len(parts) == 1:
            return parts[0]
        results, traces, tallies = zip(*parts, strict=True)
        return cls(np.concatenate(results), np.concatenate(traces), np.sum(tallies, axis=0))

    def against(self, other: "Match") -> "Match":
        """By how much it did better than `other`, game by game."""
        return Match(self.results - other.results, 3 * self.traces + other.traces, self.tally)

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
        from fastcliff.stats.intervals import wilson

        low, high = wilson(self.wins, self.decisive)
        rate = self.wins / self.decisive if self.decisive else None
        return {**self._asdict(), "win_rate": rate, "wilson_low": low, "wilson_high": high}


class Interval(NamedTuple):
    mean: float
    low: float
    high: float

    @property
    def includes_zero(self) -> bool:
        return self.low <= 0 <= self.high

    def columns(self, *names: str) -> dict[str, float]:
        return dict(zip(names, map(float, self), strict=True))

    def __str__(self) -> str:
        return f"{self.mean:+.3f} ({self.low:+.3f} to {self.high:+.3f})"


@dataclass(frozen=True)
class Series:
    """A fixed series of deals. Game `n` is dealt alike whoever plays, and on whichever worker."""

    engine: Engine
    games: int
    seed: int = 0
    opening: int = 0
    workers: tuple[Workers, Any] | None = None
    """With their handle for the engine."""
    report: Callable[[int], None] = lambda games: None
    """Is told of games as they are played."""

    @property
    def solitary(self) -> bool:
        return self.engine.game.players == 1

    def by_deal(self, values: NDArray[Any]) -> NDArray[np.float64]:
        """The mean of each whole deal's games. A last game without its twin is left out."""
        if self.solitary:
            return values
        return (values[: len(values) - 1 : 2] + values[1::2]) / 2

    def interval(self, values: NDArray[np.float64], level: float = 0.95) -> Interval:
        """The mean of one value per game. The independent unit is the deal, and not the game."""
        from fastcliff.stats.intervals import mean_interval, skewness

        deals = self.by_deal(values)
        mean = float((deals if len(deals) else values).mean())
        if (n := len(deals)) < 2:
            return Interval(mean, np.nan, np.nan)
        deviations = deals - mean
        sd = np.sqrt(np.einsum("i,i", deviations, deviations) / (n - 1))
        cubes = np.einsum("i,i,i", deviations, deviations, deviations)
        return Interval(mean, *mean_interval(mean, sd, n, level, skew=skewness(cubes, sd, n)))

    def repeats(self, match: Match) -> bool:
        """Whether every deal went just like the first, so that the rest add no evidence."""
        size = self.engine.game.players
        return all((items[size:] == items[:-size]).all() for items in match[:2])

    def distinct(self, match: Match) -> NDArray[np.float64]:
        """The results that count."""
        return match.results[: self.engine.game.players] if self.repeats(match) else match.results

    def play(self, player: Player, opponent: Player, games: int = 0, audit: bool = False) -> Match:
        """`player` takes each seat in turn. In a game for one, it plays alone."""
        return Match.joined(list(self.stages(player, opponent, [games or self.games], audit)))

    def stages(
        self, player: Player, opponent: Player, stops: Sequence[int], audit: bool = False
    ) -> Iterator[Match]:
        """The games up to each of `stops` in turn. Few are played before they are asked for."""
        lineup = self._lineup(player, player if self.solitary else opponent)
        if audit:
            lineup.players["counts_merged"][FIRST] = lineup.players["needs_legal"][FIRST] = True
        workers, engine = self.workers or (Workers(), self.engine)
        trial = self.seed, self.opening, range(min(TRIAL_GAMES, stops[-1]))
        parts, played = [], 0
        with workers.sharing(lineup) as shared:
            if not self.engine.trusted and not workers.agree(
                _trial, trial, (self.engine, engine), (lineup, shared)
            ):
                workers, engine, shared = Workers(), self.engine, lineup
            cuts = (chunks(*span, workers.count, self.engine) for span in pairwise([0, *stops]))
            tasks = ((self.seed, self.opening, games) for cut in cuts for games in cut)
            for part in workers.map(_contest, tasks, engine, shared):
                parts.append(part)
                played += len(part.results)
                self.report(len(part.results))
                if played in stops:
                    yield Match.joined(parts)
                    parts = []

    def _lineup(self, first: Player, second: Player) -> Lineup:
        (slots, cells), (more_slots, more_cells) = first.packed, second.packed
        players = np.concatenate([one.record(self.engine.game) for one in (first, second)])
        players["first_slot"], players["bits"] = (0, len(slots)), (bits(slots), bits(more_slots))
        all_slots = np.concatenate([slots, more_slots])
        all_slots["start"][len(slots) :] += len(cells)
        return Lineup(players, all_slots, np.concatenate([cells, more_cells]))


def _contest(engine: Engine, lineup: Lineup, task: tuple[int, int, range]) -> Match:
    (seed, opening, games), kernel, work = task, engine.kernel("contest"), engine.workspace(lineup)
    results, traces = np.empty(len(games)), np.empty(len(games), np.int64)
    with engine.explaining(work):
        engine.translator.names = Names({}, {})  # Or they would pile up.
        kernel(work, seed, games.start, opening, results, traces)
    return Match(results, traces, work.tally[FIRST].copy())


def _trial(engine: Engine, lineup: Lineup, task: tuple[int, int, range]) -> list[bytes]:
    return [column.tobytes() for column in _contest(engine, lineup, task)]
