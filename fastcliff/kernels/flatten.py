"""Lays an MDP out as the kernels read it: legal cells only, and probabilities as integers."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastcliff.envs.mdp import MDP

MOST_ACTIONS = 16
"""Rows up to this length are compiled in, and read in vectors."""
MOST_BRANCHES = 4
"""Up to this many outcomes a cell, comparing with all of them beats a search."""
_NEVER = 2**53  # Above every ticket.
_NONE = np.zeros(0, np.int64)


@dataclass(frozen=True)
class Flat:
    fields: dict[str, Any]
    """The values of a `World`'s fields."""
    actions: int
    """The length of every row, or zero if they differ or are long."""
    widest: int
    branches: int
    """Outcomes stored per cell, or zero if that varies."""
    draws: bool
    """Whether anything depends on the environment's generator."""
    noisy: bool


def flatten(mdp: MDP) -> Flat:
    choices, most = mdp.legal.sum(axis=1), int(np.diff(mdp.offsets).max())
    regular, branches = (
        choices.min() == choices.max() <= MOST_ACTIONS,
        most if most <= MOST_BRANCHES else 0,
    )
    own, rows = _rows(mdp, choices, may_share=regular and branches > 0)
    cells = np.flatnonzero(mdp.legal & own[:, None])
    firsts, lasts = mdp.offsets[cells, None], mdp.offsets[cells + 1, None] - 1
    # With a fixed number of branches, a cell that has fewer repeats its last outcome.
    kept = np.minimum(firsts + np.arange(branches), lasts).ravel() if branches else slice(None)
    arrivals = rows[mdp.next_state[kept]] | mdp.terminated[kept].astype(np.int64) << 63
    noisy = mdp.noise is not None and bool(mdp.noise.any())
    thresholds = _thresholds(mdp.probability, mdp.offsets)[kept] if most > 1 else _NONE
    starts = np.flatnonzero(mdp.start)
    fields = {
        "states": mdp.n_states,
        "cells": len(cells),
        "rows": rows,
        "kept_rows": np.append(0, np.cumsum(choices)),
        "choices": _NONE if regular else np.repeat(choices, choices),
        "offsets": _NONE if branches else np.append(firsts, mdp.offsets[-1]),
        "thresholds": np.append(thresholds, _NEVER),  # `row_at` may read one more.
        "outcomes": np.column_stack([arrivals.view(float), mdp.reward[kept]]),
        "noise": _NONE if mdp.noise is None else np.array(mdp.noise[kept]),
        "starts": len(starts),
        "start_rows": rows[starts],
        "start_thresholds": _thresholds(mdp.start[starts], np.array([0, len(starts)])),
    }
    widest, draws = int(choices.max()), most > 1 or len(starts) > 1 or noisy
    return Flat(fields, widest if regular else 0, widest, branches, draws, noisy)


def _rows(mdp: MDP, choices: NDArray[np.int64], may_share: bool) -> tuple[Any, Any]:
    """Which states have a row of their own, and every state's row.

    Nothing is ever learned about goals, holes and walls, so one row can serve them all.
    """
    active = (mdp.start > 0) | (not may_share)
    active[mdp.next_state[~mdp.terminated]] = True
    own, stand_in = active.copy(), active.argmin()
    own[stand_in] = True
    rows = np.cumsum(choices * own) - choices
    return own, np.where(active, rows, rows[stand_in])


def _thresholds(probability: NDArray[np.float64], offsets: NDArray[np.int64]) -> NDArray[np.int64]:
    """Each group's cumulative sums, as tickets. Its last possible outcome takes what is left."""
    counts = np.diff(offsets)
    thresholds = np.empty(len(probability), np.int64)
    for count in np.flatnonzero(np.bincount(counts)[1:]) + 1:
        places = offsets[:-1][counts == count, None] + np.arange(count)
        sums = np.cumsum(probability[places], axis=1)
        thresholds[places] = np.where(sums < sums[:, -1:], np.ceil(sums * 2.0**53), _NEVER)
    return thresholds
