"""`compare` and `best`."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
from scipy import stats

import fastcliff
from fastcliff.stats.intervals import sample_interval
from fastcliff.store import format1
from fastcliff.store.source import MemorySource

pytestmark = pytest.mark.filterwarnings("error")
NAN = np.nan


def test_a_comparison_agrees_with_scipy(cliff, cli):
    a, b = (
        cliff.runs.query(f"method == 'sarsa' and alpha == {x}").final_return for x in (0.1, 0.5)
    )
    test, wins = stats.ttest_rel(a, b), int(np.sum(a.to_numpy() > b.to_numpy()))
    (row,) = cli(
        "compare", cliff.path, "sarsa,alpha=0.1", "sarsa,alpha=.5", "--format", "json"
    ).rows
    assert row["difference"] == pytest.approx(-21.489 + 26.163)
    assert test.pvalue * (1 - 1e-9) <= row["p_value"] < 0.05
    assert (row["ci_low"], row["ci_high"]) == pytest.approx(sample_interval(a.array - b.array))
    assert (row["n"], row["wins"], row["ties"], row["losses"]) == (10, wins, 0, 10 - wins)
    bound = stats.binomtest(wins, 10).proportion_ci(method="wilson").low
    assert row["wilson_low"] == pytest.approx(bound, abs=1e-4)


def test_the_verdict_names_the_better_setting_whichever_comes_first(cliff, cli):
    for pair in ("q", "sarsa"), ("sarsa", "q"):
        text = cli("compare", cliff.path, *pair, "--where", "alpha=0.5").out
        assert "method=sarsa beats method=q-learning on final_return: it wins 10" in text
        assert "the difference is +23.3 " in text


def test_all_pairs_are_corrected(cliff):
    frame = cliff.compare()
    assert len(frame) == 6
    assert frame.p_holm.min() == pytest.approx(6 * frame.p_value.min())
    assert ((frame.p_holm >= 0.05) == (frame.verdict == "no clear difference")).all()
    assert set(cliff.compare("sarsa,alpha=0.1").a) == {"method=sarsa,alpha=0.1"}


def test_a_setting_that_mostly_loops_neither_wins_a_comparison_nor_is_best(plant):
    results = plant(alphas="0.1,0.9", greedy_return=[[-13] * 3 + [NAN] * 27, [-17] * 30])
    (row,) = results.compare("alpha=0.1", "alpha=0.9", metric="greedy_return").itertuples()
    assert (row.n, row.difference, row.wins, row.losses, row.test) == (3, 4, 3, 27, "sign")
    assert row.verdict.startswith("method=q-learning,alpha=0.9 beats")
    assert "in the 3 where both have a value" in row.verdict
    best = results.best("greedy_return")
    assert (best.alpha[0], best.held_out[0], best.chance_best[0]) == (0.9, -17, 1)
    assert (best.held_out_low[0], best.held_out_high[0]) == (-17, -17)
    assert "27 of 60 runs" in best.attrs["notes"][0]


def test_a_few_disasters_do_not_hide_a_lopsided_count(plant):
    results = plant(alphas="0.1,0.9", final_return=[[-13] * 100, [-17] * 94 + [-900] + [-12] * 5])
    (row,) = results.compare("alpha=0.9", "alpha=0.1").itertuples()
    assert (row.wins, row.losses, row.test) == (5, 95, "t")
    assert row.verdict.startswith("method=q-learning,alpha=0.1 usually beats")


def test_winning_most_seeds_while_often_looping_is_not_called_better(plant):
    results = plant(alphas="0.1,0.9", greedy_return=[[-13] * 70 + [NAN] * 30, [-17] * 100])
    assert results.compare(metric="greedy_return").verdict[0].endswith("but fails more often")
    assert results.best("greedy_return").alpha[0] == 0.9


@pytest.mark.parametrize("format_1", [False, True])
def test_a_policy_that_nearly_loops_counts_as_one_that_does(format_1):
    options = {"env_option": {"slip": 0.1}, "methods": "sarsa", "alphas": "0.1:0.5:0.2"}
    results = fastcliff.sweep(**options, keep="runs,tables")
    if format_1:
        results = as_format_1(results)
        assert results.runs.greedy_return.mean() < -200
    summary, (best,) = results.summary("greedy_return"), results.best("greedy_return").itertuples()
    assert summary["mean"].round().tolist() == [-38, -52, -58]
    assert summary.looped.tolist() == [1, 1, 6]
    assert (best.alpha, best.failed) == (0.1, 1)


def as_format_1(results):
    """The same runs with no `reward_rate`, and with the returns of policies that nearly loop."""
    source, mdp = results.source, results.mdp
    runs, tables = source.read("runs"), source.read("tables")
    policies = np.stack(tables["q"].to_pylist()).reshape(len(runs), -1, 4).argmax(axis=2)
    chains = np.zeros((*mdp.legal.shape, mdp.n_states))
    cells = np.repeat(np.arange(mdp.legal.size), np.diff(mdp.offsets))
    np.add.at(
        chains.reshape(-1, mdp.n_states), (cells, mdp.next_state), mdp.probability * ~mdp.terminated
    )
    rewards = np.bincount(cells, mdp.probability * mdp.reward).reshape(mdp.legal.shape)
    states = np.arange(mdp.n_states)
    systems = np.eye(mdp.n_states) - (1 - 1e-12) * chains[states, policies]
    returns = np.linalg.solve(systems, rewards[states, policies][..., None])[..., 0] @ mdp.start
    loops = runs["greedy_finish"].to_numpy() < 0.999
    stored = {"greedy_return": pa.array(returns, mask=loops), "greedy_loops": pa.array(loops)}
    for name, column in stored.items():
        runs = runs.set_column(runs.column_names.index(name), name, column)
    metrics = {name: source.manifest.metrics[name] for name in format1.METRICS}
    batch = np.arange(len(runs)), {"runs": runs, "tables": tables}
    files = {record.file: mdp.to_bytes() for record in source.manifest.environments}
    return fastcliff.Results(
        MemorySource(replace(source.manifest, metrics=metrics), [batch], lambda: files)
    )


def test_format_1_counts_every_step_of_a_step_budget():
    results = fastcliff.sweep(steps=2000, seeds=range(5), keep="runs,tables")
    expected = results.runs.groupby("method").reward_rate.mean()
    np.testing.assert_allclose(results.summary()["mean"], expected)
    np.testing.assert_allclose(as_format_1(results).summary()["mean"], expected)
    assert "unfinished last episode" in " ".join(results.best("final_return").attrs["notes"])


def test_a_winner_on_reward_per_step_that_seldom_finishes_is_pointed_out(cli):
    cli("sweep", "--methods", "q", "--alphas", "0.03,1", "--steps", 20_000, "--out", "r")
    assert "the winner finishes 168 episodes and alpha=1 finishes 11" in cli("best", "r").out


def test_where_only_the_discount_matters_values_are_shown_and_a_tie_is_a_tie(cli, cliff):
    swept = cli("sweep", "--env", "maze", "--episodes", 50, "--alphas", "0.1,0.5", "--out", "r")
    assert "greedy_value  value_gap" in swept.out
    assert "value_gap" not in cliff.summary()
    results = fastcliff.load("r")
    best = results.best()
    assert (best.tied.tolist(), best.edge.isna().all()) == ([1, 1], True)
    assert best.alpha.tolist() == results.best("greedy_value").alpha.tolist()
    assert (
        "sarsa: an exact tie on final_return between alpha=0.1; alpha=0.5" in cli("best", "r").out
    )
    slow = results.runs.query("method == 'sarsa' and alpha == 0.1 and value_gap > 0").seed.min()
    assert "below the optimum" in results.run("sarsa,alpha=0.1", seed=slow).show()


def test_less_regret_is_better(plant):
    regret = np.random.default_rng(0).random((3, 40)) + np.array([[5], [0], [2]])
    results = plant(alphas="0.1,0.2,0.3", greedy_regret=regret)
    frame = results.compare(metric="greedy_regret")
    assert frame.verdict.tolist() == ["B is better", "B is better", "A is better"]
    assert frame.wins.tolist() == [0, 0, 40]
    (row,) = results.best("greedy_regret").itertuples()
    assert (row.alpha, row.edge) == (0.2, None)
    assert row.held_out == pytest.approx(regret[1].mean())


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ([[1, 1], [1, 1]], "tied on final_return in every seed"),
        ([[2], [1]], "is not clearly different"),
        ([[NAN, NAN], [1, 2]], "is not clearly different"),
    ],
)
def test_degenerate_comparisons_have_a_verdict(plant, values, words):
    (row,) = (
        plant(alphas="0.1,0.2", final_return=values).compare("alpha=.1", "alpha=.2").itertuples()
    )
    assert words in row.verdict
    assert 0.5 <= row.p_value <= 1


def test_best_finds_each_methods_winner_and_the_edge(cliff, cli):
    rows = cli("best", cliff.path, "--format", "json").rows
    assert [(row["method"], row["alpha"]) for row in rows] == [("q-learning", 0.5), ("sarsa", 0.1)]
    assert rows[0]["rivals"].startswith("alpha=0.1 (")
    assert rows[1]["held_out"] == pytest.approx(-21.489)
    assert "sarsa: the winner lies on the grid's edge: alpha=0.1" in cli("best", cliff.path).out


def test_contenders_share_all_the_chance(cliff):
    frame = cliff.best(contenders=True)
    assert frame["rank"].tolist() == [1, 2, 1, 2]
    np.testing.assert_allclose(frame.groupby("method").chance_best.sum(), 1)


def test_best_shows_no_optimism_when_all_settings_are_in_truth_equal(plant):
    returns = fastcliff.sweep(seeds=range(2_000), methods="q", keep="runs").runs.final_return
    rng = np.random.default_rng(0)
    rows = [
        plant(alphas="0.1:1:0.1", final_return=rng.choice(returns, (10, 10))).best().iloc[0]
        for _ in range(150)
    ]
    honest, naive = (
        np.array([r[key] for r in rows]) - returns.mean() for key in ("held_out", "mean")
    )
    assert abs(honest.mean()) < 3 * stats.sem(honest)
    assert naive.mean() > 10 * stats.sem(honest)


def test_one_seed_gives_a_winner_but_no_confidence(plant, cli):
    plant(out="r", alphas="0.1,0.2", final_return=[[1], [2]])
    (row,) = cli("best", "r", "--format", "json").rows
    assert (row["alpha"], row["chance_best"], row["held_out"]) == (0.2, None, None)


def test_an_unfinished_folder_pairs_only_the_seeds_that_both_have(plant):
    values = np.random.default_rng(1).normal(size=(4, 3000))
    results = plant(shard="0/2", alphas="0.1:0.4:0.1", final_return=values)
    wide = results.runs.pivot(index="seed", columns="alpha", values="final_return")
    shared = wide.notna().to_numpy(int).T @ wide.notna().to_numpy(int)
    frame = results.compare()
    assert frame.n.tolist() == shared[np.triu_indices(len(shared), 1)].tolist()
    assert (frame.wins + frame.ties + frame.losses == frame.n).all()
    assert results.best().alpha[0] == wide.mean().idxmax()


def test_ranking_discounted_values_across_discounts_comes_with_a_warning(plant):
    results = plant(gammas=[0.5, 0.99], greedy_value=[[-2, -2], [-12, -12]])

    def warns(frame):
        return any("own gamma" in note for note in frame.attrs["notes"])

    assert warns(results.best("greedy_value"))
    assert warns(results.compare(metric="greedy_value"))
    assert not warns(results.best("greedy_value", gamma=0.5))
    assert not warns(results.best("greedy_return"))


def test_the_held_out_interval_of_a_share_stays_between_0_and_1(plant):
    results = plant(alphas=[0.1, 0.5], greedy_finish=[[1] * 9 + [0], [0] * 10])
    row = results.best("greedy_finish").iloc[0]
    assert 0 <= row.held_out_low < row.held_out == 0.9 < row.held_out_high <= 1
