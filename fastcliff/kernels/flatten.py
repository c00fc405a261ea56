"""Lays an MDP out as the kernels read it: legal cells only, and probabilities as integers."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastcliff.envs.mdp import MDP

MOST_BRANCHES = 4
"""Up to this many outcomes a cell, comparing with all of them beats a search."""
_NEVER = 2**53  # Above every ticket.
_OVERREAD = 4  # Vector loads may run past a row's end.


@dataclass(frozen=True)
class Flat:
    fields: dict[str, Any]
    """The values of a `World`'s fields."""
    actions: int
    """The length of every row, or zero if they differ."""
    widest: int
    branches: int
    """Outcomes stored per cell, or zero if that varies."""
    draws: bool
    """Whether anything depends on the environment's generator."""
    noisy: bool


def flatten(mdp: MDP) -> Flat:
    choices = mdp.legal.sum(axis=1)
    rows = np.concatenate([[0], np.cumsum(choices)])
    offsets = np.append(mdp.offsets[:-1][mdp.legal.ravel()], mdp.offsets[-1])
    counts = np.diff(offsets)
    outcomes = np.zeros((offsets[-1], 2))
    outcomes[:, 0] = (rows[mdp.next_state] | mdp.terminated.astype(np.int64) << 63).view(float)
    outcomes[:, 1] = mdp.reward
    noisy = mdp.noise is not None and bool(mdp.noise.any())
    noise = mdp.noise if noisy else np.zeros(0)
    branches = int(counts.max()) if counts.max() <= MOST_BRANCHES else 0
    thresholds = np.zeros(0, np.int64) if branches == 1 else _thresholds(mdp.probability, offsets)
    if branches and counts.min() < branches:  # Repeat each cell's last outcome.
        padded = np.minimum(offsets[:-1, None] + np.arange(branches), offsets[1:, None] - 1).ravel()
        outcomes, thresholds = outcomes[padded], thresholds[padded]
        noise = noise[padded] if noisy else noise
    starts = np.flatnonzero(mdp.start)
    regular = choices.min() == choices.max()
    fields = {
        "states": mdp.n_states,
        "cells": int(rows[-1]),
        "rows": rows,
        "choices": np.zeros(0, np.int64) if regular else np.repeat(choices, choices),
        "offsets": np.zeros(0, np.int64) if branches else offsets,
        "thresholds": np.append(thresholds, [_NEVER] * _OVERREAD),
        "outcomes": outcomes,
        "noise": np.ascontiguousarray(noise, float),
        "starts": len(starts),
        "start_rows": rows[starts],
        "start_thresholds": _thresholds(mdp.start[starts], np.array([0, len(starts)])),
    }
    widest, draws = int(choices.max()), branches != 1 or len(starts) > 1 or noisy
    return Flat(fields, widest if regular else 0, widest, branches, draws, noisy)


def _thresholds(probability: NDArray[np.float64], offsets: NDArray[np.int64]) -> NDArray[np.int64]:
    """Each group's cumulative sums, as tickets. Its last possible outcome takes what is left."""
    counts = np.diff(offsets)
    thresholds = np.empty(len(probability), np.int64)
    for count in np.flatnonzero(np.bincount(counts)):
        places = offsets[:-1][counts == count, None] + np.arange(count)
        sums = np.cumsum(probability[places], axis=1)
        thresholds[places] = np.where(sums < sums[:, -1:], np.ceil(sums * 2.0**53), _NEVER)
    return thresholds


def shortest_episode(mdp: MDP, cap: int) -> int:
    """The fewest steps in which an episode can terminate, or `cap` if that is less."""
    firsts, frontier, seen = mdp.offsets[:: mdp.n_actions], np.flatnonzero(mdp.start), mdp.start > 0
    for length in range(1, cap):
        counts = firsts[frontier + 1] - firsts[frontier]
        shifts = np.repeat(firsts[frontier] - (np.cumsum(counts) - counts), counts)
        outcomes = shifts + np.arange(len(shifts))
        if mdp.terminated[outcomes].any():
            return length
        reached = np.unique(mdp.next_state[outcomes])
        frontier = reached[~seen[reached]]
        seen[frontier] = True
    return cap
