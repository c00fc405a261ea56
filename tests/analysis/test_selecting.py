"""Selectors, and the one line that bad input gets."""

import numpy as np
import pytest

import fastcliff


@pytest.mark.parametrize(
    "where",
    [
        "method=q-learning,alpha=0.5",
        "q,alpha=.5",
        " Methods = Q_Learning , ALPHAS = 5e-1 ",
        "method=q alpha==0.50",
        "q,alpha=0.5,epsilon-schedule=Constant,n_step=none",
        {"methods": ["Q"], "alpha": np.float64(0.5)},
    ],
)
def test_spellings_of_one_setting(cliff, where):
    (row,) = cliff.summary(where=where).itertuples()
    assert (row.method, row.alpha) == ("q-learning", 0.5)


def test_lists_seeds_and_repeats(cliff, cli):
    where = ["--where", "alpha=0.1", "--where", "sarsa,seeds=0-2,9,50", "--where", "alpha=0.5"]
    rows = cli("summary", cliff.path, *where, "--format", "json").rows
    runs = cliff.runs.query("method == 'sarsa' and seed in (0, 1, 2, 9)")
    assert [row["mean"] for row in rows] == pytest.approx(runs.groupby("alpha").final_return.mean())


def test_schedules_match_in_any_spelling(plant):
    results = plant(epsilon_schedules="linear,linear:0.01", final_return=[[1], [2]])
    assert results.summary(epsilon_schedule="linear:0")["mean"].tolist() == [1]
    assert results.summary(where="epsilon_schedules=Linear:.010")["mean"].tolist() == [2]


def test_an_extended_sweep_reads_like_one_made_in_one_go(tmp_path):
    fastcliff.sweep(methods="sarsa,q", seeds="2-4", episodes=20, out=tmp_path / "r")
    whole = {"methods": "q,sarsa", "alphas": "0.1,0.5", "seeds": "0-5", "episodes": 20}
    extended, direct = fastcliff.sweep(out=tmp_path / "r", **whole), fastcliff.sweep(**whole)
    assert extended.curves().equals(direct.curves())
    np.testing.assert_allclose(extended.summary().ci_low, direct.summary().ci_low)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["summary", "--metric", "final_retrun"], ["metric", "did you mean 'final_return'"]),
        (["summary", "--where", "alpha=0.3"], ["no run has alpha=0.3", "0.1, 0.5"]),
        (["summary", "--where", "alfa=0.5"], ["did you mean 'alpha'"]),
        (["summary", "--where", "alpha="], ["like method=sarsa"]),
        (["summary", "--where", "alpha=none"], ["no run matches"]),
        (["summary", "--where", "seed=50-60"], ["seed 50-60", "0-9"]),
        (["best", "--where", "lambda=0.9"], ["trace_decay", "no method uses it"]),
        (["compare", "q"], ["q matches 2", "method=q-learning,alpha=0.1; method=q-"]),
        (["compare", "q,alpha=.5", "Q,alpha=0.5"], ["same setting"]),
        (["compare", "q,seed=1", "sarsa"], ["paired by seed"]),
        (["compare", "--where", "q,alpha=0.5"], ["only one setting"]),
        (["show", "--method", "sarsa"], ["2 settings", "alpha=0.5"]),
        (["plot", "--kind", "curvs"], ["did you mean 'curves'"]),
        (["plot", "--kind", "heatmap"], ["two axes"]),
        (["plot", "--x", "epsilon"], ["vary in alpha"]),
        (["plot", "--out", "figure.jpg"], [".png, .svg or .pdf"]),
        (["plot", "--out", "figure.png", "--format", "pdf"], ["disagrees"]),
        (["plot", "--smooth", "0"], ["smooth"]),
        (["plot", "--ylim", "3"], ["ylim", "two"]),
    ],
)
def test_bad_input_gets_one_line(cliff, cli, arguments, words):
    outcome = cli(arguments[0], cliff.path, *arguments[1:])
    assert outcome.refused(*words), outcome.err


@pytest.mark.parametrize("command", ["show", "summary", "compare", "best", "plot"])
def test_a_folder_without_a_sweep_gets_one_line(cli, plant, tmp_path, command):
    (tmp_path / "empty").mkdir()
    plant(out="players", kind="arena", final_return=[[0]])
    assert cli(command, "empty").refused("empty")
    assert cli(command, "absent").refused("absent")
    assert cli(command, "players").refused("fastcliff arena")


def test_a_table_that_was_not_kept_gets_one_line(cli, plant):
    results = plant(out="r", final_return=[[1, 2]])
    assert cli("show", "r").refused("tables", "--keep")
    assert cli("plot", "r", "--kind", "curves").refused("curves", "--keep")
    assert cli("plot", "r", "--kind", "policy").refused("tables", "--keep")
    with pytest.raises(ValueError, match="no curves"):
        results.curves()
