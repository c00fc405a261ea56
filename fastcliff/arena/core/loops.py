"""Whole games: played to learn from (Sutton and Barto, 2018, section 5.4), or to be counted."""

import math
from typing import Any

from fastcliff.arena.core.actions import check, random_action
from fastcliff.arena.core.decide import decide
from fastcliff.arena.core.layout import (
    BAD_RESULT,
    CAUSES,
    ENDLESS,
    FIRST,
    FROM_TABLE,
    PLUS_MINUS,
    SECOND,
    STUCK,
    TESTED,
    TESTER,
    WINNING_MOVES,
    GameCode,
    Workspace,
)
from fastcliff.arena.core.sparse import record
from fastcliff.arena.core.streams import AGENT, CHANCE, FOR_TESTS, match_stream, stream
from fastcliff.envs.game import NO_ACTION
from fastcliff.jit.functions import inline
from fastcliff.jit.generator import new_generator
from fastcliff.jit.schedules import scheduled

GAMES_PER_TEST_PAIR = 200
"""A learning curve's test games add 1% to training."""


@inline
def _deal(game: GameCode, work: Workspace, chance: Any) -> None:
    for place in range(game.size):
        work.state[place] = 0
    work.lengths[0] = work.lengths[1] = 0
    work.paid[0] = 0.0
    game.reset(work.state, chance)


@inline
def _mixed(trace: int, value: Any) -> int:
    """A trace is a hash of a game's course. It stays small enough never to overflow."""
    return (trace * 8191 + (int(value) & 2**48 - 1) + 1) & 2**48 - 1


@inline
def _step(
    game: GameCode, work: Workspace, turn: int, trace: int, chance: Any
) -> tuple[bool, float, int]:
    """Play the chosen actions: whether the game is over, seat 0's reward, and the new trace."""
    moved = False
    for seat in range(game.players):
        moved |= work.actions[seat] != NO_ACTION
    check(work, moved, STUCK, 0, turn + 1)
    trace = _mixed(trace, work.actions[0] + (work.actions[game.players - 1] << 16))
    over, reward = game.step(work.state, work.actions, chance)
    over = over or (game.time_limit > 0 and turn + 1 == game.time_limit)
    if game.checked and (over or game.sums_rewards):
        check(work, abs(reward) < 1e100, BAD_RESULT, 0, turn + 1)
    if over:
        for place in range(game.traced):
            trace = _mixed(trace, work.state[place])
    return over, reward, trace


@inline
def play(
    game: GameCode,
    work: Workspace,
    home: int,
    who: int,
    rival: int,
    opening: int,
    agent: Any,
    chance: Any,
) -> tuple[float, int, int]:
    """One game of player `who` in seat `home` against `rival`: seat 0's result, turns and trace.

    The first `opening` turns are played at random, as a part of the deal.
    """
    _deal(game, work, chance)
    trace = 0
    for turn in range(game.max_turns):
        for seat in range(game.players):
            if turn < opening:
                work.actions[seat] = random_action(game, work, seat, chance)
            else:
                work.actions[seat] = decide(game, work, who if seat == home else rival, seat, agent)
        over, reward, trace = _step(game, work, turn, trace, chance)
        if game.sums_rewards:
            reward = work.paid[0] = work.paid[0] + reward
        if over:
            return reward, turn + 1, trace
    check(work, False, ENDLESS, 0, game.max_turns)
    return math.nan, 0, 0


@inline
def learns_from(run: Any, seat: int) -> bool:
    """Whether the last game's moves in `seat` go into the table."""
    return run["reward"] != WINNING_MOVES or run["result"] * (1 - 2 * seat) > 0


@inline
def return_after(run: Any, seat: int, paid: float) -> float:
    """What a move of the last game is worth, if seat 0 had been `paid` so much before it."""
    if run["reward"] == PLUS_MINUS:
        return run["result"] - paid if seat == 0 else -(run["result"] - paid)
    return 1.0 if run["result"] * (1 - 2 * seat) > 0 else 0.0


@inline
def _record_game(game: GameCode, work: Workspace, run: Any) -> bool:
    """Record the last game for each seat that the learner held. False if the table is full."""
    bits = work.players[FIRST]["bits"]
    for seat in range(game.players):
        stamp = 2 * run["played"] + seat
        for turn in range(work.lengths[seat] if learns_from(run, seat) else 0):
            move = work.trail[seat, turn]
            value = return_after(run, seat, move["paid"] if game.sums_rewards else 0.0)
            if not record(work.slots, work.cells, bits, run, move, value, stamp):
                return False
    return True


@inline
def end_of_bin(run: Any, played: int) -> int:
    """The games played by the end of the curve's bin that this many reach into."""
    return min((played + run["bin"] - 1) // run["bin"] * run["bin"], run["games"])


@inline
def tests_by(played: int) -> int:
    """The test games that a run has had by the end of a bin."""
    return 2 * ((played + GAMES_PER_TEST_PAIR - 1) // GAMES_PER_TEST_PAIR)


@inline
def mark(work: Workspace, run: Any, marks: Any) -> None:
    """Note the run's totals for its curve."""
    point = marks[(run["played"] - 1) // run["bin"]]
    point["played"], point["turns"] = run["played"], run["turns"]
    point["keys"], point["results"] = run["keys"], run["results"]
    point["tests"], point["test_results"] = run["tests"], run["test_results"]
    point["from_table"], point["decisions"] = work.tally[FIRST, FROM_TABLE], 0
    for cause in range(CAUSES):
        point["decisions"] += work.tally[FIRST, cause]


@inline
def play_next(game: GameCode, work: Workspace, run: Any, streams: Any) -> None:
    """Play a test game if one is due, or else the next training game.

    Against a fixed opponent, the table takes each seat in turn.
    """
    testing = run["tests"] < run["tests_due"]
    who, rival, home, kinds = FIRST, FIRST, 0, 0
    if testing:
        who, rival, home, kinds = TESTED, TESTER, run["tests"] % game.players, FOR_TESTS
    elif run["played"] < run["warm_up"]:
        rival, home = SECOND, run["played"] & 1
    agent, chance = stream(streams, kinds + AGENT), stream(streams, kinds + CHANCE)
    result, turns, _ = play(game, work, home, who, rival, 0, agent, chance)
    if testing:
        run["test_results"] += -result if home else result
        run["tests"] += 1
    else:
        run["result"], run["pending"] = result, True
        run["results"] += -result if home else result
        run["turns"] += turns
        run["played"] += 1


@inline
def learn(game: GameCode, work: Workspace, runs: Any, marks: Any, turns: int, streams: Any) -> None:
    """Go on with a run for about `turns`, or until it ends, or its table is full (`pending`)."""
    run, learner = runs[0], work.players[FIRST]
    pause, next_mark = run["turns"] + turns, 0
    while (
        run["pending"]
        or run["tests"] < run["tests_due"]
        or (run["played"] < run["games"] and run["turns"] < pause)
    ):
        if not run["pending"]:
            play_next(game, work, run, streams)
        if run["pending"]:
            if not _record_game(game, work, run):
                return
            run["pending"] = False
            progress = run["played"] / run["games"]
            learner["epsilon"] = scheduled(
                run["shape"], run["epsilon"], learner["epsilon"], run["end"], run["rate"], progress
            )
        if run["played"] > next_mark:
            next_mark = end_of_bin(run, run["played"])
        if run["played"] == next_mark:
            run["tests_due"] = tests_by(run["played"])
            mark(work, run, marks)


@inline
def contest(
    game: GameCode, work: Workspace, seed: int, first: int, opening: int, results: Any, traces: Any
) -> None:
    """Fill `results` with the first player's, in the games numbered from `first`.

    Each deal is played once from each seat, so that its luck falls to both players.
    """
    for place in range(len(results)):
        number = first + place
        agent = new_generator(seed, match_stream(number, AGENT))
        chance = new_generator(seed, match_stream(number // game.players, CHANCE))
        home = number % game.players
        result, _, traces[place] = play(game, work, home, FIRST, SECOND, opening, agent, chance)
        results[place] = -result if home else result


@inline
def probe(game: GameCode, work: Workspace, games: Any) -> None:
    """Fill `games`, of `PROBE`, with games of random play. One that goes on too long is cut."""
    for number in range(len(games)):
        found, chance = games[number], new_generator(0, number)
        found["pays_mover"] = found["always_unit"] = game.players == 2
        _deal(game, work, chance)
        over, gain = False, 0.0
        while not over and found["turns"] < game.max_turns:
            for seat in range(game.players):
                work.actions[seat] = random_action(game, work, seat, chance)
            side = int(work.actions[0] != NO_ACTION) - int(
                work.actions[game.players - 1] != NO_ACTION
            )
            over, reward, found["trace"] = _step(game, work, found["turns"], found["trace"], chance)
            gain = side * reward if found["turns"] == 0 else gain
            found["pays_early"] |= reward != 0 and not over
            found["pays_mover"] &= side * reward == gain and gain != 0
            found["always_unit"] &= abs(reward) == 1
            found["sum"], found["last"] = found["sum"] + reward, reward
            found["turns"] += 1
