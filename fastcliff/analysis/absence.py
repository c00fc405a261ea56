"""Why runs have no value of a metric."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from fastcliff.analysis.selection import Selection, measured
from fastcliff.store import arrays

LOOPED = "looped"
_DIVERGED, _NO_EPISODE = "diverged", "finished no episode"
_COSTLY, _NO_OPTIMUM = "too costly to evaluate exactly", "no finite optimum is known"
_EXACT = "greedy_return", "greedy_regret", "greedy_finish"


def evidence(metric: str) -> set[str]:
    """The columns of `runs` that `count` reads."""
    exact = ("greedy_return", "greedy_finish", "greedy_loops") if metric in _EXACT else ()
    return {metric, "diverged", *exact}


def _tests(metric: str, runs: Mapping[str, Any]) -> dict[str, Any]:
    """For each cause, whether it applies to a run with no value. The first that does, counts."""
    if metric not in _EXACT:
        return {_DIVERGED: runs["diverged"] > 0, _NO_EPISODE: True}
    return {
        _DIVERGED: runs["diverged"] > 0,
        _NO_OPTIMUM: ~np.isnan(runs["greedy_return"]),
        # Under a time limit a loop has a return, unless the evaluation gave up on both numbers.
        LOOPED: (runs["greedy_loops"] > 0) & ~np.isnan(runs["greedy_finish"]),
        _COSTLY: True,
    }


def count(metric: str, piece: pa.Table) -> Counter[str]:
    """The runs of `piece` that have no value, by cause."""
    found: Counter[str] = Counter()
    if (left := np.isnan(measured(piece, metric))).any():
        runs = {column: arrays.numpy(piece[column]) for column in evidence(metric)}
        for cause, applies in _tests(metric, runs).items():
            found[cause] = int(np.count_nonzero(left & applies))
            left &= np.logical_not(applies)
    return +found


def among(selection: Selection, metric: str) -> Counter[str]:
    pieces = selection.pieces("runs", sorted(evidence(metric)))
    return sum((count(metric, piece) for _, _, piece in pieces), Counter())


def of_run(metric: str, metrics: Mapping[str, Any]) -> str:
    """The cause for one run that has no value."""
    run = {column: np.array(metrics[column], float) for column in evidence(metric)}
    return next(cause for cause, applies in _tests(metric, run).items() if applies)


def spell(causes: Counter[str]) -> str:
    """The one cause, or each with its number of runs."""
    several = len(causes) > 1
    return "; ".join(cause + f": {runs:,}" * several for cause, runs in causes.most_common())
