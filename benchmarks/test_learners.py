"""Every learner, exploration and schedule, per core, beside a plain Numba loop of the same."""

import resource

import numpy as np
import pytest
import scipy.sparse

import fastcliff
from benchmarks.contenders import command, kernel, python
from benchmarks.peers import numba_loops
from fastcliff.envs.resolve import resolve
from fastcliff.spec.methods import METHODS


@pytest.fixture(scope="module")
def problems(tmp_path_factory):
    """Each problem with its runs, episodes and step cap."""
    cells = np.where(np.random.default_rng(0).random((100, 100)) < 0.2, "#", ".")
    cells[:2, :2] = cells[-2:, -2:] = "."
    cells[0, 0], cells[-1, -1] = "S", "G"
    maze = tmp_path_factory.mktemp("maps") / "maze.txt"
    maze.write_text("\n".join(map("".join, cells)))
    return {
        "cliff": (resolve("cliff"), 600, 500, 500),
        "lake": (resolve("FrozenLake8x8-v1"), 600, 500, None),
        "taxi": (resolve("Taxi-v4"), 256, 500, None),
        "maze": (resolve(maze), 64, 30, 10_000),
    }


def contenders(problem, method, ours=None, theirs=None):
    mdp, runs, episodes, cap = problem
    runs //= 4 if "lambda" in method or "dyna" in method else 1
    options = {"env": mdp, "methods": method, "seeds": range(runs), "episodes": episodes}
    options |= {"max_steps": cap, "keep": "runs", **(ours or {})}
    return options, {
        "fastcliff": kernel(**options),
        "Numba": lambda: numba_loops.train(mdp, method, runs, episodes, 1, cap, **(theirs or {})),
    }


@pytest.mark.parametrize("name", ["cliff", "lake", "taxi", "maze"])
@pytest.mark.parametrize("method", METHODS)
def test_method(race, problems, method, name):
    options, pair = contenders(problems[name], method)
    if method == "q-learning":
        pair["fastcliff.sweep, with exact evaluation"] = python(**options)
    race(f"{method} on {name}", pair)


@pytest.mark.parametrize("name", ["cliff", "lake", "taxi", "maze"])
@pytest.mark.parametrize(
    ("kind", "value"),
    [
        ("exploration", "softmax"),
        ("exploration", "ucb"),
        ("order", "update-first"),
        ("schedule", "linear"),
        ("schedule", "exp:0.99"),
        ("schedule", "visits"),
    ],
)
def test_variant(race, problems, kind, value, name):
    ours = {"epsilon_schedules" if kind == "schedule" else f"{kind}s": value}
    if value == "visits":
        ours["alpha_schedules"] = value
    _, pair = contenders(problems[name], "q-learning", ours, {kind: value})
    race(f"q-learning, {value} on {name}", pair)


@pytest.mark.long
def test_a_million_states(report, tmp_path):
    """A sparse ring, loaded from a file and trained by the command line."""
    states, rng = 10**6, np.random.default_rng(0)
    ahead = (np.arange(states)[:, None, None] + rng.integers(1, 9, (states, 4, 2))) % states
    parts = np.full(ahead.size, 0.5), ahead.ravel(), np.arange(0, ahead.size + 1, 2)
    transitions = scipy.sparse.csr_array(parts, shape=(4 * states, states))
    fastcliff.MDP(transitions, -1, terminal=[states - 1], time_limit=100).save(tmp_path / "m.npz")
    arguments = "--env", tmp_path / "m.npz", "--methods", "sarsa", "--seeds", "0-3"
    command(*arguments)
    seconds = command(*arguments)[1]
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e6
    report(f"A million states, 8 million outcomes, 4 runs: {seconds:.1f} s, {peak:.2f} GB")
