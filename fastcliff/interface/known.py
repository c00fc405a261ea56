"""What an agent may be told of its problem, instead of learning it."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fastcliff.envs.game import Game
from fastcliff.envs.mdp import MDP
from fastcliff.errors import InputError
from fastcliff.interface.declarations import Block, Scratch
from fastcliff.interface.prediction import Given
from fastcliff.interface.rows import row_max
from fastcliff.jit.vector import where
from fastcliff.spec.origins import describe_exception


class Known(Given):
    """A table that starts as `function(problem)`, where the problem is an `MDP` or a `Game`.

    Its dimension may be `"outcome"`, with an item for each outcome of the cell that has most.
    """

    def __init__(
        self, function: Callable[[Any], np.ndarray], *dimensions: str | int, dtype: type = float
    ) -> None:
        names = {size for size in dimensions if isinstance(size, str)}
        if not callable(function) or not dimensions or names - {"state", "action", "outcome"}:
            raise InputError(
                'Known takes a function and then its dimensions, each "state", "action", '
                '"outcome" or a number; for a single value, give the dimension 1'
            )
        super().__init__(*dimensions, dtype=dtype)
        self.function = function

    def of(self, problem: MDP | Game, shape: list[int]) -> np.ndarray:
        """What it starts as. Where there are fewer outcomes than `shape` has, zeros follow."""
        dtype = float if self.holds == "float" else np.int64
        try:
            found = np.array(self.function(problem), dtype, ndmin=1)
        except Exception as error:
            raise InputError(describe_exception(error)) from error
        if found.ndim != len(shape) or not all(
            size <= wanted if name == "outcome" else size == wanted
            for name, size, wanted in zip(self.dimensions, found.shape, shape, strict=True)
        ):
            raise InputError(f"its function gives the shape {found.shape}, not {tuple(shape)}")
        padded = np.zeros(shape, dtype)
        padded[tuple(map(slice, found.shape))] = found
        return padded


def _by_cell(mdp: MDP, values: np.ndarray) -> np.ndarray:
    """A value for each outcome, as [state, action, outcome]."""
    counts = np.diff(mdp.offsets)
    found = np.zeros((len(counts), counts.max()), values.dtype)
    found[np.arange(counts.max()) < counts[:, None]] = values
    return found.reshape(*mdp.legal.shape, -1)


def _mean_rewards(mdp: MDP) -> np.ndarray:
    return _by_cell(mdp, mdp.probability * mdp.reward).sum(axis=2)


def _onward_chances(mdp: MDP) -> np.ndarray:
    return _by_cell(mdp, mdp.probability * ~mdp.terminated)


def _next_states(mdp: MDP) -> np.ndarray:
    return _by_cell(mdp, mdp.next_state)


class TrueModel(Block):
    """The problem's own table of outcomes, for planning. A simulator has none."""

    lockstep = False

    rewards = Known(_mean_rewards, "state", "action")
    chances = Known(_onward_chances, "state", "action", "outcome")
    """Zero for an outcome that ends the episode."""
    next_states = Known(_next_states, "state", "action", "outcome", dtype=int)

    def backup(self, cell: Any) -> float:
        """The expected reward of a cell, plus the discounted best value of `q` after it."""
        chances, next_states, ahead = self.chances[cell], self.next_states[cell], 0.0
        for outcome in range(len(chances)):
            if chances[outcome] > 0:
                ahead += chances[outcome] * row_max(self.agent.q[next_states[outcome]])
        return self.rewards[cell] + self.agent.gamma * ahead


def onward_steps(mdp: MDP) -> tuple[np.ndarray, np.ndarray]:
    """The state and the next state of each possible outcome that does not end the episode."""
    states = np.repeat(np.arange(mdp.n_states), np.diff(mdp.offsets[:: mdp.n_actions]))
    onward = (mdp.probability > 0) & ~mdp.terminated
    return states[onward], mdp.next_state[onward]


def steps_left(problem: MDP | Game) -> np.ndarray:
    """The most steps that can follow each state; all zeros if a state can come round again."""
    if isinstance(problem, Game):
        return np.zeros(problem.observations or 0, np.int64)
    count = problem.n_states
    if problem.horizon:
        return problem.horizon - np.arange(count) // (count // problem.horizon)
    left, (states, next_states) = np.ones(count, np.int64), onward_steps(problem)
    while len(states):
        going = np.bincount(states, minlength=count) > 0
        left += going
        if (longer := going[next_states]).all():
            return np.zeros(count, np.int64)
        states, next_states = states[longer], next_states[longer]
    return left


class Horizon(Block):
    """How far ahead rewards count: the steps that are left, or 1 / (1 - γ) if that is less."""

    left = Known(steps_left, "state", dtype=int)
    horizons = Scratch("state")
    longest = 0.0
    """The largest of any state."""

    def begin_run(self) -> None:
        self.longest, discounted = 0.0, 1 / (1 - self.agent.gamma)
        for state in range(self.agent.n_states):
            left = self.left[state]
            self.horizons[state] = where((left > 0) & (left < discounted), left * 1.0, discounted)
            self.longest = max(self.longest, self.horizons[state])

    def at(self, state: Any) -> Any:
        return self.horizons[state]


def _last_first(problem: MDP | Game) -> np.ndarray:
    return np.argsort(steps_left(problem), kind="stable")


def _follower_places(problem: MDP | Game) -> np.ndarray:
    left = steps_left(problem)
    if isinstance(problem, Game) or not left.any():
        return np.tile([0, len(left)], (len(left), 1))
    states, next_states = onward_steps(problem)
    staged = (left[next_states] == left[states] - 1).all()
    return np.searchsorted(np.sort(left), np.column_stack([(left - 1) * staged, left]))


class Stages(Horizon):
    """The order of the states in time, as far as the problem has one."""

    _order = Known(_last_first, "state", dtype=int)
    order = Scratch("state", holds="state")
    """The states, with those that have the fewest steps left first."""
    places = Known(_follower_places, "state", 2, dtype=int)

    def begin_run(self) -> None:
        super().begin_run()
        for place in range(self.agent.n_states):
            self.order[place] = self._order[place]

    def is_finite(self) -> bool:
        """Whether no state can come round again, so that one pass in `order` solves a model."""
        return self.left[0] > 0

    def followers(self, state: Any) -> range:
        """The places in `order` of the states that time allows after this one.

        Those are the next stage's, if every step goes from one stage to the next; or else all
        later states; or, where states come round again, all states.
        """
        return range(self.places[state, 0], self.places[state, 1])
