"""The built-in games, run as plain Python, against their rule books."""

from itertools import product

import numpy as np
import pytest

from fastcliff import arena
from fastcliff.arena.catalog import GAMES
from fastcliff.arena.games import duel
from fastcliff.arena.games import duel_rules as r
from fastcliff.arena.resolve import built_in


def listed(function, state, player, size=r.ACTIONS):
    out = np.zeros(size, np.int64)
    return out[: function(state, player, out)].tolist()


def positions(game, count):
    """Each state of `count` games of random play, with every player's legal actions."""
    rng = np.random.default_rng(0)
    for _ in range(count):
        state, over, turns = np.zeros(game.size, np.int64), False, 0
        game.reset(state, rng)
        while not over:
            lists = [listed(game.legal, state, p, game.actions) for p in range(game.players)]
            yield state, lists
            over, result = game.step(state, [rng.choice(ids) if ids else -1 for ids in lists], rng)
            turns += 1
        assert result in (-1, 0, 1) and turns <= game.max_turns


@pytest.mark.parametrize("name", GAMES)
def test_every_game_keeps_the_contract_that_kernels_take_on_trust(name):
    game = built_in(name)
    for state, lists in positions(game, 40):
        assert all(lists) if game.simultaneous else any(lists)
        for player, ids in enumerate(lists):
            assert ids == sorted(set(ids)) and all(0 <= action < game.actions for action in ids)
            if game.baseline:
                near = listed(game.near, state, player)
                assert near[0] == game.baseline(state, player)
                assert len(set(near)) == len(near) and set(near) <= set(ids)
            for label in game.action_keys.values():
                assert all(0 <= label(action) < game.actions for action in ids)


def test_greedy_is_the_best_of_all_legal_attacks():
    def worth(state, side, action):
        dealt = [0, 0]
        for slot, choice in enumerate(divmod(action, 16)):
            if choice < r.HEX:
                user, target = r.creature(side, slot), r.creature(1 - side, choice % 2)
                dealt[choice % 2] += r.damage(state, user, choice - choice % 2, target)
        health = [state[r.creature(1 - side, aim) + r.HEALTH] for aim in range(2)]
        return sum(0 < h <= d for h, d in zip(health, dealt, strict=True)), sum(dealt)

    for state, lists in positions(duel.GAME, 10):
        for side in range(2):
            best = max(worth(state, side, action) for action in lists[side])
            assert worth(state, side, duel.greedy(state, side)) == best


def test_the_summary_key_stands_for_exactly_eleven_integers():
    seen = {}
    for state, _ in positions(duel.GAME, 40):
        team = state[:64].reshape(2, 4, 8)
        health, status = team[:, :2, r.HEALTH].ravel(), team[:, :2, r.STATUS].ravel()
        survivors = (team[:, :, r.HEALTH] > 0).sum(axis=1)
        numbers = (*np.ceil(health / 25), *status * (health > 0), *survivors, state[r.SKY])
        assert len(numbers) == 11
        assert seen.setdefault(duel.summary(state, 0), numbers) == numbers
    assert len(set(seen.values())) == len(seen) > 100


class Battle:
    """Eight creatures of element 0; the lower the side and slot, the faster."""

    def __init__(self):
        self.state, self.rng = np.zeros(duel.GAME.size, np.int64), np.random.default_rng(1)
        r.deal(self.state, self.rng)
        self.team = self.state[:64].reshape(2, 4, 8)
        self.team[:, :, [r.ELEMENT, r.BLAST_ELEMENT]] = 0
        self.team[:, :, r.SPEED] = np.arange(8, 0, -1).reshape(2, 4)

    def turn(self, ours=(r.PASS, r.PASS), theirs=(r.PASS, r.PASS)):
        return r.play_turn(self.state, [16 * a + b for a, b in (ours, theirs)], self.rng)

    def health(self, side):
        return self.team[side, :, r.HEALTH].tolist()


@pytest.mark.parametrize(("mine", "theirs"), list(product(range(3), repeat=2)))
def test_elements_form_a_cycle(mine, theirs):
    battle = Battle()
    battle.team[0, 0, r.ELEMENT], battle.team[1, 0, r.ELEMENT] = mine, theirs
    battle.turn((r.STRIKE, r.PASS))
    assert battle.health(1)[0] == 100 - (30, 60, 15)[(theirs - mine) % 3]


def test_a_switch_comes_before_a_faster_attack():
    battle = Battle()
    battle.turn((r.STRIKE, r.PASS), (r.SWITCH + 1, r.PASS))
    assert battle.team[1, 0, r.SPEED] == 1 and battle.health(1) == [70, 100, 100, 100]


def test_the_fainted_lose_their_move_pass_on_attacks_and_are_replaced():
    battle = Battle()
    battle.team[1, 0, r.HEALTH] = 30
    battle.turn((r.STRIKE, r.STRIKE), (r.STRIKE, r.PASS))
    assert battle.health(0) == [100] * 4 and battle.health(1) == [100, 70, 0, 100]


def test_weather_lasts_four_turns():
    battle, dealt = Battle(), []
    for first in r.WEATHER, r.PASS, r.PASS, r.PASS, r.PASS:
        battle.team[1, 0, r.HEALTH] = 100
        battle.turn((first, r.STRIKE))
        dealt.append(100 - battle.health(1)[0])
    assert dealt == [45, 45, 45, 45, 30] and battle.team[0, 0, r.WEATHERS] == 2


@pytest.mark.parametrize(("element", "burn", "strike"), [(0, 6, 30), (1, 0, 22), (2, 0, 22.5)])
def test_a_hex_burns_weakens_or_dazes(element, burn, strike):
    battle, dealt = Battle(), []
    battle.team[0, 0, r.ELEMENT] = element
    battle.turn((r.HEX, r.PASS))
    assert battle.health(1)[0] == 100 - burn
    for _ in range(1000):
        battle.team[:, :, r.HEALTH] = 100
        battle.turn(theirs=(r.STRIKE + 1, r.PASS))
        dealt.append(100 - battle.health(0)[1])
    assert abs(np.mean(dealt) - strike) <= 4 * np.std(dealt) / 1000**0.5


def test_blasts_hit_35_percent_and_speed_ties_are_even():
    battle, hits, firsts = Battle(), 0, 0
    battle.team[:, :, r.SPEED] = 5
    for _ in range(1000):
        battle.team[:, :, r.HEALTH] = 100
        battle.team[:, 0, r.HEALTH] = 30
        battle.turn((r.STRIKE, r.PASS), (r.STRIKE, r.PASS))
        firsts += 0 in battle.health(1)
        battle.team[:, :, r.HEALTH] = 100
        battle.turn((r.BLAST, r.PASS))
        hits += battle.health(1)[0] == 60
    assert abs(hits - 350) < 4 * 15.1 and abs(firsts - 500) < 4 * 15.9


def test_used_up_moves_and_a_double_switch_are_illegal():
    battle = Battle()
    assert len(listed(r.legal, battle.state, 0)) == 10 * 10 - 2
    battle.team[0, 0, [r.BLASTS, r.HEXES, r.WEATHERS]] = 0
    firsts = {action // 16 for action in listed(r.legal, battle.state, 0)}
    assert firsts == {r.STRIKE, r.STRIKE + 1, r.SWITCH, r.SWITCH + 1}


def test_turn_60_is_a_draw():
    battle = Battle()
    assert [battle.turn() for _ in range(60)] == [(False, 0)] * 59 + [(True, 0)]


def test_random_play_wins_a_few_duels_in_a_hundred():
    assert 0.025 < arena.gate("random", game="duel").rows[0]["win_rate"] < 0.045
