"""Lays environments out as the kernels read them, with probabilities as integers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastcliff.envs.checks import cell_sums, offsets_of
from fastcliff.envs.family import joined
from fastcliff.envs.game import Game
from fastcliff.envs.mdp import MDP
from fastcliff.jit.struct import Constants

FEW_BRANCHES, MOST_BRANCHES = 4, 8
"""Up to the first many outcomes a cell, comparing with all of them beats a search. Up to the second
it does too, unless most cells have far fewer."""
MOST_CELLS_IN_CACHE = 1000
"""Beyond this, the tables of all lanes outgrow a core's own caches, and prefetching pays."""
_NEVER = 2**53  # Above every ticket.
_NONE = np.zeros(0, np.int64)


@dataclass(frozen=True)
class Shape(Constants):
    """What a kernel is compiled to know of its environments."""

    actions: int
    masked: bool = False
    branches: int = 0
    """Outcomes stored per cell, or zero if that varies."""
    draws: bool = True
    """Whether anything depends on the environment's generator."""
    noisy: bool = False
    large: bool = False
    stacked: bool = False
    """Whether runs differ in their environment."""
    bandit: bool = False
    """Whether every episode is one step, from one state."""


@dataclass(frozen=True)
class Flat:
    """A simulator, or MDPs that have the same states and legal actions."""

    problems: Sequence[MDP] | Game
    shape: Shape
    fields: dict[str, Any]
    """The values of a `World`'s fields."""

    @property
    def states(self) -> int:
        return self.fields["states"]

    @property
    def legal(self) -> NDArray[np.bool_] | None:
        """[states, actions]; None if every action is."""
        return self.problems[0].legal if self.shape.masked else None  # type: ignore[index]


def flatten(problems: Sequence[MDP] | Game) -> Flat:
    if isinstance(problems, Game):
        states, actions = problems.observations or 0, problems.actions or 0
        shape = Shape(actions, large=states * actions > MOST_CELLS_IN_CACHE)
        return Flat(problems, shape, {"states": states, "cells": states * actions})

    legal, actions = problems[0].legal, problems[0].n_actions
    counts = np.diff(joined(problems, "offsets").reshape(len(problems), -1)).ravel()
    offsets, most = offsets_of(counts), int(counts.max())
    even = most <= MOST_BRANCHES and most * np.count_nonzero(counts) <= 2 * offsets[-1]
    branches = most if most <= FEW_BRANCHES or even else 0
    terminated = joined(problems, "terminated")
    arrivals = joined(problems, "next_state") * np.int64(actions) | np.int64(terminated) << 63
    outcomes = [arrivals.view(float), joined(problems, "reward")]
    limits = thresholds(joined(problems, "probability"), offsets) if most > 1 else _NONE
    kept: Any = slice(None)
    fields: dict[str, Any]
    if branches:  # A cell that has fewer repeats its last outcome; an illegal one, another cell's.
        kept = np.minimum(offsets[:-1, None] + np.arange(branches), offsets[1:, None] - 1).ravel()
        fields = {"thresholds": np.append(limits[kept] if most > 1 else limits, _NEVER)}
    else:
        outcomes += [limits.view(float), _guide(limits, offsets).view(float)]
        fields = {"offsets": np.append(_spans(offsets), 0)}
    fields["outcomes"] = np.column_stack([column[kept] for column in outcomes])
    noise = joined(problems, "noise")
    if noisy := bool(noise.any()):
        fields["noise"] = noise[kept]
    fields |= _starts(joined(problems, "start").reshape(len(problems), -1), actions)
    draws = most > 1 or len(fields["start_cells"]) > len(problems) or noisy
    masked, large = not legal.all(), legal.size > MOST_CELLS_IN_CACHE
    first = fields["start_cells"][0]
    bandit = bool((fields["start_cells"] == first).all()) and bool(
        np.all(cell_sums(~terminated, offsets[::actions])[first // actions :: len(legal)] == 0)
    )
    shape = Shape(actions, masked, branches, draws, noisy, large, len(problems) > 1, bandit)
    fields["most_outcomes"] = most
    fields |= {"legal": _legal_bits(legal)} if masked else {}
    return Flat(problems, shape, {"states": len(legal), "cells": legal.size, **fields})


def _starts(chances: NDArray[np.float64], actions: int) -> dict[str, Any]:
    offsets = offsets_of(np.count_nonzero(chances, axis=1))
    return {
        "start_offsets": offsets,
        "start_cells": np.nonzero(chances)[1] * actions,
        "start_thresholds": thresholds(chances[chances > 0], offsets),
    }


def _legal_bits(legal: NDArray[np.bool_]) -> NDArray[np.int64]:
    packed, words = np.packbits(legal, axis=1, bitorder="little"), np.zeros(legal.shape, np.int64)
    words.view(np.uint8)[:, : packed.shape[1]] = packed
    return words


def thresholds(probability: NDArray[np.float64], offsets: NDArray[np.int64]) -> NDArray[np.int64]:
    """Each group's cumulative sums, as tickets. Its last possible outcome takes what is left."""
    counts = np.diff(offsets)
    found = np.empty(len(probability), np.int64)
    for count in np.flatnonzero(np.bincount(counts)[1:]) + 1:
        places = offsets[:-1][counts == count, None] + np.arange(count)
        sums = np.cumsum(probability[places], axis=1)
        found[places] = np.where(sums < sums[:, -1:], np.ceil(sums * 2.0**53), _NEVER)
    return found


def _spans(offsets: NDArray[np.int64]) -> NDArray[np.int64]:
    """Each cell's first outcome, with their number in the upper half. An illegal cell has any."""
    counts = np.diff(offsets)
    return np.where(counts > 0, offsets[:-1], 0) | counts << 32


def _guide(limits: NDArray[np.int64], offsets: NDArray[np.int64]) -> NDArray[np.int64]:
    """Where the search for an outcome may start (Chen and Asau, 1974).

    A cell's tickets are cut into as many equal ranges as it has outcomes. Its n-th item is the
    first outcome that a ticket in the n-th range can give.
    """
    counts = np.diff(offsets)
    count, first = np.repeat(counts, counts), np.repeat(offsets[:-1], counts)
    reached = first + ((np.minimum(limits, _NEVER) - 1 >> 21) * count >> 32) + 1
    return np.repeat(np.arange(len(limits)), np.diff(reached, prepend=0))
