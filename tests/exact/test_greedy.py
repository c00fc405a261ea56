import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from pytest import approx
from scipy import sparse

from fastcliff import MDP
from fastcliff.envs.resolve import resolve
from fastcliff.exact import batches, greedy, hard, kernel, lanes, optima
from fastcliff.exact.greedy import GreedyEvaluator
from fastcliff.exact.solve import solve
from fastcliff.exact.stack import StackEvaluator
from tests.exact import oracles


def _check(mdp, policies):
    found, tables = GreedyEvaluator(mdp).evaluate(policies, 1), oracles.dense(mdp)
    returns, finish, loops = zip(*(oracles.evaluate(mdp, p, tables) for p in policies), strict=True)
    assert found.returns == approx(returns, nan_ok=True, rel=1e-9, abs=1e-11)
    assert found.finish == approx(finish, rel=1e-9, abs=1e-11)
    assert found.loops.tolist() == list(loops)
    return found


@pytest.mark.parametrize("limit", [None, 1, 2, 5, 37])
@pytest.mark.parametrize("branches", [1, 3])
def test_random_policies_on_random_mdps(limit, branches):
    for seed in range(25):
        mdp = oracles.random_mdp(seed, 9, 3, branches, time_limit=limit)
        _check(mdp, oracles.random_policies(mdp, 19))
        if limit:
            best = mdp.start @ oracles.value_iteration(mdp, 1, limit)
        else:
            best = solve(mdp, 1).optimal_value
        assert GreedyEvaluator(mdp).optimum == approx(best, nan_ok=True, abs=1e-9)


@pytest.mark.parametrize("rewards", [(-1, 0), (-1, -3), (0, 0, 0, 1)])
def test_the_optimum_with_rewards_of_one_sign(rewards):
    for seed in range(30):
        mdp = oracles.random_mdp(seed, 9, 2, 1, rewards)
        assert GreedyEvaluator(mdp).optimum == approx(solve(mdp, 1).optimal_value)


@pytest.mark.parametrize("limit", [1, 37])
def test_one_policy_at_a_time_agrees_too(monkeypatch, limit):
    monkeypatch.setattr(lanes, "links_of", lambda _: None)
    for seed in range(25):
        mdp = oracles.random_mdp(seed, 9, 3, 3, time_limit=limit)
        _check(mdp, oracles.random_policies(mdp, 10))


@pytest.mark.parametrize("limit", [None, 1, 37])
def test_the_methods_for_hard_policies_agree_too(limit):
    for seed in range(15):
        mdp = oracles.random_mdp(seed, 9, 3, 3, time_limit=limit)
        for policy in oracles.random_policies(mdp, 4):
            found = hard.returns(GreedyEvaluator(mdp)._problem, policy)
            assert found == approx(oracles.evaluate(mdp, policy)[:2], nan_ok=True)


ENVS = [
    ("cliff", {}),
    ("cliff", {"slip": 0.3}),
    ("cliff", {"slip": 0.3, "time_limit": 10_001}),
    ("frozen-lake", {"size": 8}),
    ("max-bias", {}),
    ("Taxi-v4", {}),
]


def _near_optimal(mdp, count):
    wild = (
        np.random.default_rng(1).random((count, mdp.n_states)) < np.linspace(0, 0.2, count)[:, None]
    )
    return np.where(wild, oracles.random_policies(mdp, count), solve(mdp, 0.99).policy)


@pytest.mark.parametrize(("env", "options"), ENVS)
def test_built_in_environments(env, options):
    mdp = resolve(env, options)
    assert not (
        _check(mdp, _near_optimal(mdp, 6)).returns > GreedyEvaluator(mdp).optimum + 1e-9
    ).any()


@pytest.mark.parametrize(("env", "options"), ENVS)
def test_a_run_is_the_same_in_any_batch_and_on_any_threads(monkeypatch, env, options):
    mdp = resolve(env, options)
    evaluator, policies = GreedyEvaluator(mdp), _near_optimal(mdp, 37)
    alone = [np.ravel(evaluator.evaluate(policy[None], 1, 0.9)) for policy in policies]
    monkeypatch.setattr(batches, "_WORK_FOR_THREADS", 0)
    together = GreedyEvaluator(mdp).evaluate(policies[::-1], 2, 0.9)
    np.testing.assert_array_equal(np.transpose(together)[::-1], alone)


def test_threads_that_want_one_optimum_find_it_once(monkeypatch):
    solved = []

    def slowly(problem, gamma):
        solved.append(problem)
        time.sleep(0.1)
        return np.full(len(problem.states), -13.0), None

    monkeypatch.setattr(optima, "_solve", slowly)
    evaluator = GreedyEvaluator(resolve("cliff"))
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(lambda _: evaluator.optimum, range(2))) == [-13, -13]
    assert len(solved) == 1


def test_reachable_cells():
    names = "cliff", "max-bias", "Taxi-v4"
    counts = [StackEvaluator([resolve(name)]).reachable_cells.sum() for name in names]
    assert counts == [37 * 4, 2 + 10, 400 * 6]


def _only_policy(mdp):
    return [x[0] for x in GreedyEvaluator(mdp).evaluate(np.zeros((1, mdp.n_states), np.int32))][:3]


def test_a_near_singular_chain():
    mdp = MDP([[[0, 1, 0]], [[1, 0, 1e-30]], [[0, 0, 1]]], [[-1], [-1], [0]])
    assert _only_policy(mdp) == approx([-2e30, 1, False], rel=1e-12)


def test_huge_time_limits(monkeypatch):
    monkeypatch.setattr(optima.induction, "__defaults__", (10**5,))
    cycle = MDP([[[0, 1]], [[1, 0]]], [[3], [-1]], time_limit=10**15 - 1)
    assert _only_policy(cycle)[:3] == [10**15 + 1, 0, True]
    leaky = MDP([[[1 - 1e-12, 1e-12]], [[0, 1]]], [[1], [0]], time_limit=10**12)
    share = 1 - np.exp(-1)
    assert _only_policy(leaky)[:3] == approx([1e12 * share, share, False], rel=1e-9)


@pytest.mark.parametrize("forward", [1.0, 0.5])
def test_a_corridor_of_a_million_states(forward):
    states = 10**6
    moves = sparse.diags_array([1 - forward, forward], offsets=[0, 1], shape=(states, states))
    mdp = MDP(moves, -1, terminal=[states - 1])
    assert _only_policy(mdp) == approx([-(states - 1) / forward, 1, False])


@pytest.mark.parametrize("limit", [None, 9])
@pytest.mark.parametrize("branches", [1, 3])
def test_undiscounted_values_ignore_the_limit_and_allow_loops_that_pay_nothing(limit, branches):
    for seed in range(25):
        mdp = oracles.random_mdp(seed, 9, 3, branches, (-1, 0, 0, 0), time_limit=limit)
        policies, tables, starts = (
            oracles.random_policies(mdp, 8),
            oracles.dense(mdp),
            mdp.start > 0,
        )
        expected = (
            np.array([oracles.total_reward(tables, p)[starts] for p in policies])
            @ mdp.start[starts]
        )
        expected[np.isinf(expected)] = np.nan
        for given in policies, np.eye(3)[policies]:
            found = GreedyEvaluator(mdp).evaluate(given, gamma=1)
            assert found.values == approx(expected, nan_ok=True)


@pytest.mark.parametrize(("limit", "gamma"), [(None, 1), (None, 0.95), (300, 0.95), (300, 1)])
def test_a_chain_that_mixes_is_summed_as_a_series(monkeypatch, limit, gamma):
    monkeypatch.setattr(greedy, "hard", None)
    options = {"terminal": [599], "terminal_pays": False, "time_limit": limit}
    mdp = MDP(*oracles.garnet(600, 2, 5), **options)
    policy = oracles.random_policies(mdp, 1)
    found = GreedyEvaluator(mdp).evaluate(policy, gamma=gamma)
    value = oracles.policy_values(mdp, np.eye(2)[policy[0]], gamma)[0]
    expected = [*oracles.evaluate(mdp, policy[0])[:2], value]
    assert [*found.returns, *found.finish, *found.values] == approx(expected, rel=1e-10)


def test_small_jobs_run_as_python_to_the_same_numbers(monkeypatch):
    def answers(budget):
        monkeypatch.setattr(kernel, "INTERPRETED_WORK", budget)
        monkeypatch.setattr(kernel, "_latest", {})
        for seed in range(10):
            mdp = oracles.random_mdp(seed, 9, 3, 1, (-0.3, 0, 0.7), time_limit=seed % 2 * 6 or None)
            evaluator = GreedyEvaluator(mdp)
            yield *evaluator.evaluate(oracles.random_policies(mdp, 9), gamma=0.9), evaluator.optimum

    np.testing.assert_equal(list(answers(np.inf)), list(answers(0)))


def test_actions_that_do_not_exist_are_refused():
    with pytest.raises(ValueError, match="does not exist"):
        GreedyEvaluator(resolve("cliff")).evaluate(np.full((1, 48), -1))


def test_the_default_environment_needs_no_heavy_import():
    code = (
        "import sys, numpy; from fastcliff.envs.resolve import resolve;"
        "from fastcliff.exact.greedy import GreedyEvaluator;"
        "e = GreedyEvaluator(resolve('cliff')); e.evaluate(numpy.zeros((1, 48), int));"
        "print(e.optimum, {'scipy.sparse', 'gymnasium', 'pandas'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "-13.0 set()\n"
