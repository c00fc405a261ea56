"""What a sweep records, and how its description may be spelled."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fastcliff

SMALL = {"episodes": 20, "seeds": "0-3"}


def test_unused_axes_are_null_and_do_not_multiply():
    runs = fastcliff.sweep(
        methods="sarsa,n-step-sarsa,mc", alphas=[0.1, 0.2], n_steps="2,3", **SMALL
    ).runs
    assert runs.groupby("method").size().to_dict() == {"sarsa": 8, "n-step-sarsa": 16, "mc": 4}
    assert runs.query("method == 'mc'")[["alpha", "n_step", "order"]].isna().all(axis=None)
    assert runs.query("method == 'sarsa'").n_step.isna().all()


@pytest.mark.parametrize("budget", [{"episodes": 25}, {"steps": 3000}])
def test_bins_are_means_and_the_last_may_be_short(budget):
    whole, binned = (fastcliff.train(bin=size, **budget) for size in (1, 7))
    for name in "returns", "lengths":
        items = getattr(whole, name)
        expected = [items[first : first + 7].mean() for first in range(0, len(items), 7)]
        assert getattr(binned, name).tolist() == expected
    assert whole.metrics == binned.metrics


@pytest.mark.parametrize("budget", [{"episodes": 40}, {"episodes": 333}, {"steps": 9000}])
def test_metrics_follow_from_curves_and_tables(budget):
    run = fastcliff.train("sarsa", max_steps=60, **budget)
    assert run.metrics["episodes"] == len(run.returns)
    assert run.metrics["steps"] == run.visits.sum() == budget.get("steps", run.lengths.sum())
    assert run.metrics["mean_return"] == run.returns.mean()
    assert run.metrics["final_return"] == run.returns[-100:].mean()
    assert run.metrics["final_length"] == run.lengths[-100:].mean()
    assert run.metrics["coverage"] == np.count_nonzero(run.visits) / (37 * 4)


def test_without_a_finished_episode_returns_are_null():
    results = fastcliff.sweep(steps=5, seeds="0-3")
    assert results.runs[["mean_return", "final_return", "final_length"]].isna().all(axis=None)
    assert results.runs.episodes.eq(0).all()
    assert results.curves().empty


def test_a_diverged_run_is_marked_and_spares_its_neighbours():
    env = fastcliff.MDP(np.ones((1, 2, 1)), 1e306, terminal=[], time_limit=1)
    options = {"env": env, "methods": "q", "episodes": 150, "seeds": "0-4", "initial_values": 1e308}
    runs = fastcliff.sweep(gammas=[0.5, 1], alphas=1, **options).runs
    assert runs.diverged.tolist() == [False] * 5 + [True] * 5
    assert runs.final_return.isna().tolist() == runs.diverged.tolist()
    assert runs[:5].equals(fastcliff.sweep(gammas=0.5, alphas=1, **options).runs)


def test_three_spellings_of_one_sweep(cli):
    text = '\ufeff\r\nMethods = ["Q_Learning", " SARSA "]  \r\n\r\nALPHAS = "0.5, 0.1, 0.10"\r\n'
    Path("sweep.toml").write_bytes(f'{text}Episodes = 20\r\nseeds = [3, "0-2"]'.encode())
    assert cli("sweep", "sweep.toml").code == 0
    options = ("--alphas", 0.1, "--alphas", 0.5, "--seeds", "0 - 3", "--episodes", "2e1")
    assert "already" in cli("sweep", "--methods", "q,sarsa", *options).err
    (folder,) = Path("results").iterdir()
    expected = fastcliff.sweep(alphas=np.array([0.1, 0.5]), seeds=np.arange(4), episodes=20)
    assert pd.read_parquet(folder / "runs").equals(expected.runs)


def test_options_override_the_file_and_maps_lie_beside_it(tmp_path):
    (tmp_path / "line.txt").write_text("S..G")
    file = tmp_path / "sweep.toml"
    file.write_text('env = "line.txt"\nepisodes = 9\n[env-option]\nstep-reward = -2\nslip = 0.5')
    runs = fastcliff.sweep(file, steps=500, env_option={"slip": 0}).runs
    assert runs.steps.eq(500).all()
    assert runs.greedy_return.max() == -6


def test_the_printed_line_loads_the_results(cli):
    line = cli("sweep", "--episodes", 5, "--out", "it's [b]here").out.splitlines()[-1]
    scope = {}
    exec(line, scope)
    assert len(scope["runs"]) == 200


def test_list_names_every_kind(cli):
    names = {row["name"] for row in cli("list", "--format", "json").rows}
    assert {"cliff", "dyna-q", "softmax", "linear[:END]", "duel"} <= names


@pytest.mark.parametrize(
    ("arguments", "heavy"),
    [
        (["--help"], {"numba", "pandas"}),
        (["sweep", "--help"], {"numba", "pandas"}),
        (["sweep", "--alphas", "0.1,0.5"], {"pandas", "matplotlib", "scipy.stats", "scipy.sparse"}),
    ],
)
def test_start_up_imports_nothing_needless(arguments, heavy, tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "fastcliff", *arguments]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.decode().splitlines()}
    assert "typer" in imported
    assert not imported & heavy


@pytest.mark.parametrize("arguments", [["sweep", "--help"], ["list"], ["sweep", "--episodes", "5"]])
def test_output_survives_an_ascii_console(arguments, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    command = [sys.executable, "-m", "fastcliff", *arguments]
    assert b"sarsa" in subprocess.check_output(command, cwd=tmp_path)


@pytest.mark.parametrize(("cap", "length"), [(50, 3), (2, 2)])
def test_curves_have_room_when_every_episode_is_the_shortest(cap, length):
    env = fastcliff.MDP(np.eye(4)[[1, 2, 3, 3], None], -1, terminal=[3], start=0)
    curves = fastcliff.sweep(env=env, steps=31, max_steps=cap, seeds="0-4").source.read("curves")
    assert curves["lengths"].to_pylist() == [[length] * (31 // length)] * 10


def test_methods_with_few_seeds_train_side_by_side_to_the_same_rows():
    options = {"methods": "q,sarsa,dyna-q", "episodes": 20, "seeds": "0-2"}
    one, two = (fastcliff.sweep(threads=count, **options).source for count in (1, 2))
    for table in "runs", "curves", "tables":
        assert one.read(table) == two.read(table)
