"""`compare` and `best`."""

import numpy as np
import pytest
from scipy import stats

import fastcliff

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
    assert row["p_value"] == pytest.approx(test.pvalue)
    assert (row["ci_low"], row["ci_high"]) == pytest.approx(tuple(test.confidence_interval()))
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
