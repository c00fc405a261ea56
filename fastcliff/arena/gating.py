"""The gate: is a player better than its opponent, on games that it has never seen?"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Unpack

from fastcliff.arena import verdicts
from fastcliff.arena.competition import (
    REPEATS,
    Competition,
    Findings,
    competition,
    count,
    entry,
    exploitable,
)
from fastcliff.arena.keywords import Entrant, GateOptions
from fastcliff.arena.matches import Match, Record
from fastcliff.arena.options import GATE
from fastcliff.arena.players import Player
from fastcliff.spec.options import defaults, parse
from fastcliff.spec.signatures import shows

_ROUNDING = 1e-9  # A sum of rewards may pass the stakes by this share.


@dataclass(frozen=True)
class Gate(Findings):
    @property
    def passed(self) -> bool:
        """Whether any player passed."""
        return any(row["passed"] for row in self.rows)

    def __bool__(self) -> bool:
        return self.passed


@shows(GATE, GateOptions)
def gate(player: Entrant, **options: Unpack[GateOptions]) -> Gate:
    """Test whether `player` does better than another, on fresh deals played from both seats.

    A player is a folder, the result of `train`, "random", "greedy", the name of one of the game's
    policies, `file.py:name`, or a function `(state, player) -> action`.
    """
    chosen = defaults(GATE) | parse(GATE, options)
    subject = entry(player)
    against = None if chosen["against"] is None else entry(chosen["against"])
    rows, notes, bounds, tests = [], [], [], count(subject)
    with competition([subject, against], chosen, tests) as event:
        opponent = event.opponent(against)
        for one in event.players(subject):
            match, verdict = _test(event, one, opponent, chosen["test"], tests)
            results = event.series.distinct(match)
            row = {"player": one.name, **one.setting, "against": opponent.name}
            row |= {"games": len(results), **Record.of(results).columns()}
            row |= verdict.difference.columns("difference", "ci_low", "ci_high")
            row |= {"table_share": match.share(), "passed": verdict.word == "better"}
            rows.append(row | {"verdict": verdict.word, "games_needed": verdict.games_needed})
            remarks = _remarks(event, one, opponent, match, rows[-1])
            notes += [f"{one.name} {text}" for text in remarks]
            bounds += [verdict.stakes] if verdict.stakes else []
    notes += _assumption(event, bounds)
    if tests > 1:
        notes.append(f"The bar is raised for {tests:,} tables, so that luck passes none of them.")
    return Gate(rows, notes + exploitable(event.game) * ("seed" in rows[0]))


def _assumption(event: Competition, bounds: list[float]) -> Iterator[str]:
    """What the sequential test assumed, where the game's `stakes` do not vouch for it."""
    declared = event.game.stakes
    if not bounds or (declared and max(bounds) <= event.stakes * (1 + _ROUNDING)):
        return
    why = "Results went beyond the stakes" if declared else "The game declares no stakes"
    yield (
        f"{why}, so the test assumes that no game puts a player more than "
        f"{max(bounds) if declared else min(bounds):g} ahead or behind, going by those seen. "
        "A rarer, heavier loss could reverse the verdict: set the game's stakes to the most that "
        "one game can win or lose."
    )


def _margins(
    event: Competition, player: Player, opponent: Player, stops: list[int]
) -> Iterator[Match]:
    """The player's lead in each game. In a game for one, both play the same deal."""
    stages = event.series.stages(player, opponent, stops)
    if event.series.solitary:
        return map(Match.against, stages, event.series.stages(opponent, opponent, stops))
    return stages


def _test(
    event: Competition, player: Player, opponent: Player, test: str, tests: int
) -> tuple[Match, verdicts.Verdict]:
    series = event.series
    if test == "wilson":
        match = Match.joined(list(_margins(event, player, opponent, [series.games])))
        return match, verdicts.by_wins(series, series.distinct(match), tests)
    stops = verdicts.looks(series.games, stakes_known=event.game.stakes is not None)
    return verdicts.sequential(
        series, _margins(event, player, opponent, stops), event.stakes, tests
    )


def _remarks(
    event: Competition, player: Player, opponent: Player, match: Match, row: dict[str, Any]
) -> Iterator[str]:
    rival, needed, games = opponent.name, row["games_needed"], row["games"]
    outlook = (
        f"If the gap is as it looks, about {needed:,} games would settle it."
        if needed
        else "No gap shows, so no number of games can be said to settle it."
    )
    if games < len(match.results):
        yield f"is inconclusive: it returns {row['difference']:+.3f} against {rival}, but {REPEATS}"
    else:
        yield {
            "better": f"passes: it is better than {rival}, after {games:,} games.",
            "worse": f"fails: it is worse than {rival}, after {games:,} games.",
            "open": f"is not shown to differ from {rival}. {outlook}",
            "inconclusive": f"is inconclusive: {row['wins'] + row['losses']} games were decisive, "
            f"which is too few for a verdict. {outlook}",
        }[row["verdict"]]
    if not row["passed"] and player.name != "random":
        stops = [len(match.results)]
        by_chance = next(_margins(event, Player.fixed(event.game, "random"), opponent, stops))
        if event.series.interval(match.results - by_chance.results).includes_zero:
            yield "is indistinguishable from random in these games."
    if player.view is not None and row["table_share"] == 0:
        yield "never used its table: this measures its fallback alone."
