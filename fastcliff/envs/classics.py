"""The built-in environments. Examples and figures are Sutton and Barto's (2018)."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from fastcliff.envs import grid
from fastcliff.envs.checks import offsets_of
from fastcliff.envs.layout import CLIFF_MOVES, KING_MOVES
from fastcliff.envs.mdp import MDP
from fastcliff.envs.options import TIME_LIMIT
from fastcliff.errors import InputError
from fastcliff.spec.options import Option
from fastcliff.spec.values import Number, Whole, flag, items

_LAKES = {
    (4, 4): ("SFFF FHFH FFFH HFFG", 100),
    (8, 8): ("SFFFFFFF FFFFFFFF FFFHFFFF FFFFFHFF FFFHFFFF FHHFFFHF FHFFHFHF FFFHFFFG", 200),
}


def cliff(size: tuple[int, int] = (4, 12), **changes: Any) -> MDP:
    """Example 6.6: the start and the goal are the bottom corners, with a cliff between them."""
    rows, columns = size
    cells = ["." * columns] * (rows - 1) + ["S" + "C" * (columns - 2) + "G"]
    return grid.build("cliff", cells, grid.CLIFF, changes)


def windy(kings: bool = False, stochastic: bool = False, **changes: Any) -> MDP:
    """Example 6.5, with the king's moves of Exercise 6.9 and the gusts of Exercise 6.10."""
    cells = ["." * 10] * 3 + ["S......G.."] + ["." * 10] * 3
    wind, moves = (0, 0, 0, 1, 1, 1, 2, 2, 1, 0), KING_MOVES if kings else CLIFF_MOVES
    rules = grid.Rules("upward wind 0001112210", moves, wind=wind, gusts=stochastic)
    return grid.build("windy", cells, rules, changes)


def maze(**changes: Any) -> MDP:
    """Figure 8.2: only reaching the goal pays."""
    cells = [".......#G", "..#....#.", "S.#....#.", "..#......", ".....#...", "........."]
    return grid.build("maze", cells, grid.MAZE, changes)


def frozen_lake(size: tuple[int, int] = (4, 4), **changes: Any) -> MDP:
    """Gymnasium's FrozenLake-v1 and FrozenLake8x8-v1, with their time limits."""
    if size not in _LAKES:
        raise InputError("size: frozen-lake is 4x4 or 8x8; write any other lake as a map file")
    rows, limit = _LAKES[size]
    return grid.build("frozen-lake", rows.split(), replace(grid.LAKE, time_limit=limit), changes)


def max_bias(
    actions: int = 10, mean: float = -0.1, noise: float = 1.0, time_limit: Any = None
) -> MDP:
    """Example 6.7. In state 0, action 1 (right) ends the episode and action 0 (left) leads to
    state 1, where every action ends it with a Gaussian reward. State 2 is the end.
    """
    legal = np.arange(max(actions, 2)) < np.array([[2], [actions], [1]])
    state = np.nonzero(legal)[0]
    left = np.arange(len(state)) == 0
    return MDP.from_outcomes(
        offsets=offsets_of(legal),
        next_state=np.where(left, 1, 2),
        probability=np.ones(len(state)),
        reward=np.where(state == 1, mean, 0.0),
        terminated=~left,
        noise=np.where(state == 1, noise, 0.0),
        start=[1, 0, 0],
        legal=legal,
        name="max-bias",
        description=f"right (1) ends at once; left (0) leads to {actions:,} actions that end "
        f"with a Gaussian reward of mean {mean:g} and deviation {noise:g}",
        time_limit=time_limit,
        gamma=1,
    )


def _read_size(raw: Any) -> tuple[int, int]:
    sides = items(re.sub(r"[xX×*]", ",", raw.strip("()[]")) if isinstance(raw, str) else raw)
    if len(sides) > 2:
        raise InputError(f"write {raw!r} as ROWSxCOLUMNS, such as 4x12")
    rows, columns = map(Whole(2, grid.MOST_CELLS), (sides[0], sides[-1]))
    grid.check_cells(rows * columns)
    return rows, columns


class Classic(NamedTuple):
    build: Callable[..., MDP]
    help: str
    options: tuple[Option, ...]


_SIZE = Option("size", "Rows and columns, such as 4x12.", _read_size)
_WINDS = (
    Option("kings", "Whether diagonal moves are allowed.", flag),
    Option("stochastic", "Whether the wind varies by one either way.", flag),
)
_BIAS = (
    Option("actions", "The number of actions in the second state.", Whole(1, 10_000)),
    Option("mean", "The mean of their rewards.", Number()),
    Option("noise", "The standard deviation of their rewards.", Number(0)),
)
CLASSICS = {
    "cliff": Classic(cliff, "Cliff Walking (size=4x12, slip=0)", (_SIZE, *grid.OPTIONS)),
    "windy": Classic(
        windy, "Windy Gridworld (kings=false, stochastic=false)", (*_WINDS, *grid.OPTIONS)
    ),
    "maze": Classic(maze, "The Dyna maze, which pays only at the goal (slip=0)", grid.OPTIONS),
    "max-bias": Classic(
        max_bias, "Maximisation bias (actions=10, mean=-0.1, noise=1)", (*_BIAS, TIME_LIMIT)
    ),
    "frozen-lake": Classic(
        frozen_lake, "Gymnasium's FrozenLake (size=4x4 or 8x8, slip=2/3)", (_SIZE, *grid.OPTIONS)
    ),
}
