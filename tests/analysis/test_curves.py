"""The numbers behind learning curves, and checkpoints."""

import tracemalloc
from itertools import pairwise

import numpy as np
import pytest

import fastcliff
from fastcliff.analysis import metrics, windows
from fastcliff.analysis.curves import Curve, mean_curves
from fastcliff.stats.intervals import sample_interval

pytestmark = pytest.mark.filterwarnings("error")
NAN = np.nan


def curves_of(results, metric=None, clock=None, window=None, cumulative=False, **options):
    curve = Curve.of(results.source, metrics.named(results.source, metric), clock, cumulative)
    return mean_curves(results.select(), curve, window, **options)


def rewards_by_step(run):
    """Each episode's return, spread evenly over its steps; the unfinished last one's too."""
    steps = run.metrics["steps"]
    left, reward = steps - run.lengths.sum(), run.metrics["reward_rate"] * steps - run.returns.sum()
    spread = np.repeat(run.returns / run.lengths, run.lengths)
    return np.append(spread, np.full(left, reward / max(left, 1)))


@pytest.mark.parametrize("budget", [{"episodes": 95}, {"steps": 4000}])
@pytest.mark.parametrize(
    ("metric", "clock", "items", "window"),
    [
        ("final_return", "episode", lambda run: run.returns, 10),
        ("final_length", "episode", lambda run: run.lengths, 10),
        ("reward_rate", "step", rewards_by_step, 300),
    ],
)
def test_curves_are_means_of_each_runs_windows(budget, metric, clock, items, window):
    results = fastcliff.sweep(seeds="0-6", **budget)
    curves = curves_of(results, metric, clock, window)
    sums = curves_of(results, metric, clock, window, cumulative=True)
    spans = list(pairwise([0, *sums.x[0]]))
    for row, method in enumerate(["q-learning", "sarsa"]):
        each = [items(results.run(method, seed=seed)) for seed in range(7)]
        runs = np.array([[x[a:b].mean() if len(x) > a else NAN for a, b in spans] for x in each])
        np.testing.assert_array_equal(curves.moments.n[row], np.sum(~np.isnan(runs), axis=0))
        whole = curves.moments.n[row] == 7
        np.testing.assert_allclose(curves.moments.mean[row, whole], runs[:, whole].mean(axis=0))
        highs = [sample_interval(values)[1] for values in runs.T[whole]]
        np.testing.assert_allclose(curves.moments.interval()[1][row, whole], highs, 1e-5)
        totals = np.mean([[x[:b].sum() for _, b in spans] for x in each], axis=0)
        np.testing.assert_allclose(sums.moments.mean[row, whole], totals[whole])


def test_a_random_policy_has_a_flat_curve_by_step():
    results = fastcliff.sweep(methods="q", epsilons=1, steps=30_000, seeds=range(1000))
    drawn = results.plot("curves").axes[0]
    assert drawn.get_ylabel() == "Reward per step"
    np.testing.assert_allclose(drawn.lines[0].get_ydata(), results.runs.reward_rate.mean(), 0.02)
    truth = fastcliff.solve(epsilon=1).epsilon_greedy_value
    returns = curves_of(results, "final_return", "step", 5000).moments
    np.testing.assert_allclose(returns.mean, truth, 0.1)
    low, high = curves_of(results, "final_return", "step").moments.interval()
    assert np.mean((low < truth) & (truth < high)) > 0.9


def test_episodes_of_one_length_give_their_return_in_any_window():
    results = fastcliff.sweep(env="windy", max_steps=7, steps=1000, seeds="0-2")
    for window in 3, 10:
        mean = curves_of(results, "final_return", "step", window).moments.mean
        np.testing.assert_allclose(mean[~np.isnan(mean)], -7)
        assert np.isnan(mean).mean() < 0.02


def test_bins_give_the_same_curve_with_a_partial_last_bin():
    plain, binned = (fastcliff.sweep(episodes=47, bin=size) for size in (1, 5))
    curves = curves_of(binned, window=8)
    assert curves.window == 10
    np.testing.assert_allclose(curves.moments.mean, curves_of(plain, window=10).moments.mean)


@pytest.mark.parametrize("size", [1, 3])
def test_merging_the_episodes_of_a_long_run_keeps_its_curve(monkeypatch, size):
    results = fastcliff.sweep(methods="q", seeds=0, episodes=20_000, bin=size)
    whole = curves_of(results, "reward_rate", "step", 50_000, cumulative=True).moments.mean
    monkeypatch.setattr(windows, "_CELLS", 2000)
    merged = curves_of(results, "reward_rate", "step", 50_000, cumulative=True).moments.mean
    np.testing.assert_allclose(merged, whole, 0.005)
    assert merged[0, -1] == pytest.approx(whole[0, -1])


@pytest.mark.parametrize(
    ("seeds", "episodes", "clock", "copies"),
    [(4000, 2000, "episode", 0.5), (1, 4 * 10**6, "episode", 0.1), (1, 4 * 10**6, "step", 0.1)],
)
def test_curves_are_not_copied(tmp_path, monkeypatch, seeds, episodes, clock, copies):
    monkeypatch.setattr(windows, "_CELLS", 1 << 20 if seeds > 1 else 1 << 14)
    options = {"max_steps": 2, "methods": "q", "keep": "curves", "out": tmp_path / "r"}
    results = fastcliff.sweep(seeds=range(seeds), episodes=episodes, **options)
    tracemalloc.start()
    curves = curves_of(results, clock=clock)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (curves.moments.n == seeds).all()
    assert peak < copies * seeds * episodes * 8


@pytest.fixture
def errors():
    return np.random.default_rng(0).exponential(size=(2, 200, 5))


def test_checkpoints_have_a_row_per_run_and_checkpoint(plant, errors):
    frame = plant(alphas="0.1,0.2", checkpoints={"value_error": errors}).checkpoints(seed="3-4")
    assert list(frame)[-3:] == ["episode", "step", "value_error"]
    assert frame.episode.tolist() == [100, 200, 300, 400, 500] * 4
    np.testing.assert_array_equal(frame.value_error, errors[:, 3:5].ravel())


def test_curves_of_checkpoints_and_their_paired_differences(plant, errors):
    results = plant(alphas="0.1,0.2", checkpoints={"value_error": errors})
    for line, runs in zip(
        results.plot("curves", metric="value_error").axes[0].lines, errors, strict=True
    ):
        np.testing.assert_allclose(line.get_xydata().T, [np.arange(1, 6) * 100, runs.mean(axis=0)])
    gaps = curves_of(results, "value_error", "step", baseline=0)
    assert gaps.x[1].tolist() == [1000, 2000, 3000, 4000, 5000]
    expected = [sample_interval(point) for point in (errors[1] - errors[0]).T]
    np.testing.assert_allclose(np.array(gaps.moments.interval())[:, 1].T, expected)
    figure = results.plot(metric="value_error", baseline="alpha=0.1")
    np.testing.assert_allclose(figure.axes[0].lines[0].get_ydata(), gaps.moments.mean[1])


def test_each_metric_at_checkpoints_gets_a_curve_unasked(plant, errors, cli):
    plant(out="r", checkpoints={"reward_rate": errors[:1], "regret": errors[1:]})
    assert cli("plot", "r").paths == [
        "r/figures/distribution.png",
        "r/figures/curves-regret.png",
    ]


def test_a_tolerance_band_holds_most_runs(plant, errors):
    results = plant(checkpoints={"value_error": errors[:1]})
    (band,) = results.plot("curves", metric="value_error", band="tolerance").axes[0].collections
    corners = band.get_paths()[0].vertices
    ends, last = corners[corners[:, 0] == 500, 1], errors[0, :, -1]
    assert 0.9 < np.mean((ends.min() <= last) & (last <= ends.max())) < 0.97


def test_rates_at_checkpoints_add_up(plant):
    results = plant(checkpoints={"reward_rate": [[[1, 2, 0.5]]], "regret": [[[1, 2, 3]]]})
    assert curves_of(results, "reward_rate", cumulative=True).moments.mean.tolist() == [
        [1e3, 3e3, 3.5e3]
    ]
    with pytest.raises(fastcliff.InputError, match="add up"):
        results.plot(metric="regret", cumulative=True)


def test_the_area_under_a_curve_does_not_reward_looping(plant):
    curves = [[[NAN, NAN, -13]] * 2, [[-19, -15, -13], [NAN] * 3]]
    results = plant(alphas="0.1,0.2", checkpoints={"greedy_return": curves})
    assert results.summary("auc_greedy_return")["mean"].tolist() == [-17, -47 / 3]
    (row,) = results.summary("AUC-greedy-return", alpha=0.1).itertuples()
    assert (row.mean, row.n) == (-17, 2)
    with pytest.raises(fastcliff.InputError, match="--measure regret"):
        results.summary("auc_regret")
