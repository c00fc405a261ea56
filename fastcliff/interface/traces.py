"""Eligibility traces, listed so that a step costs what the live ones do."""

from typing import Any

from fastcliff.interface.declarations import Block, Scratch, key_dimensions
from fastcliff.interface.rows import row_sum
from fastcliff.interface.trace_loops import FAINTEST, add_to_all, add_to_live, is_small
from fastcliff.jit.objects import in_range
from fastcliff.jit.vector import where


class Traces(Block):
    """A trace for each cell, a state and an action; or, with `of="state"`, for each state.

    They are cleared when an episode begins.
    """

    _alone_if_large = True

    def __init__(self, of: str = "cell") -> None:
        self.of_cells = of == "cell"
        self.lockstep = not self.of_cells  # A short loop gains from overlapping with other runs'.
        self.keys, self.traces = Scratch(of, holds=of), Scratch(of, cleared=True)
        self.entries = Scratch(*key_dimensions(of), holds="int", cleared=True)
        """Each key's place in the list, counted from 1; or 0."""
        self.count, self.lists_all = 0, False

    def begin_run(self) -> None:
        self.lists_all = is_small(self.keys) and not self.agent.alpha_by_visits
        for state in range(self.agent.n_states if self.lists_all else 0):
            if self.of_cells:
                for action in range(self.agent.n_actions):
                    self.set((state, action), 0.0)
            else:
                self.set(state, 0.0)

    def get(self, key: Any) -> float:
        entry = self.entries[key]
        return self.traces[entry - 1] if entry else 0.0

    def set(self, key: Any, trace: float) -> None:
        known = self.entries[key]
        entry = where(known, known, self.count + 1)
        self.count += known == 0
        place = in_range(self, entry - 1)
        self.entries[key], self.keys[place], self.traces[place] = entry, key, trace

    def spread(self, table: Any, key: Any, trace: float, error: float, decay: float) -> None:
        """`add_to`, with each item's step size times `error` as the amount."""
        if not self.agent.alpha_by_visits:
            self.add_to(table, key, trace, self.agent._alpha * error, decay)
            return
        self.set(key, trace)
        for entry in range(self.count):
            other, visits = self.keys[entry], self.agent.visits
            count = visits[other] if self.of_cells else row_sum(visits[other])
            table[other] += self.agent.step_size(count) * error * self.traces[entry]
        self.add_to(table, key, trace, 0.0, decay)

    def add_to(self, table: Any, key: Any, trace: float, amount: float, decay: float) -> None:
        """Give `key` this trace; add `amount` times its trace to every item; decay the traces."""
        if self.lists_all:
            add_to_all(table, self.keys, self.traces, self.entries[key] - 1, trace, amount, decay)
            return
        # The key comes last, so that the loop over the others need not wait. A row is copied.
        value = 1.0 * table[key]
        faint = add_to_live(table, self.keys, self.traces, self.count, amount, decay)
        table[key] = value + amount * trace
        while faint:
            faint = self._drop(faint)
        self.set(key, trace * decay)
        if abs(trace * decay) < FAINTEST:
            self._drop(2 * self.entries[key])

    def _drop(self, faint: int) -> int:
        """Take one faint trace off the list, and return the next to drop, or 0.

        `faint` is twice its place, counted from 1, plus 1 if others may be faint too.
        """
        entry, last = in_range(self, (faint >> 1) - 1), in_range(self, self.count - 1)
        dropped, moved = self.keys[entry], self.keys[last]
        self.entries[moved], self.keys[entry] = entry + 1, moved
        self.entries[dropped], self.traces[entry] = 0, self.traces[last]
        self.traces[last], self.count = 0.0, last
        for other in range(last if faint & 1 else 0):
            if abs(self.traces[other]) < FAINTEST:
                return 2 * other + 3
        return 0

    def clear(self) -> None:
        for entry in range(self.count):
            self.traces[in_range(self, entry)] = 0.0
        if not self.lists_all:
            for entry in range(self.count):
                self.entries[self.keys[in_range(self, entry)]] = 0
            self.count = 0

    def begin_episode(self) -> None:
        self.clear()
