"""Makes the `Model` of an MDP."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fastcliff.envs.checks import offsets_of
from fastcliff.envs.family import joined
from fastcliff.envs.mdp import MDP
from fastcliff.exact.kernel import call, mapper
from fastcliff.exact.model import Model

_LARGE = 200_000
"""The outcomes from which threads, and sharing the MDP's arrays, are worth while."""


class SideBySide(NamedTuple):
    """MDPs of one shape as one, in which each has its own states. `start` sums to 1 in each."""

    offsets: np.ndarray
    next_state: np.ndarray
    probability: np.ndarray
    reward: np.ndarray
    terminated: np.ndarray
    start: np.ndarray
    n_states: int
    n_actions: int
    time_limit: int | None

    @classmethod
    def of(cls, mdps: Sequence[MDP]) -> "SideBySide":
        first, found = mdps[0], {name: joined(mdps, name) for name in cls._fields[:6]}
        offsets = found["offsets"].reshape(len(mdps), -1)
        found["offsets"] = offsets_of(np.diff(offsets).ravel())
        shifts = np.repeat(np.arange(len(mdps), dtype=np.int32) * first.n_states, offsets[:, -1])
        found["next_state"] = found["next_state"] + shifts
        for array in found.values():
            array.flags.writeable = False  # As an MDP's are, so that they share its kernels.
        sizes = len(mdps) * first.n_states, first.n_actions, first.time_limit
        return cls._make([*found.values(), *sizes])


def model_of(mdp: MDP, threads: int = 1) -> Model:
    whole, ending, reward, plain = _expectations(mdp, threads)
    if plain and len(mdp.next_state) >= _LARGE:
        return Model(mdp.offsets, mdp.next_state, mdp.probability, ending, reward, mdp.n_actions)
    onward, _ = _onward(mdp, whole, np.arange(mdp.n_states))
    return Model(*onward, ending, reward, mdp.n_actions)


def reachable_model(mdp: MDP | SideBySide) -> tuple[Model, np.ndarray]:
    """The states in which the agent can come to act, nearest first: their model and numbers."""
    whole, ending, reward, _ = _expectations(mdp, 1)
    onward, states = _onward(mdp, whole, np.flatnonzero(mdp.start))
    ending, reward = (
        table.reshape(-1, mdp.n_actions)[states].ravel() for table in (ending, reward)
    )
    return Model(*onward, ending, reward, mdp.n_actions), states


def _expectations(
    mdp: MDP | SideBySide, threads: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, bool]:
    """Each cell's total probability, chance of ending and mean reward; and whether all outcomes
    go on, with positive probabilities that sum to 1."""
    outcomes, cells = len(mdp.next_state), len(mdp.offsets) - 1
    given = mdp.offsets, mdp.probability, mdp.reward, mdp.terminated
    found, pieces = np.empty((3, cells)), threads if outcomes >= _LARGE else 1
    cuts = [cells * piece // pieces for piece in range(pieces + 1)]

    def piece(first: int, last: int) -> bool:
        return call(_expect, *given, found, first, last, work=2 * (outcomes + cells))

    with mapper(pieces) as each:
        plain = list(each(piece, cuts[:-1], cuts[1:]))
    return found[0], found[1], found[2], all(plain)


def _expect(
    offsets: np.ndarray,
    probability: np.ndarray,
    rewards: np.ndarray,
    terminated: np.ndarray,
    found: np.ndarray,
    first: int,
    last: int,
) -> bool:
    """Indices are unsigned, or Numba would test each for counting from the end."""
    plain = True
    for cell in range(first, last):
        whole = ending = reward = size = 0.0
        for outcome in range(np.uint64(offsets[cell]), np.uint64(offsets[cell + 1])):
            chance = probability[outcome]
            term = chance * rewards[outcome]
            whole, reward, size = whole + chance, reward + term, size + abs(term)
            if terminated[outcome] or chance == 0:
                ending, plain = ending + chance, False
        whole = whole if whole else 1.0
        plain &= abs(whole - 1) < 1e-14
        # A fair bet must be worth exactly 0: at γ 1, a rounding error earned for ever is unbounded.
        reward = 0.0 if abs(reward) < 1e-15 * size else reward
        found[0, cell], found[1, cell], found[2, cell] = whole, ending / whole, reward / whole
    return plain


def _onward(
    mdp: MDP | SideBySide, whole: np.ndarray, first: np.ndarray
) -> tuple[tuple[np.ndarray, np.ndarray, np.ndarray], np.ndarray]:
    """The outcomes that go on from the states `first` and all that they lead to; those states."""
    outcomes, cells = len(mdp.next_state), len(mdp.offsets) - 1
    offsets, target = np.zeros(cells + 1, np.int64), np.empty(outcomes, np.int32)
    chance = np.empty(outcomes)
    states, number = np.empty(mdp.n_states, np.int64), np.full(mdp.n_states, -1, np.int32)
    states[: len(first)], number[first] = first, np.arange(len(first))
    given = mdp.offsets, mdp.next_state, mdp.probability, mdp.terminated, whole
    arguments = given, (offsets, target, chance), states, number, len(first)
    count = call(_copy_onward, *arguments, work=2 * (outcomes + cells))
    offsets = offsets[: count * mdp.n_actions + 1]
    return (offsets, target[: offsets[-1]], chance[: offsets[-1]]), states[:count]


def _copy_onward(
    given: tuple[np.ndarray, ...],
    made: tuple[np.ndarray, ...],
    states: np.ndarray,
    number: np.ndarray,
    count: int,
) -> int:
    """A breadth-first search from the first `count` of `states`, which counts all that it finds."""
    offsets, next_state, probability, terminated, whole = given
    new_offsets, target, chance = made
    done, edges, actions = 0, np.uint64(0), len(whole) // len(states)
    renumbers = count < len(states)
    while done < count:
        for action in range(actions):
            cell = states[done] * actions + action
            for outcome in range(np.uint64(offsets[cell]), np.uint64(offsets[cell + 1])):
                if terminated[outcome] or probability[outcome] == 0:
                    continue
                state = np.uint32(next_state[outcome])
                if renumbers and number[state] < 0:
                    number[state], states[count], count = count, state, count + 1
                target[edges] = number[state] if renumbers else next_state[outcome]
                chance[edges], edges = probability[outcome] / whole[cell], edges + np.uint64(1)
            new_offsets[done * actions + action + 1] = edges
        done += 1
    return count
