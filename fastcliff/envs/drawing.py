"""Policies as text maps."""

from typing import TYPE_CHECKING, Any

import numpy as np

from fastcliff.envs.gridmap import KING_MOVES, STAY
from fastcliff.errors import InputError

if TYPE_CHECKING:
    from fastcliff.envs.mdp import MDP

_ARROWS = dict(zip(KING_MOVES, "↑↗→↘↓↙←↖", strict=True)) | {STAY: "•"}
_PLAIN_ARROWS = dict(zip(KING_MOVES, "^9>3v1<7", strict=True)) | {STAY: "o"}  # As on a keypad.


def arrow_map(mdp: "MDP", policy: Any, unicode: bool = True) -> list[str]:
    """The map's rows, with the policy's action drawn on each floor cell."""
    if mdp.map is None:
        raise InputError(f"{mdp.name} is not a grid, so it has no map")
    arrows = np.array([(_ARROWS if unicode else _PLAIN_ARROWS)[m] for m in mdp.map.moves])
    symbols = np.array(mdp.map.cells).view("U1")
    drawn = np.where(np.isin(symbols, [".", "F"]), arrows[np.ravel(policy)], symbols)
    return drawn.view(f"U{mdp.map.columns}").tolist()


def arrow_key(mdp: "MDP", unicode: bool = True) -> list[str]:
    """A line that gives each arrow's action, unless the actions are named as their arrows point."""
    if mdp.map is None:
        return []
    names = tuple(map(mdp.action_name, range(len(mdp.map.moves))))
    arrows = ((_ARROWS if unicode else _PLAIN_ARROWS)[move] for move in mdp.map.moves)
    key = ", ".join(f"{arrow} {name}" for arrow, name in zip(arrows, names, strict=True))
    return [f"Actions: {key}."] * (names != mdp.map.move_names)
