"""Outside engines' keys, actions, randomness, rewards and errors; and shipping a table."""

import json
import random
import re
import runpy
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass, replace
from inspect import signature
from itertools import product
from pathlib import Path

import numpy as np
import pytest

from fastcliff import InputError, arena
from fastcliff.arena import options as declared
from fastcliff.arena import reader
from fastcliff.arena.matches import Series
from fastcliff.arena.resolve import built_in, resolve

DOCS = Path(__file__).parents[2] / "docs"


def three_turns(step, **fields):
    def counted(state, actions, rng):
        state[0] += 1
        return state[0] == 3, step(state, actions, rng)

    fields = {"key": lambda state, player: state[0], "compiled": False} | fields
    return arena.Game(
        name="three", actions=2, size=1, reset=lambda state, rng: None, step=counted, **fields
    )


def pays_the_action(state, actions, rng):
    return actions[0] * 10.0 ** (state[0] - 1)


@pytest.mark.parametrize("how", [{"update": "round"}, {"update": "game"}, {"compiled": True}])
def test_a_move_earns_the_rewards_from_there_on(how):
    game = three_turns(pays_the_action, compiled=how.pop("compiled", False))
    trained = arena.train(game=game, games=1500, epsilons=1, threads=1, **how)
    assert trained.tables()["means"].tolist() == pytest.approx([55, 56, 50, 60, 0, 100], abs=6)
    assert trained.tables()["means"].tolist()[-2:] == [0, 100]
    assert trained.runs["mean_return"][0] == pytest.approx(55.5, abs=4)


def test_rewards_that_could_name_the_leader_must_be_declared():
    game = three_turns(lambda state, actions, rng: 1.0 if actions[0] else -1.0, players=2)
    with pytest.raises(InputError, match="result='sum'"):
        arena.train(game=game)
    for result, most in ("sum", 3), ("last", 1):
        always = arena.gate(lambda state, player: 1, game=replace(game, result=result), games=2)
        assert always.rows[0]["ci_high"] == most


def test_float_keys_stay_apart():
    game = three_turns(pays_the_action, key=lambda state, player: state[0] / 4)
    assert set(arena.train(game=game, games=20).tables()["key_names"]) == {"0", "0.25", "0.5"}


@pytest.mark.parametrize("draw", [np.random.random, lambda: random.random() < 1e-9])
def test_chance_from_elsewhere_is_refused(draw):
    game = three_turns(lambda state, actions, rng: draw())
    for command in arena.train, lambda game: arena.gate("random", game=game):
        with pytest.raises(InputError, match="does not repeat"):
            command(game=game)


def test_compiled_chance_from_elsewhere_is_refused():
    with pytest.raises(InputError, match="does not repeat"):
        arena.train(game=three_turns(lambda state, actions, rng: np.random.random(), compiled=True))


def test_an_engine_repeats_only_with_its_seed_hook(pig):
    with pytest.raises(InputError, match=r"seed\(state, number\)"):
        arena.train(game=replace(pig, seed=None))


def test_an_engine_may_correct_a_policy(pig):
    game = replace(pig, policies={"hold": lambda engine, player: "hold"})
    with pytest.raises(InputError, match="policy hold chose the illegal action hold"):
        arena.gate("hold", game=game)
    game = replace(game, correct=lambda engine, player, action: engine.moves()[0])
    assert arena.gate("hold", game=game, threads=1).rows[0]["verdict"] == "worse"


def test_an_error_shows_the_users_traceback(cli, tmp_path):
    text = (DOCS / "examples" / "pig_engine.py").read_text().replace("+= face", "+= face // 0")
    adapter = (DOCS / "examples" / "pig.py").read_text().replace("from pig_engine import Pig", text)
    (tmp_path / "mine.py").write_text(adapter)
    outcome = cli("arena", "train", "--game", "mine.py:pig")
    assert outcome.code == 2 and "pig raised ZeroDivisionError" in outcome.err
    assert re.findall(r", in (\w+)", outcome.err) == ["step", "play"]


@dataclass(frozen=True)
class Hand:
    cards: frozenset


def test_equal_values_have_one_id_in_every_process():
    assert reader.id_of((np.int64(1), 2.0, True), 64) == reader.id_of((1, 2, 1), 64)
    values = [
        1,
        "1",
        (1,),
        "(1)",
        1.5,
        None,
        b"1",
        2**70,
        -1,
        Hand(frozenset("ab")),
        frozenset("ab"),
    ]
    assert all(
        len({reader.id_of(value, bits) for value in values}) == len(values) for bits in (31, 64)
    )
    assert (
        reader.text_of(Hand(frozenset("hgfedcba"))) == f"Hand({{{repr(list('abcdefgh'))[1:-1]}}})"
    )


def test_objects_are_told_apart_by_all_their_fields_and_never_by_address():
    class Move:
        __slots__ = ("kind",)

    class Aimed(Move):
        __slots__ = ("__dict__", "target")

        def __init__(self, *fields):
            self.kind, self.target, self.power = fields

    assert len({reader.id_of(Aimed(*fields), 31) for fields in product((0, 1), repeat=3)}) == 8
    with pytest.raises(ValueError, match="holds an address"):
        reader.id_of(("use", three_turns), 31)
    assert reader.text_of(("look at 0x1",)) == "('look at 0x1')"


def test_an_empty_table_has_no_cells_and_leaves_the_others_keys_whole():
    game = three_turns(lambda state, actions, rng: -1.0, key=lambda state, player: 2**62 + 1)
    cells = arena.train(game=game, games=20, rewards=["winning-moves", "plus-minus"]).tables()
    assert cells["keys"].tolist() == [2**62 + 1] * 2


def test_pettingzoos_turn_based_games():
    pettingzoo, spaces = pytest.importorskip("pettingzoo"), pytest.importorskip("gymnasium.spaces")

    class Nim(pettingzoo.AECEnv):
        metadata, possible_agents = {"name": "nim"}, ("a", "b")

        def action_space(self, agent):
            return spaces.Discrete(2)

        def reset(self, seed=None, options=None):
            self.stones, self.agent_selection = random.Random(seed).randint(4, 6), "a"
            self.agents, self.rewards = list(self.possible_agents), {"a": 0, "b": 0}
            self.terminations = self.truncations = {"a": False, "b": False}

        def observe(self, agent):
            return {"observation": np.array([self.stones]), "action_mask": [1, self.stones > 1]}

        def step(self, action):
            mover, self.stones = self.agent_selection, self.stones - action - 1
            self.agent_selection = "ab"[mover == "a"]
            if self.stones == 0:
                self.rewards = {mover: 1, self.agent_selection: -1}
                self.terminations = {"a": True, "b": True}

    trained = arena.train(game=arena.from_pettingzoo(Nim), games=1000, epsilons=0.3, threads=1)
    assert arena.gate(trained, threads=1).passed
    with pytest.raises(InputError, match="no game tictactoo"):
        arena.train(game="pettingzoo:tictactoo")


def test_pettingzoos_tic_tac_toe_trains_and_gates():
    pytest.importorskip("pettingzoo"), pytest.importorskip("pygame")
    trained = arena.train(game="pettingzoo:tictactoe_v3", games=300, threads=1)
    assert 5 <= trained.runs["turns"][0] / 300 <= 9 and trained.runs["mean_return"][0] > 0


def listed(function, state, seat):
    out = np.zeros(200, np.int64)
    return out[: function(state, seat, out)].tolist()


def exported(trained, folder, **options):
    row = arena.export(trained, folder / "t.json", **options).rows[0]
    return json.loads(Path(row["table"]).read_text()), runpy.run_path(row["reader"])["choose"]


def replayed(game, player, move, games):
    """Each game's result against the baseline on the gate's deals, and the gate's own."""
    results, series = [], Series(resolve(game), games)
    for number in range(games):
        rng = np.random.default_rng(np.random.SeedSequence(0, spawn_key=[3 + number // 2 * 2]))
        state, over, home = np.zeros(game.size, np.int64), False, number % 2
        game.reset(state, rng)
        while not over:
            actions = [-1, -1]
            for seat in (seat for seat in range(2) if listed(game.legal, state, seat)):
                actions[seat] = move(state, seat) if seat == home else game.baseline(state, seat)
            over, result = game.step(state, actions, rng)
        results.append(-result if home else result)
    match = series.play(player.player, type(player.player).fixed(game))
    assert match.share() > 0.05
    return results, match.results.tolist()


def test_the_reader_makes_the_gates_moves_in_ten_thousand_games(nim, tmp_path):
    trained = arena.train(game=nim, games=5000, min_visits=1)
    (table, choose), player = exported(trained, tmp_path), trained.player()

    def move(state, seat):
        action = choose(
            table, nim.key(state, seat), listed(nim.legal, state, seat), nim.baseline(state, seat)
        )
        assert action == player.act(state, seat)
        return action

    ours, gates = replayed(nim, player, move, 10_000)
    assert ours == gates


@pytest.mark.parametrize("action_key", ["identity", "position", "no-target"])
def test_the_reader_knows_short_lists_and_action_keys(tmp_path, action_key):
    trained, duel = arena.train(game="duel", games=20_000, action_keys=action_key), built_in("duel")
    (table, choose), player = (
        exported(trained, tmp_path, min_visits=20),
        trained.player(min_visits=20),
    )

    def move(state, seat):
        key, lists = (
            duel.key["matchup"](state, seat),
            [listed(f, state, seat) for f in (duel.legal, duel.near)],
        )
        action = choose(
            table,
            key,
            lists[0],
            duel.baseline(state, seat),
            lists[1],
            duel.action_keys["no-target"],
        )
        assert action == player.act(state, seat)
        return action

    ours, gates = replayed(duel, player, move, 20)
    assert ours == gates
    with pytest.raises(ValueError, match="near=near"):
        choose(table, 0, [0])


def test_show_speaks_the_games_words(duel_tables):
    rows = arena.show(arena.train(game="blackjack", games=20_000), top=1).rows
    assert [(row["key"], row["action"]) for row in rows] == [
        ("hard 20 against 10", a) for a in ("stick", "hit")
    ]
    first, *_, second = arena.show(arena.train(game="tic-tac-toe", games=20_000), top=2).rows
    assert first["key"] == ".../.../..." and second["key"].count("O") == 1
    assert arena.show(duel_tables, table=3).rows[0]["key"].startswith("greedy plays strike at")
    summary = arena.show(arena.train(game="duel", games=50, state_keys="summary"), top=1)
    assert summary.rows[0]["key"] == "mine 4/4, 4/4 (4 left); theirs 4/4, 4/4 (4 left); clear sky"
    with pytest.raises(InputError, match="choose one with --table"):
        duel_tables.player()


def test_the_guide_goes_from_adapter_to_submission(cli, tmp_path):
    shutil.copytree(DOCS / "examples", tmp_path / "docs" / "examples")
    guide = (DOCS / "arena.md").read_text(encoding="utf-8").partition("## From an outside")[2]
    guide = guide.partition("\n## ")[0]
    adapter, submission = re.findall(r"```python\n(.*?)```", guide, re.DOTALL)
    assert adapter in (DOCS / "examples" / "pig.py").read_text()
    for command in re.findall(r"^    fastcliff (.*)", guide, re.MULTILINE):
        outcome = cli(
            *shlex.split(command),
            *["--threads", 1] * (command.split()[1] not in ("show", "export")),
        )
        assert outcome.code == 0, outcome
    shutil.copy(DOCS / "examples" / "pig_engine.py", tmp_path / "entry")
    check = "from pig_engine import Pig\nengine = Pig()\nengine.total = 8\nprint(move(engine))"
    (tmp_path / "entry" / "bot.py").write_text(submission + check)
    done = subprocess.run(
        [sys.executable, "-ES", "bot.py"], cwd="entry", capture_output=True, text=True
    )
    assert done.stdout == "roll\n", done.stderr  # The baseline would hold.


@pytest.mark.parametrize("name", ["train", "gate", "league", "audit", "show"])
def test_help_shows_every_option(name):
    function = getattr(arena, name)
    parameters = signature(function).parameters
    for option in getattr(declared, name.upper()):
        assert parameters[option.name].annotation is not parameters[option.name].empty
        assert option.help in function.__doc__
