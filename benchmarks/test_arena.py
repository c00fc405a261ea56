"""The arena against OpenSpiel's tabular Q-learner, and against its own source run uncompiled."""

import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from fastcliff import arena
from fastcliff.execution.resources import available_threads
from fastcliff.spec import plugins

GAMES = int(os.environ.get("ARENA_GAMES", 1_000_000))


def training(game, games, **options):
    def run():
        arena.train(game=game, games=games, threads=1, **options)
        return games

    return run


def test_tic_tac_toe_against_openspiel(race):
    qlearner = pytest.importorskip("open_spiel.python.algorithms.tabular_qlearner")
    from open_spiel.python import rl_environment

    def self_play(games=GAMES // 400):
        np.random.seed(0)
        env = rl_environment.Environment("tic_tac_toe")
        agents = [qlearner.QLearner(player_id=player, num_actions=9) for player in range(2)]
        for _ in range(games):
            now = env.reset()
            while not now.last():
                now = env.step([agents[now.observations["current_player"]].step(now).action])
            for agent in agents:
                agent.step(now)
        return games

    entries = {"fastcliff": training("tic-tac-toe", GAMES), "OpenSpiel QLearner": self_play}
    race("arena: tic-tac-toe self-play, one core", entries, unit="games")


def test_duel_against_uncompiled(race):
    entries = {
        "fastcliff": training("duel", GAMES * 3 // 10),
        "uncompiled": training("duel", GAMES // 2000, uncompiled=True),
    }
    race("arena: duel self-play, one core", entries, unit="games")


@pytest.mark.long
def test_thirty_million_duels(race):
    entries = {"fastcliff": training("duel", 30 * GAMES)}
    race("arena: 30 million duels, one table, one core", entries, unit="games", rounds=1)


@pytest.mark.parametrize(("command", "matches"), [("gate", 2), ("league", 6), ("audit", 3)])
def test_measuring(race, command, matches):
    tables, games = arena.train(game="duel", games=GAMES // 10, seeds="0-1"), GAMES // 20
    players = [tables, "greedy", "random"] if command == "league" else [tables]

    def measuring(games, **options):
        options |= {"test": "wilson"} if command == "gate" else {}  # It plays every game.

        def run():
            getattr(arena, command)(*players, games=games, **options)
            return matches * games

        return run

    entries = {
        "fastcliff": measuring(games),
        "one thread": measuring(games, threads=1),
        "uncompiled": measuring(max(2, games // 1000), uncompiled=True),
    }
    race(f"arena: {command} on duel, {available_threads()} threads", entries, unit="games")


def slow_pig(work):
    """Pig, with an engine that adds up so many numbers at each step."""
    pig = plugins.load(f"{Path(__file__).parents[1] / 'docs' / 'examples' / 'pig.py'}:pig")
    engine, legal, step = pig.new_state, pig.legal, pig.step

    class Slow:  # Defined here, so that it travels to the workers by value.
        __init__, restart, moves, play = engine.__init__, engine.restart, engine.moves, engine.play

    def slow_step(state, actions, rng):
        sum(range(work))
        return step(state, actions, rng)

    return replace(pig, new_state=Slow, legal=legal, step=slow_step)


@pytest.mark.parametrize(
    ("work", "games"), [(10_000, 2000), pytest.param(30_000, 4000, marks=pytest.mark.long)]
)
@pytest.mark.parametrize("command", ["train", "gate"])
def test_an_outside_engine_on_two_workers(race, command, work, games, monkeypatch):
    """A quick engine, and one of about 100 games a second. Starting the workers counts."""
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "docs" / "examples")  # For workers.
    game, answers = slow_pig(work), []
    trained = arena.train(game=game, games=300, threads=1)

    def on(threads):
        def run():
            if command == "train":
                answer = arena.train(game=game, games=games, threads=threads).tables()
            else:
                answer = arena.gate(trained, games=games, test="wilson", threads=threads).frame
            answers.append(answer)
            return games

        return run

    title, entries = f"arena: {command} on {games:,} uncompiled games", {"two": on(2), "one": on(1)}
    race(title, entries, unit="games", rounds=1)
    assert all(answer.equals(answers[0]) for answer in answers)


TIMED = """
import sys, time
from fastcliff import arena

game, command, games = sys.argv[1], sys.argv[2], int(sys.argv[3])
tables = arena.train(game=game, games=games // 10, threads=1)
for request in sys.stdin:
    start = time.perf_counter()
    if command == "train":
        arena.train(game=game, games=games, threads=1)
    else:
        arena.league(tables, "random", games=games, threads=1)
    print(time.perf_counter() - start, flush=True)
"""


@pytest.mark.parametrize("command", ["train", "league"])
@pytest.mark.parametrize("game", ["tic-tac-toe", "blackjack", "duel", "nim"])
def test_compiled_games_against_an_earlier_release(race, tmp_path, game, command):
    """`EARLIER_PYTHON` is the interpreter of an environment that has that release."""
    if not (earlier := os.environ.get("EARLIER_PYTHON")):
        pytest.skip("set EARLIER_PYTHON")
    nim = Path(__file__).parents[1] / "tests" / "arena" / "format-1" / "nim.py"
    games = GAMES // 10 if game == "duel" else GAMES
    arguments = "-E", "-c", TIMED, f"{nim}:nim" if game == "nim" else game, command, str(games)
    how = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "cwd": tmp_path}

    def timed(process):
        def run():
            print(file=process.stdin, flush=True)
            return games, float(process.stdout.readline())

        return run

    with (
        subprocess.Popen([sys.executable, *arguments], **how) as ours,
        subprocess.Popen([earlier, *arguments], **how) as theirs,
    ):
        entries = {"fastcliff": timed(ours), "earlier": timed(theirs)}
        race(f"arena: {command} on {game}, one core", entries, unit="games", rounds=9)
