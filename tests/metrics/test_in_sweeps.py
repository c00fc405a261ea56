"""Metrics against what the runs really earned."""

import pytest

import fastcliff


@pytest.mark.parametrize("slip", [0, 0.1])
def test_regret_is_the_optimum_less_the_returns_in_expectation(slip):
    options = {"env": "cliff", "env_option": {"slip": slip}}
    budget = {"episodes": 30, "seeds": range(400)}
    runs = fastcliff.sweep(methods="q-learning", measure="regret", **options, **budget).runs
    luck = runs.regret - 30 * (fastcliff.solve(**options).optimal_value - runs.mean_return)
    assert luck.sem() < 0.01 * runs.regret.mean()
    assert abs(luck.mean()) <= 4 * luck.sem() + 1e-9


def test_environments_that_train_together_keep_their_own_time_limits():
    limits = {"env_axis": {"time_limit": ["none", 5]}, "max_steps": 200}
    runs = fastcliff.sweep(env="cliff", methods="q-learning", seeds=0, **limits).runs
    assert runs.greedy_return.tolist() == [-13, -5]
    assert runs.greedy_finish.tolist() == [1, 0]
    assert runs.greedy_regret.tolist() == [0, 0]


def test_a_metric_has_the_probabilities_of_a_greedy_policy_on_a_simulator():
    def mismatch(probabilities, policy):
        return probabilities[:, 0, 1] - policy[:, 0]

    options = {"env": "short-corridor", "methods": "q-learning", "episodes": 3, "seeds": range(4)}
    assert not fastcliff.sweep(**options, measure=[mismatch]).runs.mismatch.any()
