"""Saving, continuing, and training in rounds."""

import importlib
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from fastcliff import InputError, arena
from fastcliff.arena import saving, workers
from fastcliff.arena.continuing import in_folder
from fastcliff.arena.training import describe
from fastcliff.execution.execute import execute

HERE = Path(__file__).parent


def same(first, second, *tables):
    return all(
        first.source.read(t).equals(second.source.read(t)) for t in tables or ("runs", "tables")
    )


KILLS = """
import os, random, signal, sys, threading
from fastcliff import arena
from fastcliff.arena import saving

options = {"game": "duel", "games": 60_000, "threads": 1}
arena.train(**options | {"games": 1})
save, rng = saving.save, random.Random(0)

def save_then_die(*arguments):
    save(*arguments)
    threading.Timer(delay, os.kill, [os.getpid(), signal.SIGKILL]).start()

saving.save = save_then_die
sys.modules["fastcliff.arena.learner"]._TURNS = 2000
for _ in range(20):
    delay = rng.uniform(0, 0.004)
    if (child := os.fork()) == 0:
        arena.train(**options, out="out", save_every=0)
        os._exit(0)
    assert os.waitpid(child, 0)[1] == signal.SIGKILL
    print(saving.table_in(saving.saved_files(saving.Path("out"))[0]).played)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="forks, to spare twenty start-ups")
def test_twenty_kills_end_in_the_same_table_as_none(tmp_path, caplog):
    done = subprocess.run(
        [sys.executable, "-c", KILLS], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    played = list(map(int, done.stdout.split()))
    assert played == sorted(set(played)) and len(played) == 20
    assert arena.gate(tmp_path / "out", games=100).rows and f"{played[-1]:,} games" in caplog.text
    options = {"game": "duel", "games": 60_000}
    resumed = arena.train(**options, out=tmp_path / "out")
    assert same(resumed, arena.train(**options), "runs", "tables", "curves")


@pytest.mark.parametrize("save_every", [0, 30])
@pytest.mark.parametrize("schedule", ["constant", "exp:0.999", "visits"])
def test_more_games_give_the_table_of_one_run(tmp_path, save_every, schedule):
    options = {"game": "duel", "seeds": "0-1", "opponents": "greedy", "action_keys": "no-target"}
    options |= {"epsilon_schedules": schedule, "save_every": save_every}
    arena.train(**options, games=700, out=tmp_path)
    assert arena.train(**options, games=2100, out=tmp_path, dry_run=True)["to_do"] == 2
    assert len(arena.load(tmp_path)) == 2
    continued = arena.train(**options, games=2100, out=tmp_path)
    assert same(continued, arena.train(**options, games=2100))
    assert continued.curves()["games"].tolist() == 2 * list(range(21, 2101, 21))


def test_what_cannot_continue_a_folder_leaves_it_whole(tmp_path, monkeypatch):
    def unreachable(scheduler):
        raise InputError("cannot reach a Dask scheduler")

    monkeypatch.setattr("fastcliff.execution.cluster.connected", unreachable)
    options = {"game": "blackjack", "out": tmp_path, "save_every": 0}
    first = arena.train(**options, games=500, seeds="0-1").tables()
    with pytest.raises(InputError, match="at least that many"):
        arena.train(**options, games=400, seeds="0-1")
    with pytest.raises(InputError, match="also has seed 1"):
        arena.train(**options, games=600)
    with pytest.raises(InputError, match="without --uncompiled"):
        arena.train(**options, games=600, seeds="0-1", uncompiled=True)
    with pytest.raises(InputError, match="cannot reach"):
        arena.train(**options, games=600, seeds="0-1", scheduler="tcp://mocked:1")
    assert arena.load(tmp_path).tables().equals(first)
    assert same(
        arena.train(**options, games=50, overwrite=True), arena.train(game="blackjack", games=50)
    )


@pytest.mark.parametrize("schedule", ["constant", "exp:0.99"])
def test_rounds_go_on_from_the_middle_of_one(pig, tmp_path, schedule):
    options = {"game": pig, "threads": 1, "min_visits": 1, "epsilon_schedules": schedule}
    arena.train(**options, games=130, out=tmp_path)
    job, chosen = in_folder(*describe(None, options | {"games": 260, "out": tmp_path}))
    reports = []
    execute(job, out=chosen["out"], threads=1, progress=reports.append)
    whole, continued = arena.train(**options, games=260), arena.load(tmp_path)
    assert same(continued, whole)
    assert reports[-1].steps < 0.6 * whole.runs["turns"][0]
    saving.saved_files(tmp_path)[0].write_bytes(b"")
    with pytest.raises(InputError, match="delete it"):
        arena.train(**options, games=300, out=tmp_path)


def test_rounds_record_what_a_plain_loop_does(pig):
    """With ε 1 the table plays no part, so each game follows from its own two streams."""
    engine, returns = pig.new_state(), {}
    for number in range(150):
        agent, chance = (
            np.random.default_rng(np.random.SeedSequence(7, spawn_key=[k, number])) for k in (0, 1)
        )
        engine.dice.seed(int(chance.integers(2**31)))
        engine.restart()
        visited = set()
        while engine.winner is None:
            agent.random()
            move = engine.moves()[agent.integers(len(engine.moves()))]
            visited.add((engine.mover, repr(pig.key(engine, engine.mover)), move))
            engine.play(move)
        for seat, *cell in visited:
            returns.setdefault(tuple(cell), []).append(1 if seat == engine.winner else -1)
    cells = arena.train(game=pig, games=150, epsilons=1, seeds=7, threads=1).tables()
    found = cells.set_index(["key_names", "action_names"])
    assert found["visits"].to_dict() == {cell: len(r) for cell, r in returns.items()}
    assert found["means"].to_dict() == pytest.approx(
        {cell: np.mean(r) for cell, r in returns.items()}
    )


def test_workers_change_no_result(pig_file, monkeypatch, caplog):
    def outcome(**where):
        trained = arena.train(
            game=pig_file, games=350, min_visits=1, epsilon_schedules="linear", **where
        )
        return trained, arena.gate(trained, games=300, min_visits=5, **where).rows

    monkeypatch.setattr(workers, "WORTH_PROCESSES", 0)
    monkeypatch.setattr(workers, "_INLINE_BYTES", 10_000)
    alone, verdict = outcome(threads=1)
    others = [outcome(threads=2)]
    distributed = pytest.importorskip("distributed")
    with distributed.Client(
        processes=False, n_workers=3, threads_per_worker=1, dashboard_address=None
    ) as client:
        others.append(outcome(scheduler=client))
        duel = arena.train(game="duel", games=500, scheduler=client)
        assert arena.gate(duel, games=500, scheduler=client) == arena.gate(duel, games=500)
    assert all(same(alone, t, "runs", "tables", "curves") and rows == verdict for t, rows in others)
    assert "one core" not in caplog.text


EDITED = """
from fastcliff.arena import Game
PICK = {}
def reset(state, rng): pass
def step(state, actions, rng): return True, float(actions[0] - actions[1])
def pick(state, player): return PICK
game = Game(name="pick", players=2, actions=2, size=1, reset=reset, step=step, key=pick,
            policies=dict(pick=pick), stakes=1, compiled=False)
"""


def test_workers_play_a_module_as_it_is_here(tmp_path, monkeypatch, caplog):
    def verdict():
        return arena.gate("pick", game=module.game, threads=2).rows[0]["verdict"]

    monkeypatch.setattr(workers, "WORTH_PROCESSES", 0)
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "edited_game.py").write_text(EDITED.format(1))
    module = importlib.import_module("edited_game")
    assert verdict() == "better"
    (tmp_path / "edited_game.py").write_text(EDITED.format("1 - 1"))
    importlib.reload(module)
    assert verdict() == "worse" and "one core" not in caplog.text
    module.PICK = 1
    assert verdict() == "better"
    assert set(arena.train(game=module.game, games=20, threads=2).tables()["keys"]) == {1}


def test_a_new_key_or_player_keeps_the_tables(nim, tmp_path):
    options = {"games": 200, "uncompiled": True}
    before = arena.gate(arena.train(game=nim, out=tmp_path, **options), **options).rows
    keys = {"parity": lambda state, player: state[0] % 2, "default": nim.key}
    grown = replace(nim, key=keys, policies={"one": lambda state, player: 0})
    assert arena.gate(tmp_path, game=grown, **options).rows == before
    assert len(arena.train(game=grown, out=tmp_path, state_keys=list(keys), **options)) == 2
    with pytest.raises(InputError, match="key default has changed"):
        arena.gate(tmp_path, game=replace(grown, key=keys | {"default": keys["parity"]}), **options)


def test_a_format_1_folder_of_a_users_game_gates_extends_and_continues(tmp_path):
    """Its `step` names a winner at every turn, of which only the last one counts."""
    folder = shutil.copytree(HERE / "format-1" / "tables", tmp_path / "old")
    options = {"game": f"{HERE / 'format-1' / 'nim.py'}:nim", "uncompiled": True, "min_visits": 5}
    stored = arena.load(folder).tables()
    assert stored.equals(arena.train(games=600, **options).tables())
    assert arena.gate(folder, games=400, test="wilson", **options).rows[0]["wins"] == 400
    assert len(arena.train(games=600, seeds="0-1", out=folder, **options).curves()) == 200
    more = {"games": 800, "seeds": "0-1", **options}
    assert same(arena.train(out=folder, **more), arena.train(**more))
    assert arena.load(folder / "saved" / "format-1").tables().query("seed == 0").equals(stored)


def test_the_same_command_finds_its_default_folder_of_format_1(cli, tmp_path):
    shutil.copytree(HERE / "format-1" / "tables", tmp_path / "results" / "nim-0123abcd")
    command = "arena", "train", "--game", f"{HERE / 'format-1' / 'nim.py'}:nim", "--uncompiled"
    command += "--min-visits", 5, "--games", 600, "--dry-run", "--format", "json"
    same_job, other = cli(*command).rows[0], cli(*command, "--seeds", 1).rows[0]
    assert (same_job["to_do"], Path(same_job["out"]).name) == (0, "nim-0123abcd")
    assert other["to_do"] == 1 and other["out"] != same_job["out"]


def test_a_dry_run_sees_how_a_table_grows():
    """Training this file peaks near 1.5 GB on two threads."""
    file = HERE.parents[1] / "sweeps" / "arena-duel.toml"
    assert 1e9 < arena.train(file, dry_run=True, threads=1, out="unused")["memory_bytes"] < 2e9
    small = arena.train(file, dry_run=True, state_keys="matchup", out="unused")
    assert small["memory_bytes"] < 5e8
