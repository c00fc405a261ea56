"""Each run's reward, steps and finished episodes, summed over windows of episodes or of steps."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from fastcliff.analysis import metrics
from fastcliff.analysis.lists import unroll
from fastcliff.analysis.scores import scores
from fastcliff.analysis.selection import Indices, Selection
from fastcliff.errors import InputError
from fastcliff.stats.moments import Floats, percentiles
from fastcliff.store.environments import record_of

MOST_POINTS = 100_000
SHORT = 1 / 400
"""The share of a curve's steps up to which an episode is short."""
_CELLS = 1 << 20
"""Items or windows worked on at a time."""
Sums = Iterator[tuple[Indices, Indices, Floats, Floats]]
"""Rows, positions among the seeds, and two sums as [runs, windows]; NaN once a run has ended."""


class _Ends(NamedTuple):
    """Where some runs ended. Each is 0 for a run that diverged."""

    episodes: Indices
    steps: Floats
    reward: Floats
    """NaN if unknown."""


class Windows:
    """Windows along the `clock`, "episode" or "step", up to where half of the runs have ended.

    The default `width` is the smallest round number that gives at most `points` of them. With
    `growing`, each is a constant factor wider than the last, for a logarithmic axis.
    """

    def __init__(
        self, selection: Selection, clock: str, width: int | None, points: int, growing: bool
    ) -> None:
        self.selection, self.clock = selection, clock
        self.bin = selection.source.manifest.settings["bin"]
        self.episodes = self.extents = scores(selection, "episodes").values
        if clock == "step":
            self.extents = scores(selection, "steps").values
            known = "reward_rate" in metrics.held(selection.source)
            rates = scores(selection, "reward_rate").values if known else np.nan
            cut = scores(selection, "truncated").values
            self.cut_off = 2 * np.nansum(cut) > np.nansum(self.episodes)
            """Whether most episodes run to the limit, and so end in step with each other."""
            self.reward = self.extents * rates
        span = int(np.fmax.reduce(percentiles(self.extents, [50])[0], initial=1))
        unit = self.bin if clock == "episode" else 1
        self.width = -(-(width or _round_up(span / points)) // unit) * unit
        if span > self.width * MOST_POINTS:
            raise InputError(f"a curve has at most {MOST_POINTS:,} points; smooth over more")
        firsts = np.arange(0, span, self.width)
        if growing and width is None:
            firsts = unit * np.unique(
                (np.geomspace(1, 1 + span / unit, points)[:-1] - 1).astype(int)
            )
        self.edges = np.append(firsts, span)

    def sums(self, amount: str, per: str) -> Sums:
        """`amount` and `per` are each "reward", "steps" or "episodes"."""
        column = "returns" if amount == "reward" else "lengths"
        needed = [column] if self.clock == "episode" else ["lengths", "returns"]
        for rows, places, piece in self.selection.pieces("curves", needed):
            finished = np.nan_to_num(self.episodes[rows, places]).astype(np.int64)
            step = max(1, _CELLS // max(len(self.edges), int(finished.max()) // self.bin))
            for part in (slice(first, first + step) for first in range(0, len(rows), step)):
                cells = rows[part], places[part]
                if self.clock == "episode":
                    found = self._by_episode(piece[part][column], finished[part])
                else:
                    ends = _Ends(
                        finished[part], np.nan_to_num(self.extents[cells]), self.reward[cells]
                    )
                    sums = self._by_step(piece[part], ends, whole_episodes=per == "episodes")
                    found = np.where(sums["steps"] > 0, [sums[amount], sums[per]], np.nan)
                yield *cells, found[0], found[1]

    def _by_episode(self, lists: pa.ChunkedArray, episodes: Indices) -> Any:
        items, counts = unroll(lists)
        firsts, bins = np.cumsum(counts) - counts, -(-self.edges // self.bin)
        bounds = firsts[:, None] + np.minimum(bins, counts[:, None])
        inside, sums = bounds < len(items), np.zeros(bounds.shape)
        sums[inside] = np.add.reduceat(items, bounds[inside]) if len(items) else 0
        sums, weights = sums[:, :-1], np.diff(np.minimum(bins * self.bin, episodes[:, None]))
        # Items are means, and a run's last may hold fewer episodes.
        if self.bin > 1 and len(items):
            lacking = np.diff(bounds) * self.bin - weights
            sums = sums * self.bin - lacking * items[firsts + counts - 1, None]
        return np.where(weights > 0, [sums, weights], np.nan)

    def _by_step(self, piece: pa.Table, ends: _Ends, whole_episodes: bool) -> dict[str, Floats]:
        """An episode's reward is spread evenly over its steps, the unfinished last one's too.

        A short episode is itself shared among the windows that it spans. A long one counts where it
        ends: shares would give a run's first steps too many episodes, and its last steps too few.
        """
        (reward, counts), (steps, _), (episodes, _) = (
            self._totals(piece[column], ends.episodes, counting)
            for column, counting in (("returns", False), ("lengths", False), ("lengths", True))
        )
        limit = record_of(self.selection.source, self.selection.setting(0)).max_steps
        span = self.edges[-1]
        short = max(SHORT * span, limit if self.cut_off and 10 * limit <= span else 0)
        stops, steps = np.cumsum(counts), np.rint(steps)
        last_steps = ends.steps - np.diff(_running(steps)[np.append(0, stops)])
        last_reward = ends.reward - np.diff(_running(reward)[np.append(0, stops)])
        kept = (last_steps > short * whole_episodes) & ~np.isnan(last_reward)
        reward, steps, episodes = (
            np.insert(totals, stops, np.where(kept, last, 0))
            for totals, last in ((reward, last_reward), (steps, last_steps), (episodes, 0))
        )
        clock, stops = _running(steps), stops + np.arange(1, len(stops) + 1)
        starts = clock[stops - counts - 1, None]
        times = np.minimum(
            starts + self.edges, np.where(ends.steps[:, None], clock[stops, None], 0)
        )
        long = steps > short * episodes
        shared = {"reward": reward, "episodes": episodes * ~long}
        sums = {k: np.diff(np.interp(times, clock, _running(v))) for k, v in shared.items()}
        sums["episodes"] += np.diff(
            _running(episodes * long)[clock.searchsorted(times, "right") - 1]
        )
        return sums | {"steps": np.diff(times)}

    def _totals(
        self, lists: pa.ChunkedArray, episodes: Indices, counting: bool
    ) -> tuple[Floats, Indices]:
        """Each item's sum over its episodes, or with `counting` their number; and items per run.

        Neighbouring items of a very long run are merged, so that it needs no copy of its own size.
        """
        items, counts = unroll(lists)
        if len(counts) == 1 and len(items) > _CELLS:
            starts = np.append(
                np.arange(0, len(items) - 1, len(items) // _CELLS + 1), len(items) - 1
            )
            items = (
                np.diff(starts, append=len(items)) if counting else np.add.reduceat(items, starts)
            )
            counts = np.array([len(items)])
        elif counting:
            items = np.ones(len(items))
        totals, live = items * float(self.bin), (episodes > 0) & (counts > 0)
        lasts = np.cumsum(counts)[live] - 1
        totals[lasts] = items[lasts] * ((episodes[live] - 1) % self.bin + 1)
        return totals, counts


def _round_up(least: float) -> int:
    round_numbers = (digit * 10**power for power in range(19) for digit in (1, 2, 5))
    return next(number for number in round_numbers if number >= least)


def _running(amounts: NDArray[Any]) -> Floats:
    return np.concatenate([[0.0], np.cumsum(amounts)])
