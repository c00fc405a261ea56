"""The interface that every game implements."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from fastcliff.errors import InputError
from fastcliff.spec.values import Whole, slug

State = Any
"""An int64 array of `Game.size` items, or whatever `Game.new_state` returns."""
Function = Callable[..., Any]

NO_ACTION = -1
"""What `step` is given for a player who is not to move."""
STANDARD_ACTION_KEYS = ("identity", "position")

_LIMITS = {
    "players": Whole(1, 2),
    "actions": Whole(1, 10**6),
    "size": Whole(0, 10**6),
    "max_turns": Whole(1, 10**6),
    "cells": Whole(1, 10**12),
}


@dataclass(frozen=True, kw_only=True, eq=False)
class Game:
    """A game for one player, or a zero-sum game for two, as a few functions that Numba compiles.

    All chance comes from `rng`, which has NumPy's `random()` and `integers(n)`.
    """

    name: str
    players: int
    actions: int
    """Action ids run from 0 to `actions - 1`, and mean the same in every state."""
    size: int = 0
    """The length of the state."""
    reset: Function
    """`(state, rng)`: deal a new game into a state of zeros."""
    legal: Function
    """`(state, player, out) -> count`: write the legal ids into `out`; none if not to move."""
    step: Function
    """`(state, actions, rng) -> (over, result)`: play one turn. The result is player 0's."""
    key: Function | Mapping[str, Function]
    """`(state, player) -> int64`: what the player knows. Or several by name, the default first."""
    baseline: Function | None = None
    """`(state, player) -> action`: the policy that a table has to improve on."""
    near: Function | None = None
    """Like `legal`, but only the actions worth exploring."""
    action_keys: Mapping[str, Function] = field(default_factory=dict)
    """`(action) -> id` by name: ways to let several actions share a cell."""
    simultaneous: bool = False
    """Whether every player moves at every turn."""
    max_turns: int = 10_000
    """A game that is not over after so many turns is an error."""
    cells: int = 100_000
    """Roughly how many cells a table grows to. It only sizes batches and estimates."""
    defaults: Mapping[str, Any] = field(default_factory=dict)
    """Training options that learn this game."""
    compiled: bool = True
    """False runs the game, and the learner with it, as plain Python."""
    new_state: Callable[[], State] | None = None
    """For an uncompiled engine: makes the object that stands in for the array."""

    def __post_init__(self) -> None:
        for name, read in _LIMITS.items():
            try:
                object.__setattr__(self, name, read(getattr(self, name)))
            except InputError as error:
                raise InputError(f"the game's {name}: {error}") from None
        for name, function in self.functions.items():
            if not callable(function):
                raise InputError(f"the game's {name} must be a function, not {function!r}")
        if not self.state_keys:
            raise InputError("the game needs at least one key")
        if self.new_state is None and self.size == 0:
            raise InputError("the game needs a size: the length of its state")
        if self.new_state is not None and self.compiled:
            raise InputError("a game with new_state must have compiled=False")
        if any(slug(name) in STANDARD_ACTION_KEYS for name in self.action_keys):
            raise InputError("every game has the action keys identity and position; rename yours")

    @property
    def state_keys(self) -> Mapping[str, Function]:
        return self.key if isinstance(self.key, Mapping) else {"default": self.key}

    @property
    def action_key_names(self) -> tuple[str, ...]:
        return (*STANDARD_ACTION_KEYS, *self.action_keys)

    @property
    def functions(self) -> dict[str, Function]:
        """All of the game's code, under the names that messages use."""
        optional = {"baseline": self.baseline, "near": self.near}
        return {
            "reset": self.reset,
            "legal": self.legal,
            "step": self.step,
            **{name: function for name, function in optional.items() if function is not None},
            **{f"key {name}": function for name, function in self.state_keys.items()},
            **{f"action key {name}": function for name, function in self.action_keys.items()},
        }
