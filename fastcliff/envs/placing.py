"""Recognises a grid world among problems whose states are pairs of whole numbers."""

from collections.abc import Hashable, Sequence
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np

from fastcliff.envs.gridmap import CLIFF_MOVES, MOST_CELLS, GridMap, Move

if TYPE_CHECKING:
    from fastcliff.envs.listing import Listing


def place(
    listing: "Listing", action: np.ndarray, acts: np.ndarray
) -> tuple[GridMap, Sequence[Hashable], np.ndarray] | None:
    """The map, each cell's label and each state's cell; None unless states move as on a grid.

    `action` is each transition's action number, and `acts` marks the states that have any.
    """
    if not all(map(_is_cell, listing.states)):
        return None
    points = np.array(listing.states, np.int64)
    corner, shape = points.min(axis=0), np.ptp(points, axis=0) + 1
    if shape.prod(dtype=float) > min(8 * len(points) + 64, MOST_CELLS):
        return None
    shift = points[listing.next_state] - points[listing.state]
    moves = _moves(shift, action, listing.probability, len(listing.actions))
    if moves is None:
        return None
    number = (points - corner) @ [shape[1], 1]
    symbols = np.full(shape.prod(), "#")
    symbols[number] = _symbols(listing, acts)
    cells = tuple(symbols.view(f"U{shape[1]}").tolist())
    return GridMap(cells, moves), list(product(*map(range, corner, corner + shape))), number


def _is_cell(state: Any) -> bool:
    return (
        isinstance(state, tuple)
        and len(state) == 2
        and all(isinstance(x, int | np.integer) and abs(int(x)) < 2**31 for x in state)
        and bool not in map(type, state)
    )


def _moves(
    shift: np.ndarray, action: np.ndarray, chance: np.ndarray, actions: int
) -> tuple[Move, ...] | None:
    """The direction of each action, if most moves go to a neighbour and no two actions agree.

    Only among all four points of the compass may slips or wind take an action mostly elsewhere.
    """
    near = abs(shift).max(axis=1) == 1
    if actions > 9 or not chance[near].sum() > chance[shift.any(axis=1)].sum() / 2:
        return None
    directions = np.array(list(product((-1, 0, 1), repeat=2)))
    slot = action[near] * 9 + (shift[near] + 1) @ [3, 1]
    weights = np.bincount(slot, chance[near], actions * 9).reshape(actions, 9)
    moving = weights.any(axis=1)
    shares = weights[moving] / weights[moving].sum(axis=1, keepdims=True)
    moves = np.zeros((actions, 2), int)
    if (shares.max(axis=1) > 0.6).all():
        moves[moving] = directions[shares.argmax(axis=1)]
    else:  # With slips or wind, take each action's mean move less the drift that all share.
        mean = shares @ directions
        mean -= mean.mean(axis=0)
        moves[moving] = np.rint(mean / abs(mean).max(axis=1, keepdims=True).clip(1e-9))
    found = tuple((down, right) for down, right in moves.tolist())
    moved = chance * shift.any(axis=1)
    astray = np.bincount(action, moved * (shift != moves[action]).any(axis=1), actions)
    faithful = (2 * astray <= np.bincount(action, moved, actions)).all()
    compass = set(CLIFF_MOVES) <= set(found)
    return found if len(set(found)) == actions and (faithful or compass) else None


def _symbols(listing: "Listing", acts: np.ndarray) -> np.ndarray:
    """Terminal states are goals, or holes if arriving pays nothing and less than at another."""
    paid = np.full(len(acts), -np.inf)
    with np.errstate(invalid="ignore"):
        np.maximum.at(paid, listing.next_state, listing.reward)
    hole = (paid <= 0) & (paid < paid[~acts].max(initial=-np.inf))
    symbols = np.where(acts, ".", np.where(hole, "H", "G"))
    starts = [state for state, chance in listing.start.items() if chance and acts[state]]
    if 2 * len(starts) <= acts.sum():  # More would hide the policy's arrows.
        symbols[starts] = "S"
    return symbols
