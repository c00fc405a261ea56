"""Batch updating (section 6.3)."""

from typing import Literal

from fastcliff import Predictor, Step, Table, row_sum
from fastcliff.agents.episodic import EpisodeLearner

INERTIA = 1e-12
"""The weight of a state's present value, so that one which the episodes leave open stays put."""


class BatchUpdating(EpisodeLearner, Predictor):
    """After each episode, the values at which TD(0) or Monte Carlo settles on all episodes so far.

    Presenting them again and again leads to the same values for any small α: those at which each
    state's errors add up to zero. These are linear equations, and are solved here directly.
    """

    target: Literal["td", "mc"] = "td"
    totals = Table("state", keep=False)
    """The sum of each state's rewards, or of its returns."""
    weights = Table("state", "state", keep=False)
    """A state's TD errors add up to `totals[state] - weights[state] @ v`."""
    rows = Table("state", "state", keep=False)

    def learn(self, step: Step) -> None:
        if self.target == "td":
            self.totals[step.state] += step.reward
            self.weights[step.state, step.state] += 1
            self.weights[step.state, step.next_state] -= self.gamma * (not step.terminated)
        else:
            self.history.append(step)

    def end_episode(self) -> None:
        if self.target == "td":
            self.solve()
        else:
            self.average()

    def average(self) -> None:
        """Monte Carlo's equations are separate: each value is the mean of its state's returns."""
        total = 0.0
        for time in range(self.t - 1, -1, -1):
            state, total = self.history.state(time), self.history.reward(time) + self.gamma * total
            self.totals[state] += total
            self.v[state] = self.totals[state] / row_sum(self.visits[state])

    def solve(self) -> None:
        """Gaussian elimination. It needs no pivoting, as each row's diagonal outweighs the rest."""
        rows, v, count = self.rows, self.v, self.n_states
        for state in range(count):
            for other in range(count):
                rows[state, other] = self.weights[state, other]
            inertia = INERTIA * max(rows[state, state], 1.0)
            rows[state, state] += inertia
            v[state] = self.totals[state] + inertia * v[state]
            for earlier in range(state):
                if rows[state, earlier] != 0:
                    factor = rows[state, earlier] / rows[earlier, earlier]
                    v[state] -= factor * v[earlier]
                    for other in range(earlier + 1, count):
                        rows[state, other] -= factor * rows[earlier, other]
        for state in range(count - 1, -1, -1):
            for later in range(state + 1, count):
                v[state] -= rows[state, later] * v[later]
            v[state] /= rows[state, state]
