"""The arena against OpenSpiel's tabular Q-learner, and against its own source run uncompiled."""

import numpy as np
import pytest

from fastcliff import arena
from fastcliff.execution.resources import available_threads

GAMES = 1_000_000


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


@pytest.mark.parametrize(("command", "matches"), [("gate", 3), ("league", 6), ("audit", 3)])
def test_measuring(race, command, matches):
    tables, games = arena.train(game="duel", games=GAMES // 10, seeds="0-1"), GAMES // 20
    players = [tables, "greedy", "random"] if command == "league" else [tables]

    def measuring(games, **options):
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
