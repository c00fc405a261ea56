"""Vectors, lanes, one run and plain Python give the same numbers."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fastcliff
from fastcliff import Agent, Table
from tests.agents import samples
from tests.agents.ways import assert_same_in_every_way, stored
from tests.kernels.test_learners import METHODS, random_mdp

OWN = [samples.CountBonus, samples.ActorCritic, samples.Noisy, samples.Decaying, samples.neighbour]


@pytest.mark.parametrize("method", [*METHODS, *OWN])
@settings(max_examples=3)
@given(seed=st.integers(0, 10**6), start=st.floats(-3, 3), budget=st.sampled_from([0, 1]))
def test_on_random_masked_noisy_problems(method, seed, start, budget):
    assert_same_in_every_way(
        range(seed, seed + 7),
        methods=method,
        env=random_mdp(seed),
        initial_values=start,
        checkpoints=3,
        **[{"episodes": 9}, {"steps": 60}][budget],
    )


@pytest.mark.parametrize(
    "method", [samples.Textbook, samples.DenseTraces, samples.ActorCritic, samples.NumPyHabits]
)
def test_on_the_cliff(method):
    assert_same_in_every_way(methods=method, episodes=5, max_steps=40)


@pytest.mark.parametrize("states", [5, 101])
@pytest.mark.parametrize("method", ["td-lambda", "sarsa-lambda", samples.TracesOnArrays])
def test_traces_on_tables_that_are_gone_through_whole_or_by_a_list(method, states):
    problem = {"env": "random-walk", "env_option": {"states": states, "left-reward": -1}}
    options = {"lambdas": [0, 1e-5, 0.5, 1], "episodes": 6, "max_steps": 150, "initial_values": 1}
    assert_same_in_every_way(range(4), methods=method, **problem, **options)


@pytest.mark.parametrize("budget", ["episodes", "steps"])
def test_a_bandits_pulls_past_checkpoints_and_into_the_last_hundred(budget):
    averages = {"methods": "q-learning", "alphas": 1, "alpha_schedules": "visits"}
    options = {"explorations": "ucb", "checkpoints": 3, budget: 230}
    assert_same_in_every_way(range(11), env="bandit", **averages, **options)


@pytest.mark.parametrize("noise", ["gamma", "beta"])
def test_draws_that_reject_and_tables_that_parameters_size(noise):
    param = {"noise": noise, "members": [1, 4]}
    assert_same_in_every_way(methods=samples.Noisy, param=param, episodes=3, max_steps=30)


@pytest.mark.parametrize("width", ["1", "8"])
def test_at_other_widths(width, monkeypatch):
    monkeypatch.setenv("FASTCLIFF_WIDTH", width)
    assert_same_in_every_way(range(11), methods=samples.Noisy, episodes=3, max_steps=30)


def test_a_students_q_learning_is_the_built_in_one():
    options = {"episodes": 30, "seeds": range(5)}
    own = fastcliff.sweep(methods=samples.Textbook, **options).tables()
    built_in = fastcliff.sweep(methods="q-learning", orders="update-first", **options).tables()
    assert own.q.equals(built_in.q)


def test_a_dry_run_names_the_way_and_the_line():
    methods = [samples.CountBonus, samples.Textbook, "dyna-q"]
    ways = fastcliff.sweep(methods=methods, dry_run=True)["methods"]
    line = samples.Textbook.act.__code__.co_firstlineno + 1
    assert ways["CountBonus"] == "in vectors"
    assert "lane by lane" in ways["Textbook"] and f"samples.py, line {line}" in ways["Textbook"]
    assert ways["dyna-q"].startswith("one run at a time")


class Clock(Agent):
    """Writes down what it is told."""

    log = Table(6, dtype=int)

    def begin_run(self):
        self.log[0] += 1

    def begin_episode(self):
        self.log[1] += 1

    def act(self, state):
        return 0

    def learn(self, step):
        self.log[2] += step.truncated
        self.log[3] += self.t
        self.log[-2] = self.steps

    def end_episode(self):
        self.log[-1] += 1 + self.episodes


def test_hooks_and_clocks():
    """Ten steps are episodes of 4 and 4, and 2 steps of a third."""
    results = assert_same_in_every_way(methods=Clock, steps=10, max_steps=4)
    assert results.run(seed=0).tables["log"].tolist() == [1, 3, 3, 23, 10, 3]


def test_an_agents_policy_and_values_are_what_metrics_judge():
    asked = {"episodes": 5, "max_steps": 40, "gammas": 0.9, "measure": "start_value", "seeds": 0}
    run = fastcliff.sweep(methods=samples.ActorCritic, **asked).run()
    weights = np.exp(run.tables["h"])
    exact = fastcliff.evaluate("cliff", weights / weights.sum(1, keepdims=True), gamma=0.9)
    assert run.metrics["greedy_value"] == pytest.approx(exact.value)
    assert run.metrics["start_value"] == run.tables["v"][36] < 0


def test_measuring_changes_no_run():
    options = {"methods": "sarsa", "steps": 500, "max_steps": 70, "seeds": range(7)}
    measured = fastcliff.sweep(**options, checkpoints=7, measure="regret")
    assert measured.tables().equals(fastcliff.sweep(**options).tables())
    assert stored(measured) == stored(fastcliff.sweep(**options, checkpoints=7, measure="regret"))


@pytest.mark.parametrize("budget", [{"episodes": 260}, {"steps": 260, "bin": 7}])
def test_bandits_whose_lanes_begin_episodes_together(budget):
    options = {"env": "bandit", "methods": "q-learning,gradient-bandit", "checkpoints": 3}
    assert_same_in_every_way(orders="choose-first,update-first", **options, **budget)
