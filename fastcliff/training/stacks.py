"""Groups environments of one shape, so that their runs can train side by side in one launch."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastcliff.envs.family import Family
from fastcliff.envs.game import Game
from fastcliff.envs.mdp import MDP
from fastcliff.exact.greedy import evaluator_of
from fastcliff.kernels.flatten import Flat, flatten
from fastcliff.training.environments import Environment

MOST_STACKED_OUTCOMES = 20_000
"""A larger environment has a launch of its own, which keeps its table in the processor's cache."""


class Problems(NamedTuple):
    """What some runs meet."""

    flat: Flat
    of_run: NDArray[np.int64]
    """Each run's index into `flat.problems`."""


@dataclass(frozen=True, eq=False)
class Stack:
    """Tables of one shape; or one family, or one simulator."""

    environments: Sequence[Environment]
    max_steps: int

    @property
    def first(self) -> Environment:
        return self.environments[0]

    @cached_property
    def flat(self) -> Flat:
        """For a family, of one member."""
        if isinstance(self.first.problem, Game):
            return flatten(self.first.problem)
        return self._stacked([each.example for each in self.environments if each.example])

    def _stacked(self, mdps: Sequence[MDP]) -> Flat:
        flat, family = flatten(mdps), isinstance(self.first.problem, Family)
        return replace(flat, shape=replace(flat.shape, stacked=True)) if family else flat

    def problems(self, places: NDArray[np.int64], seeds: NDArray[np.int64]) -> Problems:
        """For runs with these seeds, and these places among `environments`."""
        if not isinstance(family := self.first.problem, Family):
            return Problems(self.flat, places)
        distinct, of_run = np.unique(seeds, return_inverse=True)
        return Problems(self._stacked(family.members(distinct.tolist())), of_run)

    @cached_property
    def shortest_episode(self) -> int:
        """No episode has fewer steps."""
        if self.first.continuing:
            return self.max_steps
        if not isinstance(self.first.problem, MDP) or len(self.environments) > 8:
            return 1
        fewest = min(evaluator_of(mdp).shortest_episode for mdp in self.flat.problems)  # type: ignore[union-attr]
        return int(min(fewest, self.max_steps))


def stacks_of(environments: Iterable[tuple[Environment, int]], apart: bool) -> list[Stack]:
    """Of environments with their caps on an episode's steps. With `apart`, each is alone."""
    groups: dict[object, list[Environment]] = {}
    for each, max_steps in environments:
        mdp, shape = each.problem, each.key
        if isinstance(mdp, MDP) and not apart and len(mdp.reward) <= MOST_STACKED_OUTCOMES:
            chance = len(mdp.reward) > np.count_nonzero(mdp.legal), mdp.noise is None
            shape = mdp.legal.shape, mdp.legal.tobytes(), chance, mdp.continuing  # type: ignore[assignment]
        groups.setdefault((shape, max_steps), []).append(each)
    return [Stack(members, key[1]) for key, members in groups.items()]  # type: ignore[index]
