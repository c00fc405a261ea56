"""The exact optima that a figure draws as reference lines."""

from functools import cached_property

import numpy as np

from fastcliff.analysis.run import environment
from fastcliff.analysis.selection import Indices, Selection
from fastcliff.errors import InputError
from fastcliff.store import arrays

MOST_OUTCOMES = 100_000
"""A larger environment is not solved again for the sake of a line."""


class Optima:
    """Expected undiscounted returns from the start."""

    def __init__(self, selection: Selection) -> None:
        self.selection = selection
        self._by_epsilon: dict[float, float | None] = {}

    @cached_property
    def overall(self) -> float | None:
        """The highest of any policy, if there is one."""
        for _, _, runs in self.selection.pieces("runs", ["greedy_return", "greedy_regret"]):
            sums = arrays.numpy(runs["greedy_return"]) + arrays.numpy(runs["greedy_regret"])
            if not np.isnan(sums).all():  # The sweep has worked it out already.
                return float(np.nanmax(sums))
        from fastcliff.exact.greedy import GreedyEvaluator

        found = GreedyEvaluator(environment(self.selection.source)).optimum
        return float(found) if np.isfinite(found) else None

    def exploring(self, rows: Indices) -> float | None:
        """The highest that these settings can earn online, if they share one constant ε."""
        epsilon, *others = set(self.selection.values("epsilon", rows))
        constant = set(self.selection.values("epsilon_schedule", rows)) == {"constant"}
        if others or not epsilon or not constant:
            return None
        if epsilon not in self._by_epsilon:
            self._by_epsilon[epsilon] = self._solve(epsilon)
        return self._by_epsilon[epsilon]

    def _solve(self, epsilon: float) -> float | None:
        source = self.selection.source
        mdp = environment(source)
        if self.overall is None or len(mdp.next_state) > MOST_OUTCOMES:
            return None
        from fastcliff.exact.solve import solve

        try:
            found = solve(mdp, 1, source.manifest.settings["max_steps"], epsilon)
        except InputError:  # Its values take too long to settle.
            return None
        value = found.epsilon_greedy_value
        apart = value is not None and value < self.overall and not np.isclose(value, self.overall)
        return value if apart else None
