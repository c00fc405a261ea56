"""A model of the environment that counts the transitions which were seen."""

from typing import Any

from fastcliff.interface.agent import Step
from fastcliff.interface.declarations import Block, Scratch, Table
from fastcliff.jit.objects import in_range


class TransitionCounts(Block):
    """Each cell's total reward, and how often it has led to each state. `visits` has the totals.

    A cell lists its next states as they first occur, so a sum over them costs what was seen.
    """

    lockstep = False

    rewards = Table("state", "action", keep=False)
    endings = Table("state", "action", dtype=int, keep=False)
    lengths = Table("state", "action", dtype=int, keep=False)
    next_states = Scratch("state", "action", "state", holds="state")
    counts = Scratch("state", "action", "state")

    def store(self, step: Step) -> None:
        state, action = step.state, step.action
        self.rewards[state, action] += step.reward
        if step.terminated:
            self.endings[state, action] += 1
            return
        for place in range(self.lengths[state, action]):
            if self.next_states[state, action, place] == step.next_state:
                self.counts[state, action, place] += 1
                return
        place = self.lengths[state, action]
        self.next_states[state, action, place] = step.next_state
        self.counts[state, action, place] = 1
        self.lengths[state, action] += 1

    def total(self, state: Any, action: Any, values: Any) -> float:
        """The sum of `values[next_state]` over the steps from a cell that did not terminate."""
        found = 0.0
        for entry in range(self.lengths[state, action]):
            place = in_range(self, entry)
            next_state = self.next_states[state, action, place]
            found += self.counts[state, action, place] * values[next_state]
        return found

    def add_to(self, state: Any, action: Any, row: Any) -> None:
        """Add to `row[next_state]` how often the cell has led there."""
        for place in range(self.lengths[state, action]):
            row[self.next_states[state, action, place]] += self.counts[state, action, place]
