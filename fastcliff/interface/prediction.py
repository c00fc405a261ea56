"""The base of agents that evaluate a given policy."""

from typing import Any

from fastcliff.interface.agent import Agent, Step
from fastcliff.interface.declarations import Table
from fastcliff.interface.rows import row_sum, sample

SAME = "same"
"""The behaviour that is the evaluated policy itself."""


class Given(Table):
    """A table that starts as the array which the launch has under the table's name."""

    def __init__(self, *dimensions: str | int, dtype: type = float) -> None:
        super().__init__(*dimensions, dtype=dtype, keep=False)


class Predictor(Agent):
    """An agent that estimates the state values of the sweep's `policy`.

    Attributes:
        v: State values, starting at `initial_value`.
        target_policy: The probabilities of that policy, `[state, action]`.
        behaviour_policy: Those of the policy that is followed: the sweep's `behaviour`, if the
            agent reads `ratio`, and otherwise the same.
    """

    policy, behaviour = "uniform", SAME
    """The defaults of the two axes."""

    v = Table("state", fill="initial_value", keep=False)
    target_policy = Given("state", "action")
    behaviour_policy = Given("state", "action")

    def act(self, state: Any) -> Any:
        if self.n_actions == 1:
            return 0
        return sample(self.behaviour_policy[state], self.rng)

    def state_value(self, state: Any) -> Any:
        return self.v[state]

    def action_probabilities(self, state: Any) -> Any:
        return self.target_policy[state]

    def ratio(self, cell: Any) -> Any:
        """The importance-sampling ratio of a state and an action."""
        return self.target_policy[cell] / self.behaviour_policy[cell]

    def update_value(self, state: Any, target: Any) -> None:
        """Move `v[state]` toward `target` by the step size."""
        self.v[state] += self.step_size(row_sum(self.visits[state])) * (target - self.v[state])

    def _refresh_alpha(self, step: Step) -> None:
        self.alpha = self.step_size(row_sum(self.visits[step.state]))
