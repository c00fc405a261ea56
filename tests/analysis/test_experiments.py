"""Several environments, open axes and joined folders."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import fastcliff

pytestmark = pytest.mark.filterwarnings("error")
ENVS = "cliff", "windy"
SMALL = {"episodes": 20, "seeds": range(4)}


def scaled(scores):
    """Normalised [envs, settings, seeds] as greedy returns."""
    solved = [fastcliff.solve(env, epsilon=1) for env in ENVS]
    ends = [(found.epsilon_greedy_value, found.optimal_value) for found in solved]
    return np.vstack(
        [a + (b - a) * np.array(own) for (a, b), own in zip(ends, scores, strict=True)]
    )


@pytest.fixture
def two(plant):
    """α 0.1 is best on the cliff, 0.3 in the wind, and 0.2 on both together."""
    levels = np.array([[0.9, 0.8, 0.1], [0.1, 0.7, 0.9]])
    scores = levels[..., None] + np.random.default_rng(0).normal(0, 0.02, (2, 3, 40))
    axes = {"envs": "cliff,windy", "alphas": "0.1,0.2,0.3"}
    return plant(out=None, greedy_return=scaled(scores), **axes), scores


def test_best_tunes_for_each_environment_and_for_all(two):
    results, scores = two
    each, (overall,) = (
        results.best("greedy_return"),
        results.best("greedy_return", overall=True).itertuples(),
    )
    assert each[["env", "alpha"]].to_numpy().tolist() == [["cliff", 0.1], ["windy", 0.3]]
    assert overall.alpha == 0.2
    assert overall.iqm == pytest.approx(stats.trim_mean(scores[:, 1], 0.25, axis=None))
    assert overall.mean == pytest.approx(scores[:, 1].mean())
    assert overall.ci_low < 0.75 < overall.ci_high


def test_compare_pairs_within_each_environment_and_across_all(two):
    results, scores = two
    sides = {"a": "alpha=0.1", "b": "alpha=0.2", "metric": "greedy_return"}
    each = results.compare(**sides)
    assert each.verdict.tolist() == ["A is better", "B is better"]
    assert each.env.tolist() == list(ENVS)
    assert len(results.compare(metric="greedy_return")) == 6
    overall = results.compare(**sides, overall=True)
    assert overall.difference[0] == pytest.approx(np.mean(scores[:, 0] - scores[:, 1]))
    across = results.compare("env=cliff", "env=windy", metric="greedy_return", alpha=0.1)
    assert across.difference[0] == pytest.approx(np.subtract(*scaled(scores)[[0, 3]]).mean())


def test_a_profile_is_the_share_of_runs_above_each_score(two):
    results, scores = two
    x, y = results.plot("profile", metric="greedy_return").axes[0].lines[0].get_xydata().T
    np.testing.assert_allclose(y, np.mean(scores[:, 1].reshape(-1, 1) > x, axis=0))


def test_a_looping_policy_scores_as_a_random_one(plant):
    results = plant(envs="cliff,windy", greedy_return=scaled([[[1, 1, np.nan, 1]], [[1] * 4]]))
    assert results.best("greedy_return", overall=True)["mean"][0] == pytest.approx(7 / 8)
    with pytest.raises(fastcliff.InputError, match="no optimum"):
        results.best("steps", overall=True)


def test_one_file_gives_a_papers_figures_and_table(cli, tmp_path):
    (tmp_path / "paper.toml").write_text(
        'env = ["cliff", "windy", "maze"]\nepisodes = 30\nseeds = "0-5"\n'
        '[[grid]]\nmethods = "q-learning"\nalphas = "log:0.03:1:4"\n'
        '[[grid]]\nmethods = "sarsa"\nalphas = [0.1, 0.5]\nepsilons = [0.1, 0.2]\n'
    )
    cli("sweep", "paper.toml", "--out", "r")
    drawn = [path.split("/")[-1] for path in cli("plot", "r").paths]
    assert drawn == [f"{kind}.png" for kind in ("curves", "sensitivity", "overall", "profile")]
    assert "sarsa" in cli("best", "r").out.split("interquartile mean")[1]
    assert len(cli("best", "r", "--format", "csv").out.splitlines()) == 1 + 3 * 2
    results = fastcliff.load("r")
    assert list(results.summary())[:6] == ["env", "method", "alpha", "epsilon", "gamma", "n"]
    assert [axes.get_title().split()[0] for axes in results.plot("curves").axes] == [
        "cliff",
        "windy",
        "maze",
    ]
    for printed in "0.0965489", "0.0965":
        assert results.run(f"q,env=maze,alpha={printed}").q.shape == (54, 4)
    assert cli("summary", "r", "--where", "alpha=0.3").refused("no run has", "0.310723")


def test_an_environments_options_select_runs_and_stand_in_captions():
    results = fastcliff.sweep(env_axis={"slip": [0, 0.1]}, env_option={"time_limit": 50}, **SMALL)
    run = results.run("q,slip=0.1")
    assert "slip=0.1" in run.name and run.mdp.time_limit == 50
    assert len(run.mdp.next_state) > len(results.run("q", env_slip=0).mdp.next_state)
    figure = results.plot("sensitivity")
    assert figure.axes[0].get_xlabel() == "Slip"
    assert figure.get_supxlabel().startswith("cliff (time_limit=50), 20 episodes")


def test_a_figure_of_one_problem_is_drawn_for_each_that_it_suits():
    grids = [{"env": "cliff", "alphas": "0.1,0.5", "epsilons": "0.1,0.2"}, {"env": "max-bias"}]
    results = fastcliff.sweep(methods="q", grids=grids, **SMALL)
    for kind, panels in {"heatmap": 1, "policy": 2, "distribution": 2}.items():
        drawn = [axes for axes in results.plot(kind).axes if axes.get_label() != "<colorbar>"]
        assert len(drawn) == panels


def test_a_continuing_task_has_no_talk_of_loops(cli):
    swept = cli("sweep", "--env", "garnet", "--steps", 300, "--seeds", "0-3", "--out", "r")
    assert swept.out.startswith("reward_rate")
    commands = ("summary",), ("best",), ("compare",), ("show", "--method", "q")
    for outcome in (swept, *(cli(name, "r", *rest) for name, *rest in commands)):
        assert outcome.code == 0
        assert not any(word in outcome.out for word in ("loop", "episode", "greedy_return"))
    assert cli("plot", "r", "--kind", "curves").refused("--checkpoints")


@pytest.mark.parametrize(
    ("first", "second", "whole"),
    [
        ({"seeds": "0-1"}, {"seeds": "1-3"}, {}),
        ({"env": "cliff"}, {"env": "maze"}, {"env": ["cliff", "maze"]}),
        ({"methods": "q"}, {"methods": "sarsa"}, {}),
        (
            {"env_option": {"slip": 0.1}},
            {"env_option": {"slip": 0.2}},
            {"env_axis": {"slip": [0.1, 0.2]}},
        ),
    ],
)
def test_joined_folders_read_like_one_sweep(tmp_path, first, second, whole):
    folders = [
        fastcliff.sweep(**SMALL | own, out=tmp_path / name).path
        for name, own in (("a", first), ("b", second))
    ]
    joined, direct = fastcliff.load(folders), fastcliff.sweep(**SMALL | whole)
    assert len(joined) == len(direct)
    for read in (
        lambda r: r.runs,
        lambda r: r.summary(),
        lambda r: r.curves(),
        lambda r: r.tables(),
    ):
        pd.testing.assert_frame_equal(read(joined), read(direct))
    last = direct.select().labels()[-1]
    assert joined.run(last, seed=3).show() == direct.run(last, seed=3).show()
    assert "unfinished" not in repr(joined)


def test_joining_tells_apart_environments_of_one_name_and_refuses_other_budgets(tmp_path):
    cliff = fastcliff.sweep(**SMALL, out=tmp_path / "a")
    fastcliff.sweep(env=cliff.mdp.replace(time_limit=5), **SMALL, out=tmp_path / "b")
    frame = fastcliff.load([tmp_path / "a", tmp_path / "b"]).summary("steps", method="q")
    assert [folder[-1] for folder in frame.env_folder] == ["a", "b"]
    assert frame["mean"][0] > frame["mean"][1] == 100
    fastcliff.sweep(episodes=21, seeds=0, out=tmp_path / "c")
    with pytest.raises(fastcliff.InputError, match="episodes is 20 there and 21 here"):
        fastcliff.load([tmp_path / "a", tmp_path / "c"])


def test_a_small_shard_of_a_huge_sweep_is_read_without_listing_its_seeds():
    results = fastcliff.sweep(
        seeds=f"0-{2 * 10**9 - 1}", methods="q", episodes=1, shard="0/1000000"
    )
    tracemalloc.start()
    assert results.summary(seed="0-999999999").n[0] > 0
    assert tracemalloc.get_traced_memory()[1] < 10**7
    tracemalloc.stop()


def test_a_drawn_problem_is_drawn_again_in_folders_that_are_told_apart(tmp_path):
    small = {"env": "random-task", "env_option": {"states": 5}, "episodes": 2, "seeds": 0}
    folders = [tmp_path / "a", tmp_path / "b"]
    for out, limit in zip(folders, (5, 6), strict=True):
        alone = fastcliff.sweep(**small, methods="q", max_steps=limit, uncompiled=True, out=out)
    joined = fastcliff.load(folders).run(env_folder=str(folders[1]))
    assert joined.mdp.digest == alone.run().mdp.digest
