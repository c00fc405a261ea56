"""The contract: the very floats of the NumPy loop around real Gymnasium."""

import gymnasium
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fastcliff
from benchmarks.peers import numpy_loop

METHODS = ["q-learning", "sarsa", "expected-sarsa"]


def assert_same(run, env, method, **options):
    q, returns, lengths = numpy_loop.train(env, method, **options)
    assert (run.q == q).all()
    assert (run.returns == returns).all()
    assert (run.lengths == lengths).all()


@settings(max_examples=25)
@given(
    method=st.sampled_from(METHODS),
    seed=st.integers(0, 2**63 - 10),
    alpha=st.floats(0.01, 1),
    epsilon=st.floats(0, 1),
    gamma=st.floats(0, 1),
    decay=st.booleans(),
    cap=st.integers(1, 200),
    neighbours=st.sampled_from([1, 9]),
)
def test_random_settings_on_the_cliff(method, seed, alpha, epsilon, gamma, decay, cap, neighbours):
    results = fastcliff.sweep(
        methods=method,
        seeds=range(seed, seed + neighbours),
        alphas=alpha,
        epsilons=epsilon,
        gammas=gamma,
        epsilon_schedules="linear" if decay else "constant",
        episodes=20,
        max_steps=cap,
        threads=1,
    )
    env = gymnasium.make("CliffWalking-v1", max_episode_steps=cap)
    options = {"alpha": alpha, "epsilon": epsilon, "gamma": gamma, "decay": decay, "episodes": 20}
    assert_same(results.run(seed=seed), env, method, seed=seed, **options)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("name", ["FrozenLake-v1", "CliffWalkingSlippery-v1", "Taxi-v4"])
def test_gymnasium_environments(name, method):
    episodes = 400 if name == "FrozenLake-v1" else 25
    results = fastcliff.sweep(env=name, methods=method, seeds=range(80), episodes=episodes)
    for seed in 0, 79:
        run = results.run(seed=seed)
        options = {"seed": seed, "episodes": episodes, "gamma": run.settings["gamma"]}
        assert_same(run, gymnasium.make(name), method, **options)


@pytest.mark.parametrize("width", [1, 2, 4, 8])
@pytest.mark.parametrize("env", ["cliff", "Taxi-v4"])
def test_width_threads_and_grid_change_nothing(env, width, monkeypatch):
    options = {"env": env, "methods": "sarsa", "episodes": 30, "alphas": [0.1, 1], "seeds": "0-44"}
    expected = fastcliff.sweep(**options, threads=1)
    monkeypatch.setenv("FASTCLIFF_WIDTH", str(width))
    for threads in 1, 2:
        results = fastcliff.sweep(**options, threads=threads)
        for table in "runs", "curves", "tables":
            assert results.source.read(table) == expected.source.read(table)
    alone = fastcliff.train("sarsa", env=env, episodes=30, alpha=1, seed=44)
    assert np.array_equal(alone.q, expected.run(alpha=1, seed=44).q)
