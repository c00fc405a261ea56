"""Monte Carlo prediction (chapter 5)."""

from typing import Any, Literal

from fastcliff import History, Predictor, Table
from fastcliff.agents.episodic import EpisodeLearner


class EpisodePredictor(EpisodeLearner, Predictor):
    """Learns from the returns after each state's first visit in an episode, or every one."""

    visit: Literal["first", "every"] = "first"
    history = History(first_visits=True, of="state")

    def counts(self, time: int) -> Any:
        """Whether the return from that time is a sample of its state's value."""
        return self.visit == "every" or self.history.is_first_visit(time)


class MonteCarloPrediction(EpisodePredictor):
    """Each state's value is the mean of the returns after its visits (section 5.1)."""

    returns_seen = Table("state", dtype=int, keep=False)

    def end_episode(self) -> None:
        total = 0.0
        for time in range(self.t - 1, -1, -1):
            state, total = self.history.state(time), self.history.reward(time) + self.gamma * total
            if self.counts(time):
                self.returns_seen[state] += 1
                self.v[state] += (total - self.v[state]) / self.returns_seen[state]


class ConstantAlphaPrediction(EpisodePredictor):
    """Moves each state toward the return after its visits, in their order (section 6.1)."""

    def end_episode(self) -> None:
        self.history.rewards_to_returns()
        for time in range(self.t):
            if self.counts(time):
                self.update_value(self.history.state(time), self.history.reward(time))


class OffPolicyPrediction(EpisodePredictor):
    """Averages another policy's returns, by importance sampling (sections 5.5 and 5.6).

    Each return is scaled by its ratio. Ordinary sampling divides their sum by the number of
    returns, and weighted sampling by the sum of the ratios.
    """

    behaviour = "uniform"
    sampling: Literal["weighted", "ordinary"] = "weighted"
    divisors = Table("state", keep=False)

    def end_episode(self) -> None:
        total, weight = 0.0, 1.0
        for time in range(self.t - 1, -1, -1):
            state, total = self.history.state(time), self.history.reward(time) + self.gamma * total
            weight *= self.ratio(self.history.cell(time))
            if self.sampling == "weighted" and weight == 0:
                break
            if self.counts(time):
                share = weight if self.sampling == "weighted" else 1.0
                self.divisors[state] += share
                self.v[state] += (weight * total - share * self.v[state]) / self.divisors[state]
