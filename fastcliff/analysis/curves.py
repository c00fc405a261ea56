"""Mean learning curves, streamed, so that a sweep may be far larger than memory.

Each run is averaged over windows first, and the interval is then taken across runs. Smoothing the
mean afterwards would leave a band that belongs to the unsmoothed curve.
"""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from fastcliff.analysis.metrics import METRICS
from fastcliff.analysis.selection import Indices, Selection
from fastcliff.errors import InputError
from fastcliff.stats.moments import Floats, Moments, percentiles, ratio
from fastcliff.store import arrays

MOST_POINTS = 100_000
_CELLS = 1 << 20
"""Items or windows worked on at a time."""


class Curves(NamedTuple):
    x: Floats
    """[points]: the middle of each window."""
    window: int
    moments: Moments
    """[settings, points], over the runs that got that far."""
    runs: Indices
    """[settings]: the runs that did not diverge. Those that did are left out."""
    diverged: Indices


def mean_curves(
    selection: Selection, column: str, by: str, window: int | None = None, points: int = 100
) -> Curves:
    """The curves of `column`, "returns" or "lengths", against "episode" or "step".

    The default `window` is the smallest round number that gives at most `points` points.
    """
    size = selection.source.manifest.settings["bin"]
    episodes = selection.scores(METRICS["episodes"])
    extents = episodes if by == "episode" else selection.scores(METRICS["steps"])
    span = int(np.fmax.reduce(percentiles(extents.values, [50])[0], initial=1))
    edges = _edges(span, window or _round_up(span / points), size if by == "episode" else 1)
    moments = Moments(len(selection), len(edges) - 1)
    needed = [column] if by == "episode" else sorted({column, "lengths"})
    for rows, places, piece in selection.pieces("curves", needed):
        finished = np.nan_to_num(episodes.values[rows, places]).astype(np.int64)
        step = max(1, _CELLS // max(len(edges), int(finished.max()) // size))
        for first in range(0, len(rows), step):
            part = slice(first, first + step)
            means = _windows(piece[part], column, by, finished[part], size, edges)
            moments.add(rows[part], means)
    x = (edges[:-1] + 1 + edges[1:]) / 2
    runs = np.count_nonzero(~np.isnan(episodes.values), axis=1)
    return Curves(x, int(edges[1]), moments, runs, episodes.failed.sum(axis=1))


def unroll(lists: pa.ChunkedArray) -> tuple[NDArray[Any], Indices]:
    """The items of a list column, end to end, and the length of each list."""
    joined = lists.chunk(0) if lists.num_chunks == 1 else lists.combine_chunks()
    return arrays.numpy(joined.flatten()), np.diff(arrays.numpy(joined.offsets)).astype(np.int64)


def _round_up(least: float) -> int:
    round_numbers = (digit * 10**power for power in range(19) for digit in (1, 2, 5))
    return next(number for number in round_numbers if number >= least)


def _edges(span: int, window: int, size: int) -> Indices:
    """Where windows begin and end. A window holds whole bins of `size` episodes."""
    window = -(-window // size) * size
    if span > window * MOST_POINTS:
        raise InputError(f"a curve has at most {MOST_POINTS:,} points; smooth over more")
    return np.append(np.arange(0, span, window), span)


def _windows(
    piece: pa.Table, column: str, by: str, episodes: Indices, size: int, edges: Indices
) -> Floats:
    """[runs, points]: each run's mean in each window; NaN after its last episode."""
    items, counts = unroll(piece[column])
    weights = _weights(counts, episodes, size)
    totals = np.append(items * weights, 0.0)  # The spare item lets a window start at the very end.
    firsts = (np.cumsum(counts) - counts)[:, None]
    if by == "episode":
        bounds = firsts + np.minimum(-(-edges // size), counts[:, None])
        sums = np.add.reduceat(totals, bounds.reshape(-1)).reshape(bounds.shape)[:, :-1]
        ends = np.minimum(-(-edges // size) * size, episodes[:, None])
        return ratio(sums, np.diff(ends))
    # An episode that straddles windows is shared among them, so that a long one is not lost.
    clock = _running(np.rint(unroll(piece["lengths"])[0] * weights))
    lasts = firsts + np.where(episodes > 0, counts, 0)[:, None]
    times = np.minimum(clock[firsts] + edges, clock[lasts])
    sums, shares = (
        np.diff(np.interp(times, clock, _running(amounts)))
        for amounts in (totals[:-1], np.broadcast_to(weights, items.shape))
    )
    return ratio(sums, shares)


def _weights(counts: Indices, episodes: Indices, size: int) -> Floats | float:
    """The episodes in each item: `size`, but for a run's last bin, which may hold fewer."""
    if size == 1:
        return 1.0
    weights, live = np.full(counts.sum(), float(size)), episodes > 0
    weights[np.cumsum(counts)[live] - 1] = (episodes[live] - 1) % size + 1
    return weights


def _running(amounts: NDArray[Any]) -> Floats:
    return np.concatenate([[0.0], np.cumsum(amounts)])
