"""Agents as users write them, each leaning on another part of the interface."""

import math
from typing import Annotated, Literal

import numpy as np

import fastcliff
from fastcliff import (
    Agent,
    Range,
    Table,
    one_hot,
    row_argmax,
    row_map,
    row_max,
    sample,
    softmax,
    where,
)
from fastcliff.agents import QLearning


class CountBonus(Agent):
    alpha: float = 0.5
    bonus: float = 1.0
    tries = Table("state", "action")

    def learn(self, step):
        cell = step.state, step.action
        self.tries[cell] += 1
        ahead = where(step.terminated, 0.0, row_max(self.q[step.next_state]))
        target = step.reward + self.bonus / math.sqrt(self.tries[cell]) + self.gamma * ahead
        self.q[cell] += self.alpha * (target - self.q[cell])


class Textbook(Agent):
    """Q-learning as a student writes it. It equals the built-in that updates first."""

    def act(self, state):
        if self.rng.random() < self.epsilon:
            return self.rng.integers(self.n_actions)
        row = self.q[state]
        return self.rng.choice(np.flatnonzero(row == row.max()))

    def learn(self, step):
        s, a, target = step.state, step.action, step.reward
        if not step.terminated:
            target += self.gamma * np.max(self.q[step.next_state])
        self.q[s][a] += self.alpha * (target - self.q[s, a])


class DenseTraces(Agent):
    """Whole-table arithmetic, which needs NumPy's arrays."""

    chooses_first = True
    e = Table("state", "action")

    def begin_episode(self):
        self.e[:] = 0

    def learn(self, step):
        ahead = 0.0 if step.terminated else self.q[step.next_state, step.next_action]
        error = step.reward + self.gamma * ahead - self.q[step.state, step.action]
        self.e[step.state, step.action] += 1
        self.q += 0.1 * error * self.e
        self.e *= self.gamma * self.trace_decay


class NumPyHabits(Agent):
    """NumPy's own names for things, and ties broken through a list."""

    def act(self, state):
        if self.rng.random() < 0.5:
            return np.argmax(self.q[state])
        best = max(self.q[state])
        return self.rng.choice([a for a in range(self.n_actions) if self.q[state, a] == best])

    def learn(self, step):
        ahead = self.q[step.next_state, np.argmax(self.q[step.next_state])]
        self.update((step.state, step.action), np.clip(step.reward, -2, 0.5) + ahead)
        self.q[step.state] = np.clip(self.q[step.state], -1.5, 0)


class TracesOnArrays(Agent):
    """Traces over a table that a NumPy function has made into an array."""

    traces = fastcliff.Traces()

    def learn(self, step):
        cell = step.state, step.action
        error = step.reward + np.sort(self.q[step.next_state])[-1] - self.q[cell]
        self.traces.spread(self.q, cell, self.traces.get(cell) + 1, error, self.trace_decay)


class ActorCritic(Agent):
    """Its own policy and values, and arithmetic on rows, all in vectors."""

    actor_rate: Annotated[float, Range(0, 1)] = 0.2
    h = Table("state", "action")
    v = Table("state")
    discount = 1.0

    def begin_episode(self):
        self.discount = 1.0

    def act(self, state):
        return sample(self.action_probabilities(state), self.rng)

    def learn(self, step):
        s = step.state
        error = (
            step.reward + (not step.terminated) * self.gamma * self.v[step.next_state] - self.v[s]
        )
        self.v[s] += self.alpha * error
        gradient = one_hot(self.h[s], step.action) - softmax(self.h[s])
        gradient *= self.actor_rate * self.discount
        preferences = self.h[s]
        preferences += gradient * max(min(error, 50.0), -50.0)
        self.h[s] *= 0.999
        self.discount *= self.gamma

    def action_probabilities(self, state):
        return softmax(self.h[state])

    def state_value(self, state):
        return self.v[state]


class Noisy(QLearning):
    """Every kind of draw, a variant by name, an ensemble sized by a parameter, and `super`."""

    members: int = 3
    noise: Literal["normal", "gamma", "beta"] = "normal"
    ensemble = Table("members", "state", "action", fill=0.25)
    member = 0
    updates = Table(dtype=int)

    def begin_episode(self):
        self.member = self.rng.integers(self.members)

    def jitter(self, value, other):
        if self.noise == "normal":
            return value + other + self.rng.normal(0.0, 0.1)
        if self.noise == "gamma":
            return value + other + self.rng.gamma(0.7, 0.1)
        return value + other + self.rng.beta(2.0, 0.5)

    def act(self, state):
        return row_argmax(
            row_map(self.jitter, self.q[state], self.ensemble[self.member, state]), self.rng
        )

    def learn(self, step):
        super().learn(step)
        self.updates += 1
        share = self.gamma ** (self.updates % 5) * self.side_rng.integers(1, 4)
        self.ensemble[self.member - 1, step.state, step.action] += 0.01 * share


def halved(x):
    return x / 2


class Decaying(QLearning):
    """It changes ε itself, and calls a plain function and its parent by name."""

    def learn(self, step):
        QLearning.learn(self, step)

    def end_episode(self):
        if (lower := halved(self.epsilon)) > 0.01:
            self.epsilon = lower


@fastcliff.rule
def neighbour(values, action):
    return values[action - 1]
