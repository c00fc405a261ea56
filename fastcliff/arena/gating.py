"""The gate: is a player better than its opponent, on games that it has never seen?"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastcliff.arena.matches import Court, Record, critical_z
from fastcliff.arena.options import GATE
from fastcliff.arena.venue import Report, Venue, chosen, count, entrant
from fastcliff.stats.intervals import wilson

FEWEST_DECISIVE = 100
_POWER_Z = NormalDist().inv_cdf(0.8)


@dataclass(frozen=True)
class Gate(Report):
    @property
    def passed(self) -> bool:
        """Whether any player passed."""
        return any(row["passed"] for row in self.rows)

    def __bool__(self) -> bool:
        return self.passed


class _Evidence(NamedTuple):
    better: bool
    worse: bool
    effect: float
    """The advantage per game, in standard deviations."""


def gate(player: Any, **options: Any) -> Gate:
    """Test `player` (a folder, the result of `train`, "random" or "greedy") against another.

    The options are those of `fastcliff arena gate`.
    """
    options = chosen(GATE, options)
    subject, against = entrant(player), options["against"]
    against = None if against is None else entrant(against)
    venue = Venue.of([subject] if against is None else [subject, against], options)
    court, opponent, z = venue.court, venue.opponent(against), critical_z(count(subject))
    par = court.play(opponent, opponent).results if court.solitary else 0.0
    by_chance = court.play(venue.fixed("random"), opponent).results
    rows, notes = [], []
    for one in venue.players(subject):
        match = court.play(one, opponent)
        row = {"player": one.name, **one.setting, "against": opponent.name}
        row |= _judge(court, match.results - par, z, match.share())
        like_random = (
            subject != "random" and court.estimate(match.results - by_chance).includes_zero
        )
        rows.append(row)
        notes += [f"{one.name} {text}" for text in _remarks(row, like_random, one.view is not None)]
    if len(rows) > 1:
        notes.append(f"With {len(rows):,} tables, passing takes z = {z:.2f} in place of 1.96.")
    return Gate(rows, notes)


def _judge(court: Court, margins: NDArray[np.float64], z: float, share: float) -> dict[str, Any]:
    record = Record.of(margins)
    row = record.columns()
    if court.solitary:
        row |= zip(("difference", "ci_low", "ci_high"), court.estimate(margins), strict=True)
        evidence = _of_returns(court, margins, z)
    else:
        z *= court.inflation(np.sign(margins))
        evidence = _of_wins(record, z)
    if record.decisive < FEWEST_DECISIVE:
        verdict = "inconclusive"
    else:
        verdict = "better" if evidence.better else "worse" if evidence.worse else "open"
    needed = None if verdict in ("better", "worse") else _games_needed(record, evidence.effect, z)
    passed = verdict == "better"
    return row | {
        "table_share": share,
        "passed": passed,
        "verdict": verdict,
        "games_needed": needed,
    }


def _of_wins(record: Record, z: float) -> _Evidence:
    low, high = wilson(record.wins, record.decisive, z)
    effect = (record.wins - record.losses) / math.sqrt(max(1, record.decisive) * sum(record))
    return _Evidence(low > 0.5, high < 0.5, effect)


def _of_returns(court: Court, margins: NDArray[np.float64], z: float) -> _Evidence:
    mean, low, high = court.estimate(margins, level=2 * NormalDist().cdf(z) - 1)
    return _Evidence(low > 0, high < 0, mean / (float(margins.std()) or abs(mean) or 1))


def _games_needed(record: Record, effect: float, z: float) -> int | None:
    """A fresh series that settles it four times in five, if the advantage is as it looks."""
    if effect == 0:
        return None
    enough_decisive = 1.2 * FEWEST_DECISIVE * sum(record) / record.decisive
    return math.ceil(max(((z + _POWER_Z) / effect) ** 2, enough_decisive))


def _remarks(row: dict[str, Any], like_random: bool, tabled: bool) -> Iterator[str]:
    rival, needed = row["against"], row["games_needed"]
    outlook = (
        f"If the gap is as it looks, about {needed:,} fresh games (another --seed) would settle it."
        if needed
        else "No gap shows, so no number of games can be said to settle it."
    )
    yield {
        "better": f"passes: it is better than {rival}.",
        "worse": f"fails: it is worse than {rival}.",
        "open": f"is not shown to differ from {rival}. {outlook}",
        "inconclusive": f"is inconclusive: {row['wins'] + row['losses']} games were decisive, "
        f"and a verdict takes {FEWEST_DECISIVE}. {outlook}",
    }[row["verdict"]]
    if like_random:
        yield "is indistinguishable from random in these games."
    if tabled and row["table_share"] == 0:
        yield "never used its table: this measures its fallback alone."
