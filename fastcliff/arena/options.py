"""The options of the arena's commands. Those without a default here take the game's."""

from dataclasses import replace
from typing import Any, NamedTuple

from fastcliff.errors import InputError
from fastcliff.execution.options import OPTIONS as EXECUTION
from fastcliff.spec.options import SEEDS, Axis, Option
from fastcliff.spec.schedules import read_schedule
from fastcliff.spec.values import LAST_SEED, Number, Whole, flag, one_of, slug

MOST_TRAINING_GAMES = 10**12
MOST_TEST_GAMES = 20_000_000
PLAYERS = ("random", "greedy")
"""The players that need no table. `greedy` is the game's baseline, whatever that does."""


def fixed_player(raw: Any) -> str | None:
    """Which of `PLAYERS` is meant, if either."""
    name = slug(raw) if isinstance(raw, str) else None
    return "greedy" if name == "baseline" else name if name in PLAYERS else None


class Opponent(NamedTuple):
    name: str
    warm_up: int | None = None
    """The games after which self-play takes over."""

    @classmethod
    def parse(cls, raw: Any) -> "Opponent":
        head, colon, games = str(raw).partition(":")
        name = fixed_player(head) or one_of("opponent", ("self", *PLAYERS))(head)
        if colon and name == "self":
            raise InputError("a warm-up is against a fixed player, as in greedy:5000")
        return cls(name, Whole(1, MOST_TRAINING_GAMES)(games.strip()) if colon else None)

    def __str__(self) -> str:
        return self.name if self.warm_up is None else f"{self.name}:{self.warm_up}"


def _named(name: str, column: str, help: str, read: Any, default: str | None = None) -> Axis:
    return Axis(name, help, read, default, column=column, kind="string")


def _as_given(raw: Any) -> Any:
    """Games and players may be objects, and are checked where they are loaded."""
    return raw


_fallback = one_of("fallback", ("baseline", "random"))
_rule = one_of("rule", ("cautious", "best-mean"))
_visits = Whole(1, MOST_TRAINING_GAMES)
_FALLBACK = "What to play where the table has no answer: baseline (if there is one) or random."
_RULE = "cautious overrides the baseline only on evidence; best-mean takes the highest mean."
_VISITS = "Visits that a cell needs before it counts: 100, or 1 in a game without a baseline."

AXES = (
    _named(
        "opponents",
        "opponent",
        "self, random, greedy, or a warm-up before self-play, such as greedy:5000.",
        lambda raw: str(Opponent.parse(raw)),
        "self",
    ),
    _named(
        "rewards",
        "reward",
        "plus-minus (the result itself) or wins-only (1 for a win, otherwise 0).",
        one_of("reward", ("plus-minus", "wins-only")),
        "plus-minus",
    ),
    _named("state_keys", "state_key", "The game's state keys; duel has matchup and summary.", slug),
    _named(
        "action_keys",
        "action_key",
        "identity, position (in the legal list), or the game's own; duel has no-target.",
        slug,
        "identity",
    ),
    _named(
        "explored",
        "explored",
        "The actions to try: near (the game's short list, if it has one) or all.",
        one_of("explored set", ("near", "all")),
    ),
    _named("fallbacks", "fallback", _FALLBACK, _fallback),
    _named("rules", "rule", _RULE, _rule, "best-mean"),
    Axis("min_visits", _VISITS, _visits, column="min_visits", kind="int64"),
    Axis("epsilons", "Chances of exploring.", Number(0, 1), column="epsilon", kind="float64"),
    _named(
        "epsilon_schedules",
        "epsilon_schedule",
        "constant, linear[:END], exp:RATE[:FLOOR] or visits[:POWER].",
        read_schedule,
    ),
    replace(SEEDS, default="0"),
)

GAME = Option("game", "A built-in game, file.py:name, or openspiel:NAME.", _as_given)
UNCOMPILED = Option("uncompiled", "Run as plain Python, to debug a game.", flag, False)
LEARNING = (
    *AXES,
    Option("games", "Games for each table to learn from.", Whole(1, MOST_TRAINING_GAMES)),
    Option("table_memory", "MiB that one table may take.", Whole(1, 65_536), 1024),
)
"""What `Game.defaults` may set."""
TRAIN = (GAME, *LEARNING, UNCOMPILED, *EXECUTION)

MEASURE = (
    GAME,
    Option("games", "Fresh games for each match.", Whole(1, MOST_TEST_GAMES), 20_000),
    Option("seed", "Picks the deals. No training run shares them.", Whole(0, LAST_SEED), 0),
    Option("fallback", _FALLBACK, _fallback),
    Option("rule", _RULE + " Default: cautious, given the baseline fallback.", _rule),
    Option("min_visits", _VISITS, _visits),
    UNCOMPILED,
    *(option for option in EXECUTION if option.name == "threads"),
)
AGAINST = Option(
    "against",
    "greedy (if the game has a baseline), random, or a folder with one table.",
    _as_given,
)
GATE = (AGAINST, *MEASURE)
