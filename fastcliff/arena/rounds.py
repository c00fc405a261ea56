"""Trains one table on many workers.

The games of a round are all played by the table as it was when the round began, each with random
numbers of its own, and are recorded in order. So the table does not depend on who played them.
A round adds a sixteenth to the games so far, which leaves the sample means all but up to date.
"""

from collections.abc import Iterator
from functools import cache
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numba import from_dtype, types
from numpy.typing import NDArray

from fastcliff.arena.core import loops
from fastcliff.arena.core.layout import FIRST, MOVE, RUN, Workspace
from fastcliff.arena.core.sparse import CELL, SLOT, record_all
from fastcliff.arena.core.streams import FOR_TESTS, round_streams
from fastcliff.arena.engine import Engine, Lineup
from fastcliff.arena.learner import Learner
from fastcliff.arena.table import Names, bits
from fastcliff.arena.workers import TRIAL_GAMES, Workers, chunks
from fastcliff.jit.cache import compiled
from fastcliff.jit.schedules import scheduled

SHORTEST_ROUND, GROWTH = 100, 16


class _Task(NamedTuple):
    games: range
    tests: range
    """The test games that follow them."""
    seed: int
    runs: NDArray[Any]


class _Played(NamedTuple):
    task: _Task
    moves: NDArray[Any]
    returns: NDArray[np.float64]
    stamps: NDArray[np.int64]
    results: list[float]
    """The learner's, in each game and then in each test game."""
    turns: int
    tally: NDArray[np.int64]
    names: Names


def round_of(played: int) -> range:
    """The round that game number `played` is in."""
    games = range(0)
    while games.stop <= played:
        games = range(games.stop, games.stop + max(SHORTEST_ROUND, games.stop // GROWTH))
    return games


def in_rounds(learner: Learner, workers: Workers, engine: Any) -> Iterator[None]:
    """Learn, and yield at each pause. `engine` is the workers' handle for it."""
    if not _play_alike(learner, workers, engine):
        workers, engine = Workers(), learner.engine
    while learner.played < learner.games:
        games = round_of(learner.played)
        if learner.played == games.start:
            players, slots, cells = learner.lineup()
            learner.frozen = Lineup(
                players.copy(), slots.copy(), cells[: learner.run["pool"]].copy()
            )
        tasks = _tasks(learner, min(games.stop, learner.games), workers.count)
        with workers.sharing(learner.frozen) as frozen:
            for played in chain.from_iterable(workers.map(_play_all, tasks, engine, frozen)):
                _record(learner, played)
                yield


def _play_alike(learner: Learner, workers: Workers, engine: Any) -> bool:
    """Whether the next few games go on a worker as they do here."""
    games = range(learner.played, learner.games)[:TRIAL_GAMES]
    task, lineup = _Task(games, range(0), learner.setting.seed, learner.runs), learner.lineup()
    with workers.sharing(lineup) as shared:
        return workers.agree(_trial, task, (learner.engine, engine), (lineup, shared))


def _trial(engine: Engine, lineup: Lineup, task: _Task) -> tuple[Any, ...]:
    (played,) = _play_all(engine, lineup, [task])
    return played.moves.tolist(), played.results


def _tasks(learner: Learner, stop: int, workers: int) -> Iterator[list[_Task]]:
    """The games up to `stop`, in chunks. Each is cut into tasks where a bin of the curve ends."""
    run, tests, runs = learner.run, int(learner.run["tests"]), learner.runs.copy()
    for games in chunks(learner.played, stop, workers, learner.engine):
        tasks, first = [], games.start
        while first < games.stop:
            mark = int(loops.end_of_bin(run, first + 1))
            last, due = (mark, loops.tests_by(mark)) if mark <= games.stop else (games.stop, tests)
            tasks.append(_Task(range(first, last), range(tests, due), learner.setting.seed, runs))
            first, tests = last, due
        yield tasks


def _play_all(engine: Engine, frozen: Lineup, tasks: list[_Task]) -> list[_Played]:
    work = engine.workspace(frozen._replace(players=frozen.players.copy()))
    return [_play(engine, work, task) for task in tasks]


def _play(engine: Engine, work: Workspace, task: _Task) -> _Played:
    run, work.tally[:] = task.runs.copy()[0], 0
    moves, returns, stamps, results = [np.zeros(0, MOVE)], [], [], []
    run["turns"] = run["tests"] = run["tests_due"] = 0
    with engine.explaining(work):
        names = engine.translator.names = Names({}, {})
        for number in task.games:
            run["played"], run["results"] = number, 0
            work.players[FIRST]["epsilon"] = _epsilon(run, number)
            loops.play_next(engine.code, work, run, round_streams(task.seed, number, FOR_TESTS))
            results.append(float(run["results"]))
            for seat in range(engine.game.players):
                trail = work.trail[seat, : work.lengths[seat] * loops.learns_from(run, seat)]
                moves.append(trail.copy())
                returns += [loops.return_after(run, seat, paid) for paid in trail["paid"]]
                stamps += [2 * (number + 1) + seat] * len(trail)
        for number in task.tests:
            run["tests"], run["tests_due"], run["test_results"] = number, number + 1, 0
            loops.play_next(engine.code, work, run, round_streams(task.seed, number, 2 * FOR_TESTS))
            results.append(float(run["test_results"]))
    made = np.concatenate(moves)
    new = made["key"][made["cell"] < 0].tolist()
    made["cell"] = -1  # It was a place in the frozen table.
    names = Names({key: names.keys[key] for key in new if key in names.keys}, names.actions)
    columns = made, np.array(returns, float), np.array(stamps, np.int64)
    return _Played(task, *columns, results, int(run["turns"]), work.tally.copy(), names)


def _epsilon(run: Any, number: int) -> float:
    before = run["epsilon"] * min(run["rate"], 1) ** max(number - 1, 0)
    return scheduled(
        run["shape"], run["epsilon"], before, run["end"], run["rate"], number / run["games"]
    )


@cache
def _recorder() -> Any:
    slots, cells, runs, moves = (from_dtype(kind)[::1] for kind in (SLOT, CELL, RUN, MOVE))
    arguments = slots, cells, types.int64, runs, moves, types.float64[::1], types.int64[::1]
    return compiled(record_all, types.int64(*arguments))


def _record(learner: Learner, played: _Played) -> None:
    run, table, task, done = learner.run, learner.table, played.task, 0
    while True:
        rest = played.moves[done:], played.returns[done:], played.stamps[done:]
        done += _recorder()(table.slots, table.cells, bits(table.slots), learner.runs, *rest)
        if done == len(played.moves):
            break
        table.grow(run)
    for place, result in enumerate(played.results):  # One by one, so that sums round alike.
        run["results" if place < len(task.games) else "test_results"] += result
    run["played"], run["tests"] = task.games.stop, task.tests.stop
    run["turns"] += played.turns
    learner.work.tally[:] += played.tally
    learner.names.keys.update(played.names.keys)
    learner.names.actions.update(played.names.actions)
    if learner.played == loops.end_of_bin(run, learner.played):
        loops.mark(learner.work, run, learner.marks)
