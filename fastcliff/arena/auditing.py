"""The audit: what a table holds, when it is used, and whether that helps."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastcliff.arena.core.decide import ONE_SIDED_Z
from fastcliff.arena.core.layout import LISTED, MERGED, NO_BETTER, TOO_FEW, UNSEEN
from fastcliff.arena.matches import Estimate, Match
from fastcliff.arena.options import GATE
from fastcliff.arena.players import Player, Policy
from fastcliff.arena.table import Table
from fastcliff.arena.trained import Trained
from fastcliff.arena.venue import Report, Venue, chosen, entrant
from fastcliff.errors import InputError

Row = dict[str, Any]
_NOTABLE = 0.05  # The smallest share that the diagnosis brings up.


def audit(tables: Any, **options: Any) -> Report:
    """Examine each table of a folder, or of the result of `train`.

    The options are those of `fastcliff arena audit`.
    """
    options = chosen(GATE, options)
    subject, against = entrant(tables), options["against"]
    if not isinstance(subject, Trained):
        raise InputError(f"{subject} has no table to audit; give a folder from arena train")
    against = None if against is None else entrant(against)
    venue = Venue.of([subject] if against is None else [subject, against], options)
    court, opponent = venue.court, venue.opponent(against)
    off = court.play(venue.fixed(venue.policy.fallback), opponent).results
    warning = _fallback_warning(venue, opponent, off)
    rows, notes = [], []
    for player in venue.players(subject):
        on = court.play(player, opponent, survey=True)
        effect = court.estimate(on.results - off)
        row = {"player": player.name, **player.setting}
        row |= _contents(player.table, venue.policy.min_visits) | _decisions(on)
        row |= {"return_on": float(on.results.mean()), "return_off": float(off.mean())}
        row |= zip(("effect", "effect_low", "effect_high"), effect, strict=True)
        rows.append(row)
        row["diagnosis"] = " ".join([*_diagnosis(row, effect, venue.policy), *warning])
        notes.append(f"{player.name}: {row['diagnosis']}")
    return Report(rows, notes)


def _fallback_warning(venue: Venue, opponent: Player, off: NDArray[np.float64]) -> list[str]:
    """A table can improve on random play and still be far worse than no table at all."""
    court = venue.court
    if venue.policy.fallback != "random" or not court.engine.game.baseline:
        return []
    baseline = court.play(venue.fixed("greedy"), opponent).results
    if not court.estimate(baseline - off).low > 0:
        return []
    return [f"The baseline alone returns {baseline.mean():+.3f}, so it is the better fallback."]


def _contents(table: Table, min_visits: int) -> Row:
    cells = len(table.keys)
    visits = table.visits if cells else np.zeros(1, np.int64)
    median, high = np.quantile(visits, [0.5, 0.9], method="lower").tolist()
    flat, unresolved = _undiscriminating(table) if cells else (0, 0)
    counts = {
        "once_share": (table.visits == 1).sum(),
        "thin_share": (table.visits < min_visits).sum(),
        "mixed_share": table.mixed.sum(),
        "flat_share": flat,
        "unresolved_share": unresolved,
    }
    return {
        "keys": len(table.starts),
        "cells": cells,
        "visits_median": median,
        "visits_p90": high,
        "visits_max": int(visits.max()),
        **{name: int(number) / max(1, cells) for name, number in counts.items()},
    }


def _undiscriminating(table: Table) -> tuple[int, int]:
    """Cells under keys whose means are all equal, and under keys where none is clearly the better.

    A cell with a visit or two has no variance of its own to speak of, so all use the table's.
    """
    starts, visits, means = table.starts, table.visits, table.means
    sizes = np.diff(starts, append=len(means))
    spread = table.squares.sum() + (visits * (means - np.average(means, weights=visits)) ** 2).sum()
    # Intervals of this width miss each other at the one-sided level, given equal visits.
    reach = ONE_SIDED_Z * np.sqrt(spread / visits.sum() / visits / 2)
    flat = np.maximum.reduceat(means, starts) == np.minimum.reduceat(means, starts)
    apart = np.maximum.reduceat(means - reach, starts) > np.minimum.reduceat(means + reach, starts)
    return sizes[flat].sum(), sizes[~apart].sum()


def _decisions(match: Match) -> Row:
    return {
        "merged_share": int(match.tally[MERGED]) / max(1, int(match.tally[LISTED])),
        "table_share": match.share(),
        "fallback_unseen": match.share(UNSEEN),
        "fallback_few_visits": match.share(TOO_FEW),
        "fallback_no_better": match.share(NO_BETTER),
    }


def _diagnosis(row: Row, effect: Estimate, policy: Policy) -> Iterator[str]:
    if row["table_share"] == 0:
        yield f"The table was never used, so this is the {policy.fallback} fallback's play."
    else:
        verb = "helps" if effect.low > 0 else "does harm" if effect.high < 0 else "shows no effect"
        yield (
            f"The table {verb}: it makes {row['table_share']:.1%} of decisions, and moves the mean "
            f"return by {effect} from the {policy.fallback} fallback's {row['return_off']:+.3f}."
        )
    yield from _evidence(row, policy)
    yield from _keys(row)


def _evidence(row: Row, policy: Policy) -> Iterator[str]:
    if row["fallback_unseen"] >= _NOTABLE:
        how = "played at random" if policy.fallback == "random" else "left to the baseline"
        yield f"{row['fallback_unseen']:.0%} of decisions meet an unseen key, and are {how}."
    if row["fallback_few_visits"] >= _NOTABLE:
        yield (
            f"{row['fallback_few_visits']:.0%} of decisions lack cells with {policy.min_visits:,} "
            "visits: train longer, or use a coarser key."
        )
    if row["table_share"] > 0 and max(row["visits_median"], policy.min_visits) < 10:
        yield f"It trusts cells on little evidence: the median is {row['visits_median']} visit(s)."
    if row["unresolved_share"] >= 0.5:
        yield (
            f"{row['unresolved_share']:.0%} of cells are under keys whose values cannot tell "
            f"actions apart, and {row['flat_share']:.0%} under keys with just one value."
        )


def _keys(row: Row) -> Iterator[str]:
    if row["merged_share"] > 0:
        yield f"The action key merges {row['merged_share']:.0%} of legal actions into others."
    if row["mixed_share"] >= _NOTABLE:
        yield f"{row['mixed_share']:.0%} of cells average the results of different actions."
