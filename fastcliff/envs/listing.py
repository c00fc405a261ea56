"""Builds an MDP from a list of transitions between named states."""

from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from fastcliff.envs import labels, placing
from fastcliff.envs.arrays import rounding
from fastcliff.envs.checks import check_size, offsets_of
from fastcliff.envs.mdp import MDP
from fastcliff.errors import InputError


@dataclass
class Listing:
    """Transitions, whose states and actions are places in `states` and `actions`."""

    states: Sequence[Hashable]
    actions: Sequence[Hashable]
    state: np.ndarray
    action: np.ndarray
    next_state: np.ndarray
    probability: np.ndarray
    reward: np.ndarray
    terminated: np.ndarray
    start: Mapping[int, float]


def to_mdp(listing: Listing, *, keep_actions: bool = False, **fields: Any) -> MDP:
    """The MDP, with `fields` as its other attributes. A state with no transitions is terminal.

    States and actions are numbered in ascending order where they have one, and actions as listed
    if `keep_actions`. Small whole numbers stay as they are. The cells of a map go row by row.
    """
    acts = np.bincount(listing.state, minlength=len(listing.states)) > 0
    _check(listing, acts)
    action_labels, action_number = _numbered(listing.actions, gaps=False, keep=keep_actions)
    action = action_number[listing.action]
    placed = None if "map" in fields else placing.place(listing, action, acts)
    if placed:
        fields["map"], state_labels, number = placed
    else:
        state_labels, number = _numbered(listing.states, gaps=True, keep=False)
    shape = len(state_labels), len(action_labels)
    check_size(shape[0] * shape[1], "state-action pairs")

    idle = np.ones(shape[0], bool)
    idle[number[acts]] = False
    resting = np.flatnonzero(np.repeat(idle, shape[1]))
    cell = np.concatenate([number[listing.state] * shape[1] + action, resting])
    order = np.argsort(cell, kind="stable")

    def column(listed: np.ndarray, at_rest: Any) -> np.ndarray:
        return np.concatenate([listed, np.broadcast_to(at_rest, resting.shape)])[order]

    next_state = column(number[listing.next_state], resting // shape[1])
    probability, counts = (
        column(listing.probability, 1.0),
        np.bincount(cell, minlength=idle.size * shape[1]),
    )
    start = np.bincount(number[list(listing.start)], list(listing.start.values()), shape[0])
    return MDP.from_outcomes(
        offsets=offsets_of(counts),
        next_state=next_state,
        probability=probability / rounding(np.bincount(cell[order], probability))[cell[order]],
        reward=column(listing.reward, 0.0),
        terminated=column(listing.terminated != 0, True) | idle[next_state],
        start=start / rounding(start.sum()),
        legal=counts.reshape(shape) > 0,
        state_labels=state_labels,
        action_labels=action_labels,
        **fields,
    )


def _check(listing: Listing, acts: np.ndarray) -> None:
    if not listing.start:
        raise InputError("start names no state")
    if not any(acts[state] for state, chance in listing.start.items() if chance):
        name = name_of(listing.states[next(iter(listing.start))])
        raise InputError(f"the start, {name}, is terminal; give another start")
    if (odd := (listing.terminated != 0) & (listing.terminated != 1)).any():
        at = odd.argmax()
        raise InputError(
            f"state {name_of(listing.states[listing.state[at]])}, action "
            f"{name_of(listing.actions[listing.action[at]])}: done is {listing.terminated[at]:g}, "
            "not true or false; the order is next state, reward, done"
        )


def name_of(label: Hashable) -> str:
    """A state or action for a message."""
    text = labels.text(labels.plain(label))
    return text if len(text) <= 80 else text[:77] + "..."


def _numbered(
    names: Sequence[Any], gaps: bool, keep: bool
) -> tuple[Sequence[Hashable], np.ndarray]:
    """The labels in their final order, and the number that each of `names` gets."""
    whole = all(issubclass(kind, Integral) and kind is not bool for kind in set(map(type, names)))
    plain = whole and all(type(labels.plain(name)) is int for name in names)
    if gaps and plain and min(names) >= 0 and max(names) < 4 * len(names) + 64:
        return range(max(names) + 1), np.array(names, np.int64)
    order = list(range(len(names)))
    if not keep:
        order = _ascending(names, order)
    return [names[place] for place in order], np.argsort(order)


def _ascending(names: Sequence[Any], order: list[int]) -> list[int]:
    """Tuples first, then numbers, then text. Other values, which may have no order, stay as met."""
    groups: list[list[int]] = [[], [], [], []]
    for place in order:
        name = names[place]
        rank = 0 if isinstance(name, tuple) else 2 if isinstance(name, str) else 3
        groups[1 if isinstance(name, int | float | np.number) else rank].append(place)
    for rank in range(3):
        with suppress(TypeError):
            groups[rank] = sorted(groups[rank], key=names.__getitem__)
    return [place for group in groups for place in group]
