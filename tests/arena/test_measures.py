"""Gate, league and audit."""

import numpy as np
import pytest
from scipy.stats import binomtest, ttest_1samp

from fastcliff import arena
from fastcliff.arena.core.streams import AGENT, CHANCE, match_stream
from fastcliff.arena.matches import Record, Series
from fastcliff.arena.players import Player, Trust, View
from fastcliff.arena.resolve import resolve
from fastcliff.arena.table import Table
from fastcliff.arena.verdicts import by_wins


def judged(wins, losses, draws=0, tables=1):
    """The gate's row, with wins and losses on the same deals as far as they go."""
    ordered = np.repeat([1.0, 0.0, -1.0], [wins, draws, losses])
    return row_for(np.column_stack([ordered, ordered[::-1]]).ravel()[: len(ordered)], tables)


def row_for(margins, tables=1):
    word, _, needed, _ = by_wins(Series(resolve("duel"), len(margins)), margins, tables)
    return Record.of(margins).columns() | {
        "passed": word == "better",
        "verdict": word,
        "games_needed": needed,
    }


def test_deals_that_suit_a_player_in_both_seats_count_once():
    rng = np.random.default_rng(0)
    series = [rng.choice([-1.0, 1.0], 200).repeat(2) for _ in range(1000)]
    rows = list(map(row_for, series))
    assert sum(row["wilson_low"] > 0.5 for row in rows) > 60
    assert sum(row["passed"] for row in rows) <= 28 + 2 * 5.2
    estimate = Series(resolve("duel"), 400).interval(series[0])
    assert estimate[1:] == pytest.approx(
        ttest_1samp(series[0][::2], 0).confidence_interval(), abs=0.002
    )


@pytest.mark.parametrize(
    ("wins", "low"), [(11, 0.03099), (7, 0.01706), (15, 0.04597), (6, 0.01382)]
)
def test_wilson_bounds(wins, low):
    row, interval = (
        judged(wins, 200 - wins, 50),
        binomtest(wins, 200).proportion_ci(method="wilson"),
    )
    assert row["wilson_low"] == pytest.approx(low, abs=5e-6) and row["win_rate"] == wins / 200
    assert row["wilson_high"] == pytest.approx(interval.high, abs=1e-5)


def test_what_it_takes_to_pass():
    assert judged(114, 86)["passed"] and judged(113, 87)["verdict"] == "open"
    assert judged(99, 0, 500)["verdict"] == "inconclusive" and judged(100, 0)["passed"]
    assert judged(0, 0, 200)["win_rate"] is None and not judged(0, 0, 200)["passed"]
    among_ten = judged(114, 86, tables=10)
    assert not among_ten["passed"] and among_ten["wilson_low"] > 0.5


def test_the_games_needed_settle_four_cases_in_five():
    needed, rng = judged(110, 90, 100)["games_needed"], np.random.default_rng(0)
    draws = rng.multinomial(needed, np.array([110, 90, 100]) / 300, 1000)
    assert np.mean([judged(*counts)["passed"] for counts in draws]) == pytest.approx(0.8, abs=0.05)


@pytest.mark.parametrize("game", ["duel", "tic-tac-toe"])
def test_an_equal_player_rarely_passes(game):
    options = {"game": game, "against": "random", "games": 200, "threads": 1, "test": "wilson"}
    assert 0 < sum(arena.gate("random", seed=seed, **options).passed for seed in range(600)) <= 18


def test_each_deal_is_played_from_both_seats():
    row = arena.gate("greedy", game="duel", games=2000).rows[0]
    assert row["wins"] == row["losses"] > 990 and not row["passed"]


@pytest.mark.parametrize(("fallback", "twin"), [("baseline", "greedy"), ("random", "random")])
def test_an_empty_table_is_its_fallback(fallback, twin):
    engine = resolve("duel")
    series, fixed = Series(engine, 4000), Player.fixed(engine.game, twin)
    empty = Player("empty", Trust.of(engine.game, fallback), View("summary", "no-target", "near"))
    match = series.play(empty, fixed)
    assert (match.results == series.play(fixed, fixed).results).all() and match.share() == 0
    assert abs(match.results.mean()) < 3 / 4000**0.5


@pytest.mark.parametrize(
    ("visits", "lead", "overrides"),
    [
        ((100, 100), 0.24, True),
        ((100, 100), 0.23, False),
        ((99, 900), 1, False),
        ((900, 99), 1, False),
    ],
)
def test_an_override_takes_visits_on_both_sides_and_a_clear_lead(nim, visits, lead, overrides):
    # With variances of 1 and 100 visits each, z 1.645 is a lead of 0.2326.
    counts, engine = np.array(visits), resolve(nim, uncompiled=True)
    cells = [[4, 4], [2, 0], counts, [0, lead], counts - 1.0, [False, False]]
    view, table = View("default", "identity", "all"), Table(*map(np.array, cells))
    player = Player("two cells", Trust.of(nim), view, table)
    assert (Series(engine, 40).play(player, Player.fixed(nim, "greedy")).share() > 0) == overrides


def test_matches_use_no_stream_of_training():
    children = [match_stream(number, kind) for number in range(100) for kind in (AGENT, CHANCE)]
    assert len(set(children)) == 200 and min(children) > 0


def test_results_do_not_depend_on_threads(duel_tables):
    one, three = (arena.league(duel_tables, "greedy", games=501, threads=n) for n in (1, 3))
    assert one == three


def test_the_gate_says_when_the_table_plays_no_part():
    trained = arena.train(game="duel", games=10)
    report = arena.gate(trained, fallback="random", games=500)
    assert not report and report.rows[0]["table_share"] == 0
    assert "indistinguishable from random" in report.notes[1] and "never used" in report.notes[2]
    assert "better fallback" in arena.audit(trained, fallback="random", games=500).notes[0]
    assert (
        "would settle it"
        in arena.gate(trained, against="random", fallback="random", games=500).notes[0]
    )


def test_a_game_for_one_is_judged_by_paired_returns():
    trained = arena.train(game="blackjack", games=50_000)
    row = arena.gate(trained).rows[0]
    scores = arena.league(trained, "random", games=row["games"]).ranking
    assert row["passed"] and row["ci_low"] > 0
    assert row["difference"] == pytest.approx(scores[0]["score"] - scores[1]["score"])
    itself = arena.gate(trained, against=trained).rows[0]
    assert (itself["difference"], itself["verdict"]) == (0, "inconclusive")


def test_a_league_ranks_and_mirrors(duel_tables, tmp_path):
    league = arena.league("random", "greedy", duel_tables, games=4000)
    assert [row["player"] for row in league.ranking[-2:]] == ["greedy", "random"]
    rates = np.array(league.win_rates, float)
    assert np.nanmax(abs(rates + rates.T - 1)) < 1e-12 and np.isnan(rates.diagonal()).all()
    for name, rows in league.frame.groupby("player"):
        points = (rows["wins"] + rows["draws"] / 2).sum() / (5 * 4000)
        assert rows["score"].iloc[0] == pytest.approx(points), name
        assert rows["rating"].iloc[0] == pytest.approx(rows["difference"].sum() / 6)
        assert 0.005 < rows["rating_high"].iloc[0] - rows["rating_low"].iloc[0] < 0.05
    drawn = league.plot(tmp_path / "league.png").axes[0].images[0].get_array()
    assert np.array_equal(drawn.filled(np.nan), rates, equal_nan=True)
    assert (tmp_path / "league.png").read_bytes().startswith(b"\x89PNG")


def test_the_audit_finds_that_a_good_table_helps(duel_tables):
    rows, gates = (
        arena.audit(duel_tables, games=4000).rows,
        arena.gate(duel_tables, games=4000, test="wilson").rows,
    )
    for row, gated in zip(rows, gates, strict=True):
        assert row["effect_low"] > 0 and row["diagnosis"].startswith("The table helps")
        assert row["return_on"] == pytest.approx((gated["wins"] - gated["losses"]) / 4000)
        causes = [value for name, value in row.items() if name.startswith("fallback_")]
        assert row["table_share"] + sum(causes) == pytest.approx(1)
        assert row["merged_share"] == row["mixed_share"] == 0


AS_FIRST_PLAYED = {"fallback": "random", "min_visits": 1}


@pytest.mark.parametrize("name", ["1", "2", "3", "4", "5-corrected-key"])
def test_every_attempt_fails_and_the_audit_says_why(attempt, name):
    trained = attempt(name)
    assert arena.gate(trained, games=200, **AS_FIRST_PLAYED).rows[0]["verdict"] == "worse"
    row = arena.audit(trained, games=2000, rule="best-mean", min_visits=1).rows[0]
    assert row["effect_high"] < 0 and "does harm" in row["diagnosis"]
    assert (row["merged_share"] > 0.5) == (name == "4")
    assert (row["mixed_share"] > 0) == (name != "5-corrected-key")
    cells = trained.tables()
    flat = cells.groupby("keys")["means"].transform("nunique") == 1
    assert row["flat_share"] == pytest.approx(flat.mean())
    assert row["once_share"] == pytest.approx((cells["visits"] == 1).mean())
    assert flat.mean() <= row["unresolved_share"] <= 1
    assert (cells["means"] == 1).all() == (name == "1")
