"""Exact answers, beside what one would write with NumPy and SciPy."""

import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.linalg import spsolve

from fastcliff.envs.resolve import resolve
from fastcliff.exact.greedy import GreedyEvaluator
from fastcliff.exact.solve import solve

SIDE, POLICIES, PEER_POLICIES = 100, 20_000, 50


def tables(mdp):
    """Onward probabilities [S * A, S], and each cell's mean reward and chance of ending."""
    arrays = mdp.probability * ~mdp.terminated, mdp.next_state, mdp.offsets
    onward = sparse.csr_array(arrays, (mdp.legal.size, mdp.n_states), copy=True)
    reward = np.add.reduceat(mdp.probability * mdp.reward, mdp.offsets[:-1])
    return onward, reward, 1 - onward.sum(axis=1)


def value_iteration(mdp, gamma):
    onward, reward, _ = tables(mdp)
    values = np.zeros(mdp.n_states)
    while True:
        values, before = (reward + gamma * (onward @ values)).reshape(-1, 4).max(axis=1), values
        if abs(values - before).max() < 1e-10:
            return mdp.start @ values


def policy_iteration(mdp, gamma):
    onward, reward, _ = tables(mdp)
    cells = first = 4 * np.arange(mdp.n_states)
    while True:
        values = spsolve(sparse.eye_array(mdp.n_states) - gamma * onward[cells], reward[cells])
        q = reward + gamma * (onward @ values)
        best = first + q.reshape(-1, 4).argmax(axis=1)
        if (better := q[best] > q[cells] + 1e-10).any():
            cells = np.where(better, best, cells)
        else:
            return mdp.start @ values


def test_solve(race):
    mdp, found = resolve("cliff", {"size": SIDE, "slip": True}), []

    def once(method):
        return lambda: found.append(method(mdp, 0.999)) or 1

    contestants = {
        "fastcliff": once(lambda mdp, gamma: solve(mdp, gamma).optimal_value),
        "SciPy value iteration": once(value_iteration),
        "SciPy policy iteration": once(policy_iteration),
    }
    race(f"solve, slippery {SIDE}x{SIDE} cliff", contestants, unit="solutions", rounds=2)
    assert found == pytest.approx([found[0]] * len(found))


def propagate(mdp, onward, reward, ending, policy):
    """A policy's return and chance of finishing, by moving its distribution along."""
    cells = np.arange(mdp.n_states) * mdp.n_actions + policy
    step = onward[cells].T
    now, visits = mdp.start, np.zeros(mdp.n_states)
    for _ in range(mdp.time_limit or mdp.n_states):
        now, visits = step @ now, visits + now
        if not now.any():
            break
    return visits @ reward[cells], visits @ ending[cells]


@pytest.mark.parametrize("env", ["cliff", "FrozenLake8x8-v1", "Taxi-v4"])
def test_greedy_evaluation(race, env):
    mdp, rng = resolve(env), np.random.default_rng(0)
    shape = POLICIES, mdp.n_states
    mistakes = rng.integers(mdp.n_actions, size=shape, dtype=np.int32)
    policies = np.where(rng.random(shape) < 0.02, mistakes, solve(mdp).policy).astype(np.int32)
    evaluator, (onward, *rest) = GreedyEvaluator(mdp), tables(mdp)
    onward = onward.toarray() if mdp.n_states < 100 else onward

    def peer():
        return [propagate(mdp, onward, *rest, policy) for policy in policies[:PEER_POLICIES]]

    contestants = {
        "fastcliff": lambda: len(evaluator.evaluate(policies, 1).finish),
        "NumPy and SciPy": lambda: len(peer()),
    }
    race(f"greedy evaluation, {env}", contestants, unit="policies")
    finish = evaluator.evaluate(policies[:PEER_POLICIES], 1).finish
    assert finish == pytest.approx([chance for _, chance in peer()], abs=1e-9)
