"""`Results` and `Run` as objects, and `fastcliff show`."""

import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastcliff
from fastcliff.analysis.route import follow
from fastcliff.envs.resolve import resolve
from fastcliff.exact.greedy import GreedyEvaluator
from fastcliff.store.frames import reassembled
from fastcliff.store.source import MemorySource


def test_runs_are_what_pandas_reads(cliff):
    loaded = fastcliff.load(cliff.path)
    pd.testing.assert_frame_equal(loaded.runs, pd.read_parquet(cliff.path / "runs"))
    assert len(loaded) == 40


def test_a_run_holds_its_arrays_and_metrics(cliff):
    run = cliff.run(method="q", alpha=0.5, seed=0)
    assert run.q.shape == run.visits.shape == (48, 4)
    assert run.q[36].round().tolist() == [-13, -113, -14, -14]
    assert run.visits.sum() == run.lengths.sum() == run.metrics["steps"] == 10_504
    assert run.returns[-100:].mean() == pytest.approx(-61.81)
    assert run.settings["seed"] == 0


def test_tidy_curves_have_a_row_per_episode(cliff):
    frame, run = cliff.curves(), cliff.run("sarsa,alpha=0.5,seed=3")
    own = frame.query("method == 'sarsa' and alpha == 0.5 and seed == 3")
    assert len(frame) == 40 * 500
    assert own.episode.tolist() == list(range(1, 501))
    np.testing.assert_array_equal(own["return"], run.returns)
    np.testing.assert_array_equal(own.step, run.lengths.cumsum())
    np.testing.assert_array_equal(cliff.curves("sarsa", alpha=0.5, seed=3).length, run.lengths)


def test_binned_ragged_curves_end_where_their_episodes_do():
    plain, binned = (fastcliff.sweep(steps=3000, seeds="0-3", bin=n).curves() for n in (1, 7))
    keys = ["method", "seed", "episode"]
    both = binned.merge(plain, on=keys)
    assert len(both) == len(binned)
    assert both.step_x.equals(both.step_y)
    assert binned.groupby("seed").episode.max().equals(plain.groupby("seed").episode.max())


def test_tidy_tables_have_a_row_per_cell(cliff):
    frame = cliff.tables("q", alpha=0.5, seed=[0, 4]).query("seed == 4")
    q = frame.pivot(index="state", columns="action", values="q")
    np.testing.assert_array_equal(q, cliff.run("q", alpha=0.5, seed=4).q)


def test_a_notebook_shows_tables_and_maps_with_users_text_escaped():
    env = resolve("cliff", {}).replace(name="<b>x")
    results = fastcliff.sweep(env=env, seeds=0)
    for page in results._repr_html_(), results.run("q")._repr_html_():
        assert "-61.81" in page
        assert "&lt;b&gt;x" in page
        assert "<b>x" not in page
    assert "2 runs" in repr(results)


def test_show_draws_the_map_and_the_path(cliff, cli):
    text = cli("show", cliff.path, "--method", "Q", "--alpha", "0.5", "--seed", "0").out
    assert "↓→→→→→→→↓↓↓↓\n→↓↓→↓→→↓→↓↓↓\n→→→→→→→→→→→↓\nSCCCCCCCCCCG" in text
    assert "············\n→→→→→→→→→→→↓\nSCCCCCCCCCCG" in text
    assert "takes 13 steps" in text
    assert "Greedy return -13, the optimum." in text


def test_show_names_the_cell_action_and_visits_of_a_loop(cliff, cli):
    arguments = "show", cliff.path, "--where", "sarsa,alpha=0.5", "--seed", "5"
    visits = cliff.run("sarsa,alpha=0.5,seed=5").visits[4, 0]
    assert f"loops at row 0, column 4, action up ({visits} visits)" in cli(*arguments).out
    (row,) = cli(*arguments, "--format", "json").rows
    assert (row["loop_state"], row["loop_action"], row["loop_visits"]) == (4, 0, visits)


def test_show_is_ascii_on_a_console_that_is_not_utf8(cliff):
    command = [sys.executable, "-m", "fastcliff", "show", cliff.path, "--where", "q,alpha=0.5"]
    done = subprocess.run(
        command, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "cp1252"}
    )
    assert ">>>>>>>>>>>v" in done.stdout.decode("ascii")
    assert b"?" not in done.stdout


def test_show_lists_states_where_there_is_no_map():
    transitions = np.eye(3)[[[0, 1], [0, 2], [2, 2]]]
    env = fastcliff.MDP(transitions, -1, terminal=[2], gamma=1)
    text = fastcliff.train("q", env=env, seed=0).show()
    assert "2 most visited of 3 states" in text
    assert "takes 2 steps: states 0 1 2" in text


@given(st.integers(0, 2**32))
def test_a_route_is_possible_and_loops_exactly_when_the_policy_can(seed):
    rng = np.random.default_rng(seed)
    transitions = np.eye(8)[rng.integers(8, size=(2, 8, 2))].mean(axis=0)
    mdp = fastcliff.MDP(transitions, -1, terminal=[7], start=[0.5, 0.5, 0, 0, 0, 0, 0, 0])
    policy = rng.integers(2, size=8, dtype=np.int32)
    route = follow(mdp, policy)
    here, there = route.states[:-1], route.states[1:]
    assert route.states[0] in (0, 1)
    assert (transitions[here, policy[here], there] > 0).all()
    assert bool(route.loop) == GreedyEvaluator(mdp).evaluate(policy[None], 1).loops[0]
    assert route.states[-1] == (route.loop[0] if route.loop else 7)


def test_labels_name_the_states_and_actions():
    transitions = np.eye(3)[[[0, 1], [0, 2], [2, 2]]]
    env = fastcliff.MDP(transitions, -1, terminal=[2], gamma=1)
    env = env.replace(state_labels=("home", ("road", 1), "work"), action_labels=("back", "on"))
    results = fastcliff.sweep(env=env, methods="q", seeds=0)
    lines = [line.split() for line in results.run().show().splitlines()]
    assert ["home", "on", "-2"] in [line[:3] for line in lines]
    q = results.tables().set_index(["state", "action"]).q.to_dict()
    assert (q["home", "on"], q[("road", 1), "on"]) == (-2, -1)


def with_tables(results, simulator=False, **own):
    """One run's results, with further tables, each given as its dimensions and its items."""
    source = results.source
    tables = source.read("tables")
    for name, (_, items) in own.items():
        tables = tables.append_column(name, pa.array([items], pa.large_list(pa.float64())))
    declared = {
        name: {"dimensions": dimensions, "dtype": str(items.dtype)}
        for name, (dimensions, items) in own.items()
        if items is not None
    }
    (record,) = source.manifest.environments
    files = {record.file: results.mdp.to_bytes()}
    record = replace(record, kind="simulator", file=None) if simulator else record
    manifest = replace(source.manifest, environments=(record,), tables={"q-learning": declared})
    batch = (
        np.arange(1),
        {"runs": source.read("runs"), "curves": source.read("curves"), "tables": tables},
    )
    return fastcliff.Results(MemorySource(manifest, [batch], lambda: files))


def test_an_agents_own_tables_policy_and_values():
    right = np.tile([0.1, 0.7, 0.1, 0.1], 48)
    run = with_tables(
        fastcliff.sweep(methods="q", seeds=0, episodes=5),
        tries=(["action", 2], np.arange(8)),
        of_another_method=(["state"], None),
        action_probabilities=(["state", "action"], right),
        state_values=(["state"], np.arange(48.0)),
    ).run()
    assert run.tables["tries"].tolist() == [[0, 1], [2, 3], [4, 5], [6, 7]]
    assert run.tables["tries"].dtype == np.int64
    assert "of_another_method" not in run.tables
    assert (run.policy.tolist(), run.values.tolist()) == ([1] * 48, list(range(48)))
    assert "Likeliest actions\n→→→→→→→→→→→→" in run.show()


def test_prediction_is_judged_by_its_error_and_shown_as_values():
    swept = fastcliff.sweep(methods="q", seeds=0, episodes=5, measure="value_error")
    source = with_tables(swept, state_values=(["state"], -np.arange(48.0))).source
    kinds = source.manifest.grid.kinds | {"policy": "string"}
    source.manifest = source.manifest.relabelled(kinds, lambda _: {"policy": "uniform"})
    ((indices, tables),) = source._batches
    source._batches = [
        (indices, reassembled(source.manifest, source.manifest.grid, indices, tables))
    ]
    results = fastcliff.Results(source)
    assert results.summary()["mean"][0] == swept.runs.value_error[0]
    text = results.run().show()
    assert "State values" in text and "-47" in text and "reedy" not in text
    assert not results.run().plot().axes[0].collections  # No arrows.


def test_a_simulator_is_analysed_without_an_mdp():
    tabular = fastcliff.sweep(methods="q", seeds=0, episodes=50)
    results = with_tables(tabular, simulator=True)
    np.testing.assert_array_equal(results.run().q, tabular.run().q)
    assert results.tables().equals(tabular.tables())
    assert "most visited of 48 states" in results.run().show()
    assert len(results.plot().axes) == 1
    with pytest.raises(fastcliff.InputError, match="cliff is a simulator"):
        _ = results.mdp


def test_a_run_has_the_lowest_finished_seed_whichever_shard_holds_it(plant, tmp_path):
    for shard in "0/3", "1/3":
        results = plant(tmp_path, shard, alphas="0.1:0.6:0.1", final_return=np.zeros((6, 4)))
    for alpha, seed in results.runs.groupby("alpha").seed.min().items():
        assert results.run(alpha=alpha).settings["seed"] == seed


def test_mistaken_arguments_and_an_empty_shard_are_explained(plant):
    empty = plant(shard="3/4", final_return=[[0]])
    with pytest.raises(fastcliff.InputError, match="this shard has no runs"):
        empty.summary()
    for mistake in empty, [empty, empty]:
        with pytest.raises(fastcliff.InputError, match="paths of folders"):
            fastcliff.load(mistake)
    with pytest.raises(fastcliff.InputError, match="env= or methods="):
        fastcliff.sweep(["sarsa"])
