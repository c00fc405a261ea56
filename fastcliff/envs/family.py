"""Problems that are drawn afresh for each seed."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from fastcliff.envs.horizon import with_horizon
from fastcliff.envs.mdp import MDP

STREAM = 2
"""The child of a seed's generator that draws its member. No agent or environment uses it."""
Draws = Callable[[int, int, int], list[np.ndarray]]
"""`draws(uniforms, exponentials, normals)` takes how many of each to draw, and returns three arrays
with a row for each seed."""


@dataclass(frozen=True, eq=False)
class Members(Sequence[MDP]):
    """Some members of a family. Each becomes an `MDP` only when it is asked for."""

    template: MDP
    arrays: Mapping[str, np.ndarray]
    """The MDP's arrays in which the members differ, with a row for each member."""
    _built: dict[int, MDP] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(next(iter(self.arrays.values())))

    def __getitem__(self, number: Any) -> Any:
        if number not in self._built:
            own = {name: rows[number] for name, rows in self.arrays.items()}
            self._built[number] = self.template._with_valid(own)
        return self._built[number]


def joined(mdps: Sequence[MDP], name: str) -> np.ndarray:
    """Each MDP's array `name`, flat and end to end. An MDP with no noise has zeros for it."""
    if isinstance(mdps, Members):
        if name in mdps.arrays:
            return mdps.arrays[name].ravel()
        return np.tile(joined([mdps.template], name), len(mdps))
    given = ((getattr(mdp, name), len(mdp.reward)) for mdp in mdps)
    arrays = [np.zeros(count) if array is None else array.ravel() for array, count in given]
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)


@dataclass(frozen=True, eq=False)
class Family:
    """A distribution over MDPs of one shape. Every method meets the same MDP under a seed."""

    template: MDP
    """Holds all that the members have in common."""
    arrays: Callable[[Draws], Mapping[str, np.ndarray]]
    """Gives `Members.arrays`, from one call of its argument. They are not checked."""
    horizon: int | None = None

    def members(self, seeds: Sequence[int]) -> Sequence[MDP]:
        from fastcliff.jit.draws import for_each_seed

        found = Members(self.template, self.arrays(partial(for_each_seed, seeds, STREAM)))
        return [with_horizon(mdp, self.horizon) for mdp in found] if self.horizon else found

    def draw(self, seed: int) -> MDP:
        """The member for a seed."""
        return self.members([seed])[0]

    @cached_property
    def example(self) -> MDP:
        """The member for seed 0. All have its shapes, offsets, legal actions and labels."""
        return self.draw(0)

    @property
    def name(self) -> str:
        return self.template.name

    @property
    def description(self) -> str:
        return self.example.description

    @property
    def gamma(self) -> float:
        return self.template.gamma

    @property
    def time_limit(self) -> int | None:
        return self.template.time_limit

    @property
    def continuing(self) -> bool:
        return self.example.continuing

    @cached_property
    def digest(self) -> str:
        """Equal for families that draw the same members."""
        return hashlib.sha256(f"family {self.example.digest}".encode()).hexdigest()

    def with_time_limit(self, time_limit: float | None) -> "Family":
        return replace(self, template=self.template.replace(time_limit=time_limit))

    def __repr__(self) -> str:
        return f"<Family {self.name}: {self.description}>"
