import collections
import enum
import itertools
import logging
import random
import secrets

import numpy as np
import pandas as pd
import pytest

from fastcliff import MDP, InputError
from fastcliff.envs import stepped
from fastcliff.envs.drawing import arrow_key
from fastcliff.envs.resolve import resolve
from tests.envs.test_gym import listed
from tests.envs.test_problems import near, optimum


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    return tmp_path / "fastcliff" / "tables"


def cliff(state, action):
    down, right = [(-1, 0), (0, 1), (1, 0), (0, -1)][action]
    row, column = min(max(state[0] + down, 0), 3), min(max(state[1] + right, 0), 11)
    if row == 3 and 1 <= column <= 10:
        return (3, 0), -100, False
    return (row, column), -1, (row, column) == (3, 11)


def slippery(state, action, rng):
    return cliff(state, (action + rng.choice([-1, 1])) % 4 if rng.random() < 2 / 3 else action)


def test_cliff_walking_has_the_built_in_outcomes_and_a_map():
    mdp, built_in = MDP.from_step(cliff, start=(3, 0), actions=4), resolve("cliff")
    for state, action in np.ndindex(37, 4):
        assert listed(mdp, state, action) == listed(built_in, state, action)
    assert mdp.map.cells[3] == "S##########G"
    assert (mdp.state_name(13), mdp.action_name(2)) == ("(1, 1)", "down")


def test_slippery_cliff_walking():
    mdp = MDP.from_step(slippery, start=(3, 0), actions=4, gamma=1)
    assert optimum(mdp, steps=2000) == near(-64.709176)
    assert mdp.map.moves == resolve("cliff").map.moves


def test_blackjack_with_choices():
    deck = [*range(1, 10), 10, 10, 10, 10]

    def add(total, soft, card):
        if card == 1 and total < 11:
            return total + 11, True
        return (total + card - 10, False) if soft and total + card > 21 else (total + card, soft)

    def start(rng):
        hand = add(*add(0, False, rng.choice(deck)), rng.choice(deck))
        return *hand, hand[0] == 21, 6

    def step(state, action, rng):
        total, soft, natural, shown = state
        if action == "hit":
            total, soft = add(total, soft, rng.choice(deck))
            return (None, -1, True) if total > 21 else ((total, soft, False, shown), 0, False)
        dealer = add(0, False, shown)
        while dealer[0] < 17:
            dealer = add(*dealer, rng.choice(deck))
        return None, 1 if natural or dealer[0] > 21 else np.sign(total - dealer[0]), True

    mdp, table = (
        MDP.from_step(step, start=start, actions=["stick", "hit"], gamma=1),
        resolve("blackjack"),
    )
    start = table.start * [label[1] == 6 for label in table.state_labels]
    assert optimum(mdp, steps=30) == near(
        optimum(table.replace(start=start / start.sum()), steps=30)
    )


@pytest.mark.parametrize(
    ("draw", "expected"),
    [
        (lambda rng: (u := rng.random()) > 0.5 and 1 + (u >= np.float64(0.9)), [0.5, 0.4, 0.1]),
        (lambda rng: np.argmax(np.cumsum([0.2, 0.3, 0.5]) > rng.random()), [0.2, 0.3, 0.5]),
        (lambda rng: np.searchsorted([0.2, 0.5], rng.random()), [0.2, 0.3, 0.5]),
        (lambda rng: rng.uniform(-1, 3) > 0, [0.25, 0.75]),
        (lambda rng: rng.integers(1, 3, endpoint=True) // 2, [1 / 3, 2 / 3]),
        (lambda rng: rng.integers(2, size=2).sum(), [0.25, 0.5, 0.25]),
        (lambda rng: rng.choice(3, p=[0.1, 0, 0.9]), [0.1, 0, 0.9]),
        (lambda rng: rng.choice([0, 0, 1], 2, replace=False).sum(), [1 / 3, 2 / 3]),
        (lambda rng: rng.binomial(2, 0.1), [0.81, 0.18, 0.01]),
        (lambda rng: next(n for n in itertools.count() if rng.random() < 0.5) % 2, [2 / 3, 1 / 3]),
    ],
)
def test_every_branch_is_followed(draw, expected):
    mdp = MDP.from_step(lambda s, a, rng: ("end", draw(rng), True), start="go", actions=1)
    chances, _, rewards, _ = np.transpose(listed(mdp, mdp.state_number("go"), 0))
    assert np.bincount(rewards.astype(int), chances) == pytest.approx(expected, abs=1e-15)


def test_any_hashable_states_and_actions_keep_their_names():
    mood = enum.Enum("Mood", "CALM CROSS")

    def step(state, action):
        if action == "leave":
            return frozenset({"b", "a"}), 2, False
        yielded = [(0.25, mood.CROSS, 1, False), (0.75, state, 0, False), (0, "never", 0, False)]
        return iter(yielded)

    def actions(state):
        return {mood.CALM: {"poke\n"}, mood.CROSS: {"poke\n", "leave"}}.get(state, [])

    mdp = MDP.from_bytes(MDP.from_step(step, start=mood.CALM, actions=actions).to_bytes())
    assert mdp.state_labels == ("CALM", "CROSS", "{a, b}")
    assert [mdp.action_name(action) for action in range(2)] == ["leave", r"'poke\n'"]
    assert listed(mdp, mdp.state_number(mood.CROSS), 0) == [(1, 2, 2, True)]
    assert mdp.legal[0].tolist() == [False, True]


def test_an_enumeration_lists_the_actions():
    side = enum.IntEnum("Side", {"RIGHT": 1, "LEFT": -1})
    mdp = MDP.from_step(lambda state, action: (state + action, 0, True), start=1, actions=side)
    assert (mdp.action_labels, listed(mdp, 1, 0)) == (("RIGHT", "LEFT"), [(1, 2, 0, True)])


def test_too_many_branches_are_refused(monkeypatch):
    monkeypatch.setattr("fastcliff.envs.branches.MOST_DRAWS_IN_ALL", 1000)
    with pytest.raises(InputError, match="over 1,000 draws"):
        MDP.from_step(lambda s, a, rng: (1, sum(rng.integers(6, size=9)), True), start=0, actions=1)


def test_numbered_states_keep_their_numbers():
    mdp = MDP.from_step(lambda s, a: (s + 2, s, s == 5), start={3: 0.5, 5: 0.5}, actions=1)
    assert (mdp.state_labels, listed(mdp, 5, 0)) == (None, [(1, 7, 5, True)])


def test_pairs_that_are_no_grid_get_no_map():
    mdp = MDP.from_step(lambda s, a: ((s[0] + 2 + a, 1), 0, s[0] > 9), start=(0, 1), actions=2)
    assert mdp.map is None


OWN, LEGACY, PLAIN = np.random.default_rng(0), np.random.RandomState(0), random.Random(0)


@pytest.mark.parametrize(
    ("draw", "words"),
    [
        (random.random, "the module random"),
        (np.random.rand, r"np\.random"),
        (OWN.random, "a generator of its own"),
        (LEGACY.rand, "a generator of its own"),
        (PLAIN.random, "a generator of its own"),
        (lambda: np.random.default_rng().random(), "a generator of its own"),
        (lambda: random.Random().random(), "a generator of its own"),
        (lambda: secrets.randbits(8) + 1, "a generator of its own"),
    ],
)
def test_a_hidden_draw_is_found_though_it_changes_nothing_in_this_search(draw, words):
    def step(state, action):
        return state + 1, state == 40 and draw() < 1e-12, state == 50

    with pytest.raises(InputError, match=words + r".*step\(state, action, rng\)"):
        MDP.from_step(step, start=0, actions=1)


CLOCK = itertools.count()


@pytest.mark.parametrize(
    ("step", "changes", "words"),
    [
        (lambda s, a: (0, 0, next(CLOCK) % 100 == 99), {}, "two different results"),
        (lambda s, a: (s + random.random(), 0, False), {}, "module random"),
        (lambda s, a: (s, 1, True), {"start": lambda: random.randrange(2)}, "module random"),
        (lambda s, a: (s + 1, 0, False), {"max_states": 500}, "over 500 states, such as 50"),
        (lambda s, a: ((*s, *s), 0, False), {"start": (1,)}, "grow without bound"),
        (lambda s, a: ((s, a), 0, False), {}, "grow without bound"),
        (lambda s, a, rng: (0, rng.normal(), True), {}, r"rng\.normal has no finite.*simulator"),
        (lambda s, a, rng: (0, rng.random() * 3, True), {}, "used as a number"),
        (lambda s, a, rng: (rng.random(), 0, True), {}, "used as a number"),
        (lambda s, a, rng: (0, rng.random(), True), {}, "used as a number"),
        (lambda s, a, rng: (rng.randint(0, 1), 0, True), {}, r"no randint.*rng\.integers"),
        (lambda s, a, rng: (rng.choice(2, p=[1, 1]), 0, True), {}, "sum of 1"),
        (lambda s, a: (0, 0, True, {}), {}, r"must return \(next, reward, done\)"),
        (lambda s, a: None, {}, "returned None"),
        (lambda s, a: ([0], 0, True), {}, "hashable"),
        (lambda s, a: (0, "1", True), {}, "rewards must be numbers"),
        (lambda s, a: (0, True, -1), {}, "done is -1"),
        (lambda s, a: [(0.5, "b", 0, True)], {"start": "a"}, "state a, action 0: .* sum to 0.5"),
        (lambda s, a: [], {}, "no outcome"),
        (
            lambda s, a: (1 / s, 0, True),
            {},
            r"step\(0, 0\) failed: ZeroDiv.*test_from_step.py, line",
        ),
        (lambda s: s, {}, "function of"),
        (cliff, {"start": [3, 0]}, "hashable"),
        (cliff, {"actions": 0}, "actions must be"),
        (cliff, {"actions": lambda state: []}, "is terminal"),
    ],
)
def test_refusals(step, changes, words):
    with pytest.raises(InputError, match=words):
        MDP.from_step(step, **{"start": 0, "actions": 1} | changes)


def test_a_large_table_is_kept_until_anything_that_it_reads_changes(cache, tmp_path, monkeypatch):
    prizes, searches, finish = collections.deque([1]), [], stepped._finish
    monkeypatch.setattr(stepped, "_finish", lambda *given: searches.append(finish(*given)))

    class Step:
        def __call__(self, state, action):
            return state + 1, prizes[0] * (state == 6000), state == 6000

    def total(step):
        return MDP.from_step(step, start=0, actions=1).reward.sum()

    assert [total(Step()), total(Step()), len(searches)] == [1, 1, 1]
    next(cache.iterdir()).write_bytes(b"")
    assert [total(Step()), len(searches)] == [1, 2]
    prizes[0] = 2
    assert total(Step()) == 2

    frame = pd.DataFrame({"prize": [5], "name": ["five"]})

    def looking_up(state, action):
        return state + 1, frame.prize[0] if state == 6000 else 0, state == 6000

    assert total(looking_up) == 5
    frame.loc[0, "prize"] = 6
    assert total(looking_up) == 6

    def reading(state, action):
        return state + 1, int(file.read_text()) if state == 6000 else 0, state == 6000

    for prize in 3, 4:
        (file := tmp_path / "prize").write_text(str(prize))
        assert total(reading) == prize


def test_a_long_search_reports_progress(caplog, monkeypatch):
    monkeypatch.setattr(stepped, "REPORT_SECONDS", -1)
    with caplog.at_level(logging.INFO, "fastcliff"):
        MDP.from_step(cliff, start=(3, 0), actions=4)
    assert "37 of the 37 states" in caplog.text


def test_a_python_file_gives_an_mdp_or_a_function_of_options(tmp_path):
    (file := tmp_path / "mine.py").write_text(
        "import fastcliff\n"
        "def row(length=2, paid=True):\n"
        "    step = lambda s, a: (s + 1, paid, s + 1 == length)\n"
        "    return fastcliff.MDP.from_step(step, start=0, actions=1, gamma=1)\n"
        "fixed = row(5)\n"
        "def step(state, action): pass\n"
    )
    assert optimum(resolve(f"{file}:fixed", {"horizon": 4})) == 4
    assert optimum(mdp := resolve(f"{file}:row", {"length": "3"})) == 3
    assert (mdp.name, optimum(resolve(f"{file}:row", {"paid": "false"}))) == ("row", 0)
    for name, options, words in [
        ("row", {"lenght": 3}, "did you mean 'length'"),
        ("fixed", {"length": 3}, "no option length"),
        ("step", {}, "MDP.from_step"),
    ]:
        with pytest.raises(InputError, match=words):
            resolve(f"{file}:{name}", options)


@pytest.mark.parametrize("p", [0, 0.3, 1])
def test_a_binomial_draw_of_many_trials(p):
    mdp = MDP.from_step(lambda s, a, rng: (1, rng.binomial(2000, p), True), start=0, actions=1)
    assert mdp.probability @ mdp.reward == pytest.approx(2000 * p, rel=1e-10)


def test_an_action_that_mostly_jumps_gets_no_arrow():
    def step(state, action, rng):
        place, battery = state
        if action == "charge":
            return (place, min(battery + 1, 4)), -1, False
        place += 1 if action == "walk" else 2 * (rng.random() < 0.6)
        return (place, battery - 1), -1, place >= 6 or battery == 1

    assert MDP.from_step(step, start=(0, 2), actions=["walk", "sprint", "charge"]).map is None


def test_named_moves_in_a_wind_keep_their_arrows_and_get_a_key():
    moves = {"north": (-1, 0), "east": (0, 1), "south": (1, 0), "west": (0, -1)}

    def step(state, action):
        row = state[0] + moves[action][0] - (0, 0, 0, 1, 1, 1, 2, 2, 1, 0)[state[1]]
        after = min(max(row, 0), 6), min(max(state[1] + moves[action][1], 0), 9)
        return after, -1, after == (3, 7)

    mdp = MDP.from_step(step, start=(3, 0), actions=list(moves))
    assert arrow_key(mdp) == ["Actions: ↑ north, → east, ↓ south, ← west."]
    assert arrow_key(resolve("cliff")) == []
