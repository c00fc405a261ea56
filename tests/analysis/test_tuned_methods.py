"""Reports and figures that set methods against each other."""

import pandas as pd
import pytest
from matplotlib.figure import Figure

import fastcliff
from fastcliff.analysis.figures import methods, style
from tests.analysis.test_figures import words


def test_printed_frames_show_the_scores(cliff):
    with pd.option_context("display.max_columns", 6, "display.width", 200):
        assert "held_out_low" in str(cliff.best())
        assert "ci_low" in str(cliff.summary())
        assert "chance_best" in str(cliff.best(contenders=True))


@pytest.mark.parametrize("overall", [False, True])
def test_seeds_that_choose_a_setting_do_not_score_it(plant, overall):
    lucky, steady, rival = [-13] * 4 + [-30] * 4, [-20] * 4 + [-14] * 4, [-25] * 8
    grids = [{"methods": "sarsa", "alphas": "0.1,0.5"}, {"alphas": "0.1"}]
    results = plant(grids=grids, final_return=[lucky, steady, rival])
    (row,) = results.compare("sarsa", "q-learning", overall=overall).itertuples()
    assert (row.a, row.n, row.losses) == ("method=sarsa,alpha=0.1", 4, 4)


def test_best_says_that_its_chances_do_not_rank_methods(cliff, cli):
    assert "compare DIR q-learning sarsa" in cli("best", str(cliff.path)).out


def test_cut_off_episodes_are_said_to_bias_monte_carlo():
    given = {"env": "frozen-lake", "policy": "optimal", "episodes": 50, "seeds": range(4)}
    results = fastcliff.sweep(methods=["mc-prediction", "td"], **given)
    for frame in results.summary(), results.best(), results.compare():
        assert "Monte Carlo run" in str(frame.attrs["notes"])
    assert "Monte Carlo" not in str(results.summary(method="td").attrs["notes"])


def test_own_methods_are_not_blue_or_orange():
    looks = methods.looks(["Hysteretic", "Mine", "q-learning", "sarsa"])
    assert {looks["Hysteretic"][0], looks["Mine"][0]} == set(style.PALETTE[2:4])


def test_a_best_curve_names_its_setting(cliff):
    assert "SARSA, α = 0.1" in words(cliff.plot("curves", lines="method", caption=False))


@pytest.mark.parametrize(("alphas", "lines"), [("0.1,0.2,0.3", 6), ("0.1,0.2,0.3,0.4", 5)])
def test_a_sample_of_settings_is_in_order_and_said_to_be_one(alphas, lines):
    results = fastcliff.sweep(alphas=alphas, epsilons=[0.1, 0.2], episodes=20, seeds=range(2))
    axes = results.plot("curves", method="sarsa", caption=False).axes[0]
    labels = [text.get_text() for text in axes.get_legend().get_texts()]
    assert (len(labels), "5 of 8" in axes.get_title()) == (lines, lines == 5)
    assert labels == sorted(labels)


def test_three_narrow_panels_are_stacked_under_their_legend():
    results = fastcliff.sweep(alphas=[0.1, 0.2, 0.3], episodes=20, seeds=range(2))
    figure = results.plot("curves", panels="alpha", width=3.3)
    assert figure.axes[0].get_gridspec().get_geometry() == (3, 1)
    own = Figure(figsize=(3.3, 5), layout="constrained")
    results.plot("curves", panels="alpha", ax=own.subplots(3))
    own.draw_without_rendering()
    top = own.axes[0]
    assert top.get_legend().get_window_extent().y0 > top.title.get_window_extent().y1
