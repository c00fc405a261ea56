"""The steps of the present episode."""

from typing import Any

from fastcliff.interface.agent import Step
from fastcliff.interface.declarations import Block, Scratch, key_dimensions
from fastcliff.jit.objects import in_range, require
from fastcliff.jit.vector import where
from fastcliff.jit.words import unsigned

_LOST = "the history does not hold that time"


class History(Block):
    """The cell and the reward of each step, by its time: 0 for the first, `t - 1` for the latest.

    Args:
        latest: A number, or a parameter's name: keep only so many of the latest steps.
        first_visits: Whether to note what `is_first_visit` needs.
        of: What a visit is to: a `"cell"`, or a `"state"` whatever the action.
    """

    def __init__(
        self, latest: int | str | None = None, first_visits: bool = False, of: str = "cell"
    ) -> None:
        self.whole, self.first_visits, self.of_cells = latest is None, first_visits, of == "cell"
        self.cells = Scratch(latest or "step", holds="cell")
        self.rewards = Scratch(latest or "step")
        dimensions = key_dimensions(of)
        if first_visits:
            self.first_steps = Scratch(*dimensions, holds="int", cleared=True)
            """The first visit in the latest episode that had one, among the run's steps from 1."""
        self.newest = self.length = 0
        self.earlier = 0
        """The steps of the run's earlier episodes."""

    def begin_episode(self) -> None:
        self.newest, self.length, self.earlier = -1, 0, self.earlier + self.length

    def append(self, step: Step) -> None:
        """Call it from `learn`."""
        cell, newest = (step.state, step.action), self.length
        if not self.whole:
            self.newest = where(self.newest + 1 < len(self.rewards), self.newest + 1, 0)
            newest = in_range(self, self.newest)
        self.cells[newest], self.rewards[newest] = cell, step.reward
        self.length += 1
        if self.first_visits:
            visited = self._visited(cell)
            first, now = self.first_steps[visited], self.earlier + self.length
            self.first_steps[visited] = where(first > self.earlier, first, now)

    def cell(self, time: Any) -> Any:
        """The state and the action at that time."""
        return self.cells[self._place(time)]

    def state(self, time: Any) -> Any:
        return self.cell(time)[0]

    def reward(self, time: Any) -> Any:
        """The reward that followed that action."""
        return self.rewards[self._place(time)]

    def set_reward(self, time: Any, value: Any) -> None:
        """Replace that reward, as with its return, for a later pass to read."""
        self.rewards[self._place(time)] = value

    def rewards_to_returns(self) -> None:
        """Replace each reward with the discounted return from its time. Call it once an episode."""
        total = 0.0
        for time in range(self.length - 1, -1, -1):
            total = self.reward(time) + self.agent.gamma * total
            self.set_reward(time, total)

    def is_first_visit(self, time: Any) -> Any:
        """Whether no earlier step of the episode had the same cell, or state."""
        return self.first_steps[self._visited(self.cell(time))] == self.earlier + time + 1

    def _visited(self, cell: Any) -> Any:
        if self.of_cells:
            return cell
        return cell[0]

    def return_from(self, time: int, value: float) -> float:
        """The discounted rewards from that time to the latest, and after them `value`."""
        first, place = self._place(time), self.length - 1 if self.whole else self.newest
        while True:
            value = self.rewards[in_range(self, place)] + self.agent.gamma * value
            if place == first:
                return value
            place = where(place, place, len(self.rewards)) - 1

    def _place(self, time: Any) -> Any:
        if self.whole:
            require(self, unsigned(time) < unsigned(self.length), _LOST)
            return in_range(self, time)
        age, size = self.length - 1 - time, len(self.rewards)
        require(self, unsigned(age) < unsigned(min(self.length, size)), _LOST)
        return in_range(self, self.newest - age + where(age > self.newest, size, 0))
