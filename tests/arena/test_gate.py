"""The sequential gate: its error rate, its speed, and the verdicts that a win rate gets wrong."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from fastcliff import arena
from fastcliff.arena import verdicts
from fastcliff.arena.matches import Match, Series
from fastcliff.arena.resolve import resolve
from fastcliff.stats.sequential import Sample

GAMES = 20_000


def gated(results, stakes=None):
    """The games played and the verdict, where the game does or does not declare its stakes."""
    stops = verdicts.looks(len(results), stakes is not None)
    spans = (slice(*span) for span in pairwise([0, *stops]))
    stages = (Match(results[s], np.arange(len(results))[s], np.zeros(7)) for s in spans)
    match, verdict = verdicts.sequential(Series(resolve("duel"), len(results)), stages, stakes or 0)
    return len(match.results), verdict


EQUAL = {
    "even": lambda rng: rng.choice([-1.0, 1.0], GAMES),
    "seat advantage": lambda rng: (
        rng.choice([1.0, -1.0], GAMES, p=[0.9, 0.1]) * np.tile([1, -1], GAMES // 2)
    ),
    "deals that suit one player": lambda rng: rng.choice([-1.0, 1.0], GAMES // 2).repeat(2),
    "draws": lambda rng: rng.choice([-1.0, 0.0, 1.0], GAMES, p=[0.02, 0.96, 0.02]),
    "skewed": lambda rng: rng.choice([1.0, -9.0], GAMES, p=[0.9, 0.1]),
    "very skewed": lambda rng: rng.choice([1.0, -199.0], GAMES, p=[0.995, 0.005]),
    "long tail": lambda rng: 1 - rng.exponential(size=GAMES // 10),
}


@pytest.mark.parametrize("name", EQUAL)
def test_an_equal_player_passes_at_most_one_time_in_twenty(name):
    rng = np.random.default_rng(0)
    found = [gated(EQUAL[name](rng))[1] for _ in range(200)]
    assert sum(verdict.word == "better" for verdict in found) <= 10
    assert sum(not verdict.difference.includes_zero for verdict in found) <= 14


@pytest.mark.parametrize("stakes", [None, 1])
def test_a_58_percent_player_is_settled_in_under_a_thousand_games(stakes):
    rng = np.random.default_rng(0)
    runs = [gated(rng.choice([1.0, -1.0], GAMES, p=[0.58, 0.42]), stakes) for _ in range(200)]
    assert all(verdict.word == "better" and verdict.difference.low > 0 for _, verdict in runs)
    assert np.median([games for games, _ in runs]) < 1000


def test_the_gate_states_stakes_that_the_game_does_not_vouch_for():
    def step(state, actions, rng):
        return True, 3.0 * (actions[0] - actions[1])

    def one(state, player):
        return 1

    fields = {"name": "bet", "players": 2, "actions": 2, "size": 1, "compiled": False}
    game = arena.Game(**fields, reset=lambda state, rng: None, step=step, key=one)
    for stakes, start in (None, "The game declares no stakes"), (1, "Results went beyond"):
        note = arena.gate(one, game=replace(game, stakes=stakes), threads=1).notes[1]
        assert note.startswith(start) and "more than 3 ahead" in note
    assert len(arena.gate(one, game=replace(game, stakes=3), threads=1).notes) == 1
    assert len(arena.gate(one, game=game, test="wilson", games=400, threads=1).notes) == 1
    assert "indistinguishable" not in str(arena.gate(one, game=game, games=1).notes)


def test_71_deals_won_and_none_lost_pass_though_one_seat_wins_the_rest():
    results = np.tile([1.0, -1.0], GAMES // 2)
    results[1 + 2 * np.random.default_rng(0).choice(GAMES // 2, 71, replace=False)] = 1
    assert gated(results, 1)[1].word == "better"
    assert verdicts.by_wins(Series(resolve("duel"), GAMES), results).word == "open"


def test_many_distinct_values_keep_their_mean_and_lose_no_safety():
    values = np.random.default_rng(0).uniform(-1, 1, 20_000)
    coarse, exact = Sample.of(values), Sample(np.sort(values), np.ones(len(values)))
    assert len(coarse.values) < 5000
    assert coarse.values @ coarse.counts == pytest.approx(values.sum())
    (low, high), (inner_low, inner_high) = (s.interval(1, 0.025) for s in (coarse, exact))
    assert inner_low - 1e-4 < low <= inner_low < inner_high <= high < inner_high + 1e-4


def test_kuhn_poker_is_judged_by_chips_and_not_by_hands():
    pytest.importorskip("pyspiel")
    options = {"game": "openspiel:kuhn_poker", "update": "game"}
    sound, rash = arena.train(**options), arena.train(opponents="random", **options)
    by_hands = arena.gate(rash, against=sound, test="wilson", games=3000, threads=1).rows[0]
    assert by_hands["passed"] and by_hands["win_rate"] == pytest.approx(0.58, abs=0.02)
    assert by_hands["ci_low"] < -1 / 6 < by_hands["ci_high"] < 0
    report = arena.gate(rash, against=sound, threads=1)
    assert report.rows[0]["verdict"] == "worse" and "exploit" in report.notes[-1]
    first = arena.league(rash, sound, games=2000, threads=1).ranking[0]
    assert first["player"] == "table #2" and first["score"] < 0.5 < 0.5 + first["rating_low"]


def test_exploitability_is_exact():
    pytest.importorskip("pyspiel")
    row = arena.audit("random", game="openspiel:kuhn_poker", games=10).rows[0]
    assert row["exploitability"] == pytest.approx(11 / 24)
    table = arena.train(game="openspiel:kuhn_poker", games=500)
    twelfths = 12 * arena.audit(table, games=10).rows[0]["exploitability"]
    assert twelfths >= 1 and twelfths == pytest.approx(round(twelfths))  # Six deals, two seats.


@pytest.mark.parametrize("test", ["sequential", "wilson"])
def test_two_deterministic_games_count_as_two(test):
    one, other = (
        arena.train(game="tic-tac-toe", games=60_000, epsilons=0.1, seeds=s) for s in (2, 5)
    )
    for player, rival in (one, other), (other, one):
        report = arena.gate(player, against=rival, test=test)
        row = report.rows[0]
        assert (row["games"], row["verdict"]) == (2, "inconclusive") and row["wilson_low"] < 0.4
        assert not row["ci_low"] > 0 and "--opening" in report.notes[0]
    league = arena.league(one, other)
    assert all(row["wilson_low"] < 0.4 and row["rating_low"] < 0 for row in league.rows)
    assert arena.gate(one, against=other, opening=2, test=test).rows[0]["games"] >= 100


def perfect(state, player):
    return max(state[0] % 4, 1) - 1


def test_hand_written_players_need_no_table(nim, cli, tmp_path, nim_file):
    game = replace(nim, policies={"Perfect": perfect})
    named = arena.gate("perfect", game=game).rows[0]
    plain = arena.gate(perfect, game=nim, uncompiled=True).rows[0]
    assert named["passed"] and named | {"player": "perfect"} == plain
    assert arena.gate("greedy", against="perfect", game=game).rows[0]["verdict"] == "worse"
    assert arena.league("random", "perfect", "greedy", game=game).ranking[0]["player"] == "Perfect"
    assert "The player helps" in arena.audit("perfect", game=game).notes[0]
    trained = arena.train(
        game=game, games=50, opponents="perfect:20", fallbacks="perfect", uncompiled=True
    )
    assert trained.runs[["opponent", "fallback"]].to_numpy().tolist() == [["Perfect:20", "Perfect"]]
    (tmp_path / "mine.py").write_text("def first(state, player):\n    return state[0] // 99\n")
    options = "--game", f"{nim_file}:nim", "--games", 200, "--uncompiled", "--format", "json"
    assert cli("arena", "gate", "mine.py:first", *options).rows[0]["player"] == "mine.py:first"
    assert cli("arena", "train", "--opponents", "mine.py:first", *options).code == 0


def test_a_file_gives_a_built_in_game_a_player(cli, tmp_path):
    (tmp_path / "mine.py").write_text("def stick(state, player):\n    return 0\n")
    outcome = cli("arena", "gate", "mine.py:stick", "--game", "blackjack", "--format", "json")
    assert outcome.code == 0 and outcome.rows[0]["difference"] > 0
