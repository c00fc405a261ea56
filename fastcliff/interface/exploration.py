"""The ways in which a sweep's agents explore, as `self.exploration`."""

import math
from typing import Any

from fastcliff.interface.declarations import Block
from fastcliff.interface.rows import (
    Row,
    action_at,
    count_reaching,
    nth_reaching,
    row_argmax,
    row_count,
    row_map,
    row_max,
    row_mean,
    row_sum,
    softmax_weight,
)
from fastcliff.jit.functions import by_type, inline
from fastcliff.jit.generator import integers, threshold, ticket
from fastcliff.jit.hints import branch, held, seldom
from fastcliff.jit.rows import allows, items
from fastcliff.jit.vector import in_lane, real, where
from fastcliff.jit.words import bits


class Exploration(Block):
    deferred = False
    """Whether the driver advances the generator after the draw among ties, in all lanes."""

    def choose(self, state: Any, values: Row) -> Any:
        """An action in `state`, exploring over these values: usually `q[state]`."""
        self.draw()
        return self.pick(state, values)

    def expected(self, state: Any) -> Any:
        """The mean of `q[state]` under this exploration."""
        raise NotImplementedError

    def probabilities(self, state: Any) -> Row:
        """The chance of each action in `state`."""
        raise NotImplementedError

    def draw(self) -> None:
        """The draw that does not depend on the values. A driver makes it while they load."""

    def pick(self, state: Any, values: Row) -> Any:
        raise NotImplementedError

    def pick_on_q(self, state: Any) -> Any:
        if self._in_vectors:
            return self.pick(state, 1.0 * self.agent.q[state])  # A copy is gathered only once.
        return self.pick(state, self.agent.q[state])

    def any_reaching(self, values: Row, floor: Any) -> Any:
        """One of the actions whose value is at least `floor`, at random."""
        count, rng = count_reaching(values, floor), self.agent.rng
        rank = integers(rng, count) if self.deferred else rng.integers(count)
        return nth_reaching(values, floor, rank)


class EpsilonGreedy(Exploration):
    """With probability ε any action, and otherwise one of the best."""

    limit = 0
    """ε, as an integer that the generator's bits can be compared with."""
    excess = 0
    """Negative if the next action is to be a random one."""

    def begin_episode(self) -> None:
        if not self.agent._epsilon_varies:
            self.limit = threshold(self.agent.epsilon)

    def draw(self) -> None:
        if self.agent._epsilon_varies:
            self.excess = where(self.agent.rng.random() < self.agent.epsilon, -1, 0)
        else:
            self.excess = ticket(self.agent.rng) - self.limit

    def pick(self, state: Any, values: Row) -> Any:
        """Exploring is a tie among all actions, so one draw serves both cases."""
        if self._branch_free:
            floor = where(self.excess < 0, held(-math.inf, self.excess), row_max(values))
            return self.any_reaching(values, floor)
        if self.excess < 0:
            return self.any_reaching(values, -math.inf)
        best = row_max(values)
        tied = count_reaching(values, best) != 1
        return self.any_reaching(values, best) if tied else row_argmax(values)

    def expected(self, state: Any) -> Any:
        epsilon, values = self.agent.epsilon, self.agent.q[state]
        return (1 - epsilon) * row_max(values) + epsilon * row_mean(values)

    def probabilities(self, state: Any) -> Row:
        epsilon, values = self.agent.epsilon, self.agent.q[state]
        return (1 - epsilon) * _shared_by_best(values) + epsilon / row_count(values)


def _shared_by_best(values: Row) -> Row:
    best = row_max(values)
    return where(values < best, 0.0, 1 / count_reaching(values, best))


ROUGHNESS = 1e-5
"""The most by which `rough_exp` errs."""


class Softmax(Exploration):
    """Each action in proportion to `exp(value / temperature)`."""

    fraction = 0.0

    def draw(self) -> None:
        self.fraction = self.agent.rng.random()

    def pick(self, state: Any, values: Row) -> Any:
        """`exp` is slow, and rough weights nearly always settle the choice."""
        rough = row_map(_rough_weight, values, row_max(values), self.agent.temperature)
        chosen, margin = action_at(rough, self.fraction)
        if seldom(bits(not margin > 2 * len(values) * ROUGHNESS)):
            return action_at(self.weights(values), self.fraction)[0]
        return chosen

    def weights(self, values: Row) -> Row:
        return row_map(softmax_weight, values, row_max(values), self.agent.temperature)

    def expected(self, state: Any) -> Any:
        weights = self.weights(self.agent.q[state])
        return (0.0 + row_sum(weights * self.agent.q[state])) / row_sum(weights)

    def probabilities(self, state: Any) -> Row:
        weights = self.weights(self.agent.q[state])
        return weights / row_sum(weights)


@inline
def _rough_weight(value: Any, best: Any, temperature: Any) -> Any:
    return rough_exp((value - best) / temperature)


@inline
def rough_exp(x: Any) -> Any:
    """For x up to zero: the 32nd power of four terms of the series for x / 32."""
    y = where(x < -16, -16.0, x) * (1 / 32)
    power = 1 + y + y * y * (1 / 2 + y * (1 / 6))
    for _ in range(5):
        power *= power
    return power


class UpperConfidenceBound(Exploration):
    """One of the best by value plus bonus (Auer et al., 2002). Untried actions come first."""

    def pick(self, state: Any, values: Row) -> Any:
        bounds = self.bounds(state, values)
        if self._branch_free:
            return self.any_reaching(bounds, row_max(bounds))
        best, top = _guessed_best(bounds)
        return best if count_reaching(bounds, top) == 1 else self.any_reaching(bounds, top)

    def bounds(self, state: Any, values: Row) -> Row:
        visits = self.agent.visits[state]
        spread = _logarithm(real(row_sum(visits) + 1))
        return row_map(_upper_bound, values, visits, spread, self.agent.ucb_weight)

    def expected(self, state: Any) -> Any:
        values = self.agent.q[state]
        bounds = self.bounds(state, values)
        best = bounds == row_max(bounds)
        return (0.0 + row_sum(where(best, values, 0.0))) / real(row_sum(best))

    def probabilities(self, state: Any) -> Row:
        return _shared_by_best(self.bounds(state, self.agent.q[state]))


def _logarithm(count: Any) -> Any:
    return math.log(count)


@by_type(_logarithm)
def _logarithm_in_lanes(count: Any) -> Any:
    """On a bandit all lanes have the same count, and one call of the C library serves them."""

    def logarithm(count: Any) -> Any:
        first = in_lane(count, 0)
        return math.log(count) if bits(count != first) else math.log(first)

    return logarithm


@inline
def _upper_bound(value: Any, visits: Any, spread: Any, weight: Any) -> Any:
    return where(visits > 0, value + weight * math.sqrt(spread / real(visits)), math.inf)


@inline
def _guessed_best(row: Row) -> tuple[int, float]:
    """With branches, the CPU guesses the winner and goes on while the bounds are worked out."""
    values = items(row)
    best, top = 0, where(allows(row, 0), values[0], -math.inf)
    for action in range(1, len(row)):
        if allows(row, action) and values[action] > top:
            branch()
            best, top = action, values[action]
    return best, top


EXPLORATIONS: dict[str, type[Exploration]] = {
    "epsilon-greedy": EpsilonGreedy,
    "softmax": Softmax,
    "ucb": UpperConfidenceBound,
}
