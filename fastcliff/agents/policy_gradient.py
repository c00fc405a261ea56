"""Softmax policies over action preferences, learned by gradient ascent (2.8 and chapter 13)."""

from typing import Annotated, Any

from fastcliff import Agent, Range, Step, Table, one_hot, row_map, row_max, row_sum, sample, where
from fastcliff.agents.episodic import EpisodeLearner
from fastcliff.agents.objections import unless_bandit


def exp_of_gap(x: Any) -> Any:
    """exp(x) for x up to 0, within 1e-15. Unlike the C library's, it works on a whole vector.

    It takes the series of exp(x / 64) - 1, and doubles the argument six times.
    """
    y = where(x < -40, -40.0, x) * (1 / 64)
    square = y * y
    tail = 1 / 720 + y * (1 / 5040) + square * (1 / 40320)
    tail = 1 / 24 + y * (1 / 120) + square * tail
    less_one = y + square * (1 / 2 + y * (1 / 6) + square * tail)
    for _ in range(6):
        less_one *= less_one + 2
    return less_one + 1


class SoftmaxPolicy(Agent):
    """What the policy-gradient agents share: preferences for the actor, and state values."""

    alpha: Annotated[float, Range(0, 1e6)] = 0.1
    preferences = Table("state", "action")
    v = Table("state", fill="initial_value", keep=False)
    acted_on = Table(1, "action", keep=False)
    """The probabilities from which the latest action was drawn."""

    def action_probabilities(self, state: Any) -> Any:
        weights = row_map(exp_of_gap, self.preferences[state] - row_max(self.preferences[state]))
        return weights * (1 / row_sum(weights))

    def state_value(self, state: Any) -> Any:
        return self.v[state]

    def act(self, state: Any) -> Any:
        chances = self.action_probabilities(state)
        self.acted_on[0] = chances
        return sample(chances, self.rng)

    def ascend(self, state: Any, action: Any, chances: Any, amount: Any) -> None:
        """Add α times `amount` times the gradient of the log probability of `action`."""
        gradient = one_hot(self.preferences[state], action) - chances
        self.preferences[state] += self.step_size(row_sum(self.visits[state])) * amount * gradient


class GradientBandit(SoftmaxPolicy):
    """Prefers the actions whose rewards beat the mean so far, this one included (section 2.8)."""

    baseline: bool = True
    objection = staticmethod(unless_bandit)

    def learn(self, step: Step) -> None:
        state = step.state
        self.v[state] += (step.reward - self.v[state]) / row_sum(self.visits[state])
        advantage = step.reward - self.v[state] if self.baseline else step.reward
        self.ascend(state, step.action, self.acted_on[0], advantage)


class ActorCritic(SoftmaxPolicy):
    """One-step actor-critic: the TD error moves both the policy and the values (section 13.5)."""

    critic_alpha: Annotated[float, Range(0, 1)] = 0.1
    time_discounted: bool = False
    _weight = 1.0

    def learn(self, step: Step) -> None:
        ahead = where(step.terminated, 0.0, self.gamma * self.v[step.next_state])
        error = step.reward + ahead - self.v[step.state]
        self.v[step.state] += self.critic_alpha * error
        if self.time_discounted:
            self._weight = where(self.t == 1, 1.0, self._weight * self.gamma)
            error *= self._weight
        self.ascend(step.state, step.action, self.acted_on[0], error)


class Reinforce(EpisodeLearner, SoftmaxPolicy):
    """Monte Carlo policy gradient, with learned state values as its baseline (Williams, 1992)."""

    baseline: bool = True
    critic_alpha: Annotated[float, Range(0, 1)] = 0.1
    time_discounted: bool = False
    first_preference: float = 0.0

    def begin_run(self) -> None:
        for state in range(self.n_states):
            self.preferences[state] = self.first_preference * one_hot(self.preferences[state], 0)

    def act(self, state: Any) -> Any:
        return sample(self.action_probabilities(state), self.rng)

    def end_episode(self) -> None:
        self.history.rewards_to_returns()
        weight = 1.0
        for time in range(self.t):
            (state, action), total = self.history.cell(time), self.history.reward(time)
            error = total - self.v[state]
            self.v[state] += self.critic_alpha * error
            amount = weight * (error if self.baseline else total)
            self.ascend(state, action, self.action_probabilities(state), amount)
            if self.time_discounted:
                weight *= self.gamma
