"""Each metric against a plain NumPy computation."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
from pytest import approx
from scipy import sparse

from fastcliff import MDP, InputError
from fastcliff.envs.resolve import resolve
from fastcliff.exact.solve import solve
from fastcliff.metrics import catalog
from fastcliff.metrics.catalog import METRICS
from fastcliff.metrics.definition import metric
from fastcliff.metrics.measure import measure
from fastcliff.metrics.snapshot import Snapshot
from tests.exact import oracles

EXACT = [each for each in METRICS.values() if each.function]


def _snapshot(env, rows=6, gamma=0.9, seed=0, **fields):
    """Random tables, with visits that grow from row to row."""
    rng, legal = np.random.default_rng(seed), (env if isinstance(env, MDP) else env[0]).legal
    visits = (rng.integers(3, size=(rows, *legal.shape)) * legal).cumsum(axis=0)
    if isinstance(env, MDP):
        visits *= _reachable(env)[:, None]
    given = {
        "q": np.where(legal, rng.normal(size=visits.shape), np.nan),
        "visits": visits,
        "episodes": np.arange(rows),
        "steps": visits.sum(axis=(1, 2)),
        "reward": rng.normal(size=rows),
        "gamma": np.resize(gamma, rows).astype(float),
    }
    return Snapshot(env=env, **given | fields)


def _reachable(mdp):
    return oracles.closure(oracles.dense(mdp)[0].sum(axis=1))[mdp.start > 0].any(axis=0)


def _take(snapshot, *names):
    found = measure(snapshot, [METRICS[name] for name in names]).runs
    return [found[name] for name in names]


@pytest.mark.parametrize("limit", [None, 7])
@pytest.mark.parametrize("branches", [1, 3])
def test_every_metric_equals_plain_numpy(limit, branches):
    for seed in range(8):
        mdp = oracles.random_mdp(seed, 9, 3, branches, time_limit=limit)
        snapshot, reachable = _snapshot(mdp, gamma=[0, 0.5, 0.9], seed=seed), _reachable(mdp)
        found, (onward, _, reward) = measure(snapshot, EXACT).runs, oracles.dense(mdp)
        best_return = solve(mdp, 1, limit).optimal_value
        for row, (q, visits) in enumerate(zip(snapshot.q, snapshot.visits, strict=True)):
            gamma, policy, values = snapshot.gamma[row], np.nanargmax(q, 1), np.nanmax(q, 1)
            best = oracles.value_iteration(mdp, gamma, 350)
            gaps = best[:, None] - reward - gamma * onward @ best
            value = mdp.start @ oracles.policy_values(mdp, np.eye(3)[policy], gamma)
            returns, finish, loops = oracles.evaluate(mdp, policy)
            expected = {
                "reward_rate": snapshot.reward[row] / visits.sum(),
                "greedy_return": returns,
                "greedy_finish": np.nan if mdp.continuing else finish,
                "greedy_loops": np.nan if mdp.continuing else float(loops),
                "greedy_regret": best_return - returns if np.isfinite(best_return) else np.nan,
                "greedy_value": value,
                "value_gap": mdp.start @ best - value,
                "start_value": mdp.start @ values,
                "value_error": np.sqrt(np.mean((values - best)[reachable] ** 2)),
                "optimal_action": visits[gaps < 1e-9].sum() / visits.sum(),
                "regret": (visits * gaps).sum(),
                "coverage": (visits > 0).sum() / mdp.legal[reachable].sum(),
            }
            assert {name: found[name][row] for name in found} == approx(
                expected, nan_ok=True, rel=1e-8, abs=1e-8
            )


def test_rates_cover_the_whole_run_and_each_stretch():
    snapshot = _snapshot(
        resolve("cliff"), 4, steps=np.array([2, 6, 5, 5]), reward=np.array([4.0, 6, 10, 10])
    )
    along = [METRICS["reward_rate"], METRICS["regret"]]
    found = measure(snapshot, [METRICS["greedy_value"]], along, checkpoints=2)
    np.testing.assert_equal(found.checkpoints["reward_rate"], [[2, 0.5], [2, np.nan]])
    assert found.runs["reward_rate"].tolist() == [1, 2]
    regret, value = _take(snapshot, "regret", "greedy_value")
    np.testing.assert_equal(found.checkpoints["regret"].ravel(), regret)
    np.testing.assert_equal(
        [found.runs["regret"], found.runs["greedy_value"]], [regret[1::2], value[1::2]]
    )
    assert list(found.checkpoints) == ["reward_rate", "regret"]


def test_a_slow_path_has_a_value_gap_but_no_regret():
    maze = resolve("maze")
    best = solve(maze).policy
    detour = best.copy()
    start = maze.start.argmax()
    detour[[start, start - 9]] = [0, best[start - 9]]
    policies = np.array([best, detour], np.int32)
    snapshot = _snapshot(maze, 2, 0.95, policy=policies)
    regret, value, gap = _take(snapshot, "greedy_regret", "greedy_value", "value_gap")
    steps = np.log(value) / np.log(0.95) + 1
    assert regret.tolist() == [0, 0]
    assert steps == approx([14, 16])
    assert gap.tolist() == [0, approx(0.95**13 - 0.95**15)]


@pytest.mark.parametrize(("env", "options"), [("Taxi-v4", {}), ("cliff", {"slip": True})])
def test_an_optimal_policy_falls_short_by_nothing_at_all(env, options):
    mdp = resolve(env, options)
    snapshot = _snapshot(mdp, 1, 1, policy=solve(mdp, 1).policy[None])
    assert _take(snapshot, "greedy_regret", "value_gap") == [0, 0]


def test_stochastic_policies_and_prediction():
    mdp = resolve("cliff")
    uniform = np.full((48, 4), 0.25)
    truth, reachable = oracles.policy_values(mdp, uniform, 0.9), _reachable(mdp)
    values = np.random.default_rng(0).normal(size=(2, 48))
    error, value = _take(
        _snapshot(mdp, 2, values=values, target=uniform), "value_error", "greedy_value"
    )
    assert error == approx(np.sqrt(np.mean((values - truth)[:, reachable] ** 2, axis=1)))
    assert value == approx([truth[36]] * 2)
    soft = 0.9 * np.eye(4)[solve(mdp).policy] + 0.1 * uniform
    (returns,) = _take(_snapshot(mdp, 1, probabilities=soft[None]), "greedy_return")
    assert returns == approx(oracles.policy_values(mdp, soft, 1)[36])


def test_prediction_is_judged_only_in_the_states_that_its_policy_reaches():
    mdp = resolve("cliff")
    path, values = [36, *range(24, 36)], np.zeros((2, 48))
    values[:, path] = np.arange(-13, 0) + np.array([[0], [2]])
    snapshot = _snapshot(mdp, 2, 1, values=values, target=np.eye(4)[solve(mdp).policy])
    assert _take(snapshot, "value_error")[0].tolist() == [0, 2]


def test_a_continuing_task_has_no_loops_and_takes_regret_from_the_bias():
    # Staying pays 1 in state 0 and 3 in state 1; a move pays nothing. The bias is (-3, 0).
    mdp = MDP(sparse.csr_array([[1, 0], [0, 1], [0, 1], [1, 0]]), [[1, 0], [3, 0]])
    visits = np.array([[[5, 1], [7, 2]]])
    found = measure(_snapshot(mdp, 1, 1, visits=visits, steps=np.array([15])), EXACT).runs
    assert [found["regret"], found["optimal_action"]] == approx([5 * 2 + 2 * 6, 8 / 15])
    assert all(np.isnan(found[name]) for name in found if name.startswith("greedy"))


@pytest.mark.parametrize(
    "draw",
    [
        lambda seed: resolve("garnet").draw(seed),
        lambda seed: resolve("garnet", {"time_limit": 5}).draw(seed),
        lambda seed: resolve("bandit").draw(seed),
        lambda seed: resolve("random-task", {"states": 12}).draw(seed),
        lambda seed: resolve("cliff", {"slip": 10.0 ** -(seed + 1)}),
        lambda seed: resolve("cliff", {"step_reward": -seed}),
        lambda seed: resolve("cliff", {"time_limit": 5 * seed or "none"}),
    ],
)
@pytest.mark.parametrize("predicts", [None, "uniform", "first action"])
def test_each_row_has_the_very_numbers_that_its_problem_gives_alone(draw, predicts):
    problems, index = [draw(seed) for seed in range(4)], np.array([3, 0, 3, 1, 0, 1])
    legal = problems[0].legal
    taken = legal & (legal.cumsum(axis=1) == 1) if predicts == "first action" else legal
    target = taken / taken.sum(axis=1, keepdims=True) if predicts else None
    snapshot = _snapshot(problems, gamma=[0.5, 0.9, 1, 1], problem=index, target=target)
    together = measure(snapshot, EXACT).runs
    for row, number in enumerate(index):
        alone = measure(Snapshot(**vars(snapshot) | {"env": problems[number]}), EXACT).runs
        np.testing.assert_equal(
            {k: v[row] for k, v in together.items()}, {k: v[row] for k, v in alone.items()}
        )


def test_a_simulator_has_only_what_needs_no_table():
    fields = vars(_snapshot(resolve("cliff"), 2)) | {"env": None}
    fields["numbers"] = {"greedy_return": np.array([3.0, 4.0])}
    found = measure(Snapshot(**fields), EXACT).runs
    assert {name for name in found if not np.isnan(found[name]).all()} == {
        "reward_rate",
        "greedy_return",
    }
    assert found["greedy_return"].tolist() == [3, 4]


def test_a_diverged_run_has_only_its_coverage():
    found = measure(_snapshot(resolve("cliff"), 2, diverged=np.array([1, 0])), EXACT).runs
    assert [name for name in found if not np.isnan(found[name][0])] == ["coverage"]
    assert not np.isnan(found["regret"][1])


def test_a_users_metric_and_an_agents_number(tmp_path):
    source = "import numpy as np\ndef top_q(q, steps): return np.nanmax(q, axis=(1, 2)) + steps\n"
    (tmp_path / "mine.py").write_text(source)
    mine, number = catalog.resolve(f"{tmp_path}/mine.py:top_q"), catalog.resolve("rho", ["rho"])
    assert (mine.name, mine.label, mine.needs, mine.exact) == ("top_q", "Top q", {"q"}, False)
    snapshot = _snapshot(resolve("cliff"), 2, numbers={"rho": np.array([1.5, 2])})
    found = measure(snapshot, [mine, pickle.loads(pickle.dumps(number))]).runs
    assert found["top_q"] == approx(snapshot.q.max(axis=(1, 2)) + snapshot.steps)
    assert found["rho"].tolist() == [1.5, 2]


def test_a_users_metric_has_the_optimum_even_where_every_policy_loops():
    def best(optimal_return, optimal_value):
        return optimal_return + optimal_value

    snapshot = _snapshot(resolve("cliff"), 1, 1, policy=np.zeros((1, 48), np.int32))
    assert measure(snapshot, [*catalog.DEFAULTS, metric(best)]).runs["best"] == [-26]


def test_the_built_in_metrics_survive_pickling():
    assert pickle.loads(pickle.dumps(METRICS)) == METRICS


def _wipe(q):
    q[:] = 0


def _whole(q):
    return q.max()


def _typo(visit):
    return visit


def regret(steps):
    return steps


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        ("regert", "did you mean 'regret'"),
        (_wipe, "_wipe failed.*read-only.*test_metrics.py, line"),
        (_whole, "one number for each of the 2 rows"),
        (_typo, "did you mean 'visits'"),
        (lambda q: q, "written with def"),
        (metric(regret), "built-in metric"),
    ],
)
def test_mistakes_in_a_metric(entry, words):
    with pytest.raises(InputError, match=words):
        measure(_snapshot(resolve("cliff"), 2), [catalog.resolve(entry)])


def test_the_catalog_is_light_and_the_cliffs_defaults_compile_nothing():
    code = """
import sys
from fastcliff.metrics.catalog import DEFAULTS
assert "numpy" not in sys.modules
import numpy as np
from fastcliff.envs.resolve import resolve
from fastcliff.exact import kernel
from fastcliff.metrics.measure import Snapshot, measure
ones = dict.fromkeys(["episodes", "steps", "reward", "gamma", "tried"], np.ones(200))
measure(Snapshot(env=resolve("cliff"), policy=np.zeros((200, 48), np.int32), **ones), DEFAULTS)
print(len(kernel._latest), {"scipy.sparse", "gymnasium", "pandas"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "0 set()\n"


def test_an_action_that_loses_for_ever_counts_only_once_it_is_taken():
    # From state 0: the goal for -1, the goal for -3, or a trap that costs 1 a step for ever.
    moves = sparse.csr_array(np.eye(3)[[2, 2, 1, 1, 1, 1, 2, 2, 2]])
    mdp = MDP(moves, [[-1, -3, 0], [-1, -1, -1], [0, 0, 0]], terminal=[2])
    visits = np.zeros((2, 3, 3), int)
    visits[:, 0], visits[1, 1] = [[3, 1, 0], [1, 0, 1]], [2, 0, 0]
    snapshot = _snapshot(mdp, 2, 1, visits=visits, steps=np.array([4, 4]))
    np.testing.assert_equal(_take(snapshot, "regret", "optimal_action"), [[2, np.nan], [0.75] * 2])
