"""One training run: calls the kernel, and grows its table whenever it asks."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastcliff.arena.core.layout import MARK, PLAYER, RUN
from fastcliff.arena.core.streams import training_streams
from fastcliff.arena.engine import Engine, private
from fastcliff.arena.options import Opponent
from fastcliff.arena.players import Player, Policy, View
from fastcliff.arena.table import GrowingTable, Table, bits
from fastcliff.jit.schedules import scheduled
from fastcliff.jit.threads import Monitor
from fastcliff.spec.schedules import Schedule, Shape

CURVE_POINTS = 100
_TURNS, _UNCOMPILED_TURNS = 100_000, 200  # Between two looks at the monitor.


class Lesson(NamedTuple):
    """One value of every axis, by column."""

    opponent: str | None
    reward: str
    state_key: str
    action_key: str
    explored: str
    fallback: str
    rule: str | None
    min_visits: int
    epsilon: float
    epsilon_schedule: str
    seed: int


class Learned(NamedTuple):
    table: Table
    marks: NDArray[Any]


def bin_size(games: int) -> int:
    return -(-games // CURVE_POINTS)


def learn(
    engine: Engine, lesson: Lesson, games: int, mebibytes: int, monitor: Monitor
) -> Learned | None:
    """Train one table. None if the monitor stopped it."""
    kernel, table = engine.kernel("learn"), GrowingTable(mebibytes)
    runs, marks = _new_run(lesson, games), np.zeros(-(-games // bin_size(games)), MARK)
    run, streams = runs[0], training_streams(lesson.seed, engine.compiled)
    desk = engine.desk(_players(engine, lesson), table.slots, table.cells)
    while run["pending"] or run["played"] < games:
        if monitor.stopped:
            return None
        if run["pending"]:
            table.grow(run)
            desk = desk._replace(slots=table.slots, cells=table.cells)
        desk.players["bits"] = bits(table.slots)
        turns, played = run["turns"], run["played"]
        with engine.explaining(desk):
            kernel(desk, runs, marks, _TURNS if engine.compiled else _UNCOMPILED_TURNS, streams)
        monitor.add(run["turns"] - turns, run["played"] - played)
    return Learned(table.finished(), marks)


def _new_run(lesson: Lesson, games: int) -> NDArray[Any]:
    run, opponent = private(1, RUN), Opponent.parse(lesson.opponent or "self")
    run["games"], run["bin"] = games, bin_size(games)
    run["warm_up"] = 0 if opponent.name == "self" else opponent.warm_up or games
    run["shape"], run["end"], run["rate"] = Schedule.parse(lesson.epsilon_schedule)
    run["epsilon"], run["wins_only"] = lesson.epsilon, lesson.reward == "wins-only"
    return run


def _players(engine: Engine, lesson: Lesson) -> NDArray[Any]:
    """The learner, and its fixed opponent if it has one."""
    game, players = engine.game, private(2, PLAYER)
    policy = Policy.of(game, lesson.fallback, lesson.rule, lesson.min_visits)
    view = View(lesson.state_key, lesson.action_key, lesson.explored)
    players[:1] = Player("learner", policy, view).record(game)
    rival = Opponent.parse(lesson.opponent or "self").name
    if rival != "self":
        players[1:] = Player.fixed(game, rival).record(game)
    shape, end, rate = Schedule.parse(lesson.epsilon_schedule)
    first = scheduled(shape, lesson.epsilon, 0, end, rate, 0)
    players["epsilon"][0] = first if shape == Shape.LINEAR else lesson.epsilon
    players["epsilon_power"][0] = rate if shape == Shape.VISITS else 0
    return players
