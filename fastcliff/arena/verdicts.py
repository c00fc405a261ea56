"""The gate's two tests. Each lets an equal player pass at most 2.5% of the time.

For the sequential test that needs a true bound on the stakes. No test of a mean can do without
one, since a loss too rare to have been seen can be heavy enough to cancel any lead.
"""

import math
from collections.abc import Iterable
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastcliff.arena.matches import Interval, Match, Record, Series
from fastcliff.stats.intervals import wilson
from fastcliff.stats.sequential import Sample

ALPHA = 0.025
FEWEST_DECISIVE = 100
FIRST_LOOK, FIRST_LOOK_AT_UNKNOWN_STAKES = 100, 800
"""A rare, heavy loss must have had its chance to show."""
_POWER_Z = NormalDist().inv_cdf(0.8)
_MIXTURE_COST = 1.3  # In log capital: what it costs not to know the best share to bet.


class Verdict(NamedTuple):
    word: str
    """`better`, `worse`, `open` or `inconclusive`."""
    difference: Interval
    games_needed: int | None = None
    stakes: float | None = None
    """The largest lead in one game that the sequential test took to be possible."""


def looks(games: int, stakes_known: bool) -> list[int]:
    """The numbers of games after which the sequential test looks: whole deals, ever fewer."""
    stops = [FIRST_LOOK if stakes_known else FIRST_LOOK_AT_UNKNOWN_STAKES]
    while stops[-1] < games:
        stops.append(stops[-1] + 2 * max(25, stops[-1] // 16))
    return [*stops[:-1], games]


def sequential(
    series: Series, stages: Iterable[Match], stakes: float, tests: int = 1
) -> tuple[Match, Verdict]:
    """Read `stages` until the mean result per deal is shown to differ from 0, or they end."""
    alpha, parts, sample, varied = ALPHA / tests, [], Sample.of(np.zeros(0)), False
    for part in stages:
        parts.append(part)
        varied = varied or not series.repeats(Match.joined([_first_deal(series, parts[0]), part]))
        sample = sample.plus(series.by_deal(part.results))
        stakes = max(stakes, float(np.abs(part.results).max()))
        if varied and stakes and any(s.exceeds(0, stakes, alpha) for s in (sample, -sample)):
            break
    match, stakes = Match.joined(parts), stakes or 1.0
    if not varied or not len(sample.values):
        mean = float(series.distinct(match).mean())
        return match, Verdict("inconclusive", Interval(mean, -stakes, stakes))
    deals = series.by_deal(match.results)
    difference = Interval(float(deals.mean()), *sample.interval(stakes, alpha))
    if sample.exceeds(0, stakes, alpha) or (-sample).exceeds(0, stakes, alpha):
        word = "better" if difference.mean > 0 else "worse"
        return match, Verdict(word, difference, stakes=stakes)
    word = "open" if Record.of(match.results).decisive >= FEWEST_DECISIVE else "inconclusive"
    if difference.mean == 0:
        return match, Verdict(word, difference, stakes=stakes)
    capital = _MIXTURE_COST - math.log(alpha)
    by_spread = (math.sqrt(2 * capital) + _POWER_Z) ** 2 * deals.var() / difference.mean**2
    needed = max(by_spread, 1.5 * capital * stakes / abs(difference.mean))
    return match, Verdict(word, difference, series.engine.game.players * math.ceil(needed), stakes)


def _first_deal(series: Series, match: Match) -> Match:
    size = series.engine.game.players
    return match._replace(results=match.results[:size], traces=match.traces[:size])


def by_wins(series: Series, margins: NDArray[np.float64], tests: int = 1) -> Verdict:
    """Whether the Wilson bound of wins among decisive games clears a half (with Bonferroni)."""
    record, difference = Record.of(margins), series.interval(margins)
    z = max(1.96, NormalDist().inv_cdf(1 - ALPHA / tests)) * _inflation(series, np.sign(margins))
    low, high = wilson(record.wins, record.decisive, z)
    if record.decisive >= FEWEST_DECISIVE and not low <= 0.5 <= high:
        return Verdict("better" if low > 0.5 else "worse", difference)
    word = "open" if record.decisive >= FEWEST_DECISIVE else "inconclusive"
    if record.wins == record.losses or len(margins) <= series.engine.game.players:
        return Verdict(word, difference)
    effect = (record.wins - record.losses) / math.sqrt(record.decisive * len(margins))
    enough_decisive = 1.2 * FEWEST_DECISIVE * len(margins) / record.decisive
    return Verdict(
        word, difference, math.ceil(max(((z + _POWER_Z) / effect) ** 2, enough_decisive))
    )


def _inflation(series: Series, signs: NDArray[np.float64]) -> float:
    """The factor by which sharing deals raises a mean's standard error; never below 1.

    A deal's luck usually cancels between its games. But if a deal suits one player in both
    seats, Wilson's interval, which takes games as independent, is too narrow.
    """
    deviations = signs - signs.mean()
    alone = (deviations**2).sum()
    together = ((series.engine.game.players * series.by_deal(deviations)) ** 2).sum()
    return float(together / alone) ** 0.5 if together > alone else 1.0
