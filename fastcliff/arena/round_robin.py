"""The league: every player against every other."""

from collections import Counter
from dataclasses import dataclass, replace
from itertools import combinations
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from fastcliff.arena.matches import Court, Estimate, Record
from fastcliff.arena.options import MEASURE
from fastcliff.arena.players import Player
from fastcliff.arena.venue import Report, Venue, chosen, count, entrant
from fastcliff.errors import InputError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_PLAYERS = 100
_ROUNDING = 1e-12  # Equal scores, summed in different orders, share a rank.
Records = dict[tuple[str, str], Record]


@dataclass(frozen=True)
class League(Report):
    """`rows` has one for each player and opponent, in the order of the `ranking`."""

    ranking: list[dict[str, Any]]

    @property
    def win_rates(self) -> list[list[float | None]]:
        """Of each row's player against each column's, both in the order of the ranking."""
        rates = {(row["player"], row["against"]): row["win_rate"] for row in self.rows}
        names = [row["player"] for row in self.ranking]
        return [[rates.get((player, rival)) for rival in names] for player in names]

    def plot(self, path: str | Path | None = None) -> "Figure":
        """The heat map of `win_rates`, saved if `path` is given."""
        from fastcliff.analysis.figures.style import save
        from fastcliff.arena.heat_map import heat_map

        figure = heat_map([row["player"] for row in self.ranking], self.win_rates)
        if path is not None:
            save(figure, path)
        return figure


def league(*players: Any, **options: Any) -> League:
    """A round robin of folders, results of `train`, "random" and "greedy". Each table is a player.

    The options are those of `fastcliff arena league`.
    """
    entrants = list(map(entrant, players))
    total = sum(map(count, entrants))
    if not 2 <= total <= MOST_PLAYERS:
        raise InputError(f"a league takes from 2 to {MOST_PLAYERS} players, not {total:,}")
    venue = Venue.of(entrants, chosen(MEASURE, options))
    field = _distinct([player for one in entrants for player in venue.players(one)])
    records, scores = (_alone if venue.court.solitary else _in_pairs)(venue.court, field)
    ranking = _ranking(scores)
    rows = [
        {**row, "against": rival["player"], **records[row["player"], rival["player"]].columns()}
        for row in ranking
        for rival in ranking
        if rival is not row
    ]
    meaning = "return" if venue.court.solitary else "share of points, a draw counting half"
    note = f"The score is the mean {meaning}. Intervals are 95%, and uncorrected."
    return League(rows, [note], ranking)


def _distinct(players: list[Player]) -> list[Player]:
    """Players that share a name are numbered."""
    names = Counter(player.name for player in players)
    return [
        replace(player, name=f"{player.name} #{place}") if names[player.name] > 1 else player
        for place, player in enumerate(players, 1)
    ]


def _enter(records: Records, first: Player, second: Player, margins: Any) -> None:
    record = records[first.name, second.name] = Record.of(margins)
    records[second.name, first.name] = Record(*reversed(record))


def _in_pairs(court: Court, field: list[Player]) -> tuple[Records, dict[str, Estimate]]:
    """All matches share their deals, so the deal is the independent unit of a player's score."""
    records: Records = {}
    leads = {player.name: np.zeros(court.games, np.int8) for player in field}
    for first, second in combinations(field, 2):
        signs = np.sign(court.play(first, second).results).astype(np.int8)
        _enter(records, first, second, signs)
        leads[first.name] += signs
        leads[second.name] -= signs
    rivals = len(field) - 1
    return records, {name: court.estimate(0.5 + lead / rivals / 2) for name, lead in leads.items()}


def _alone(court: Court, field: list[Player]) -> tuple[Records, dict[str, Estimate]]:
    """In a game for one, the higher return on the same deal wins."""
    records: Records = {}
    returns = {player.name: court.play(player, player).results for player in field}
    for first, second in combinations(field, 2):
        _enter(records, first, second, returns[first.name] - returns[second.name])
    return records, {name: court.estimate(results) for name, results in returns.items()}


def _ranking(scores: dict[str, Estimate]) -> list[dict[str, Any]]:
    rows = [
        {
            "rank": 1 + sum(other.mean > score.mean + _ROUNDING for other in scores.values()),
            "player": name,
            **dict(zip(("score", "score_low", "score_high"), score, strict=True)),
        }
        for name, score in scores.items()
    ]
    return sorted(rows, key=lambda row: row["rank"])
