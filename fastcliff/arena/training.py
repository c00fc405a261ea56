"""From the options of `arena train` to a job, and on to its results."""

from collections.abc import Mapping
from typing import Any, Literal, Unpack, overload

from fastcliff.arena.continuing import in_folder
from fastcliff.arena.engine import Engine
from fastcliff.arena.job import Training
from fastcliff.arena.keywords import TrainOptions
from fastcliff.arena.options import AXES, LEARNING, TRAIN, Opponent
from fastcliff.arena.players import Trust, policies_in_files, policy_name
from fastcliff.arena.resolve import find, ready, with_policies
from fastcliff.arena.trained import TrainedTables
from fastcliff.envs.game import Game
from fastcliff.errors import InputError
from fastcliff.execution import display
from fastcliff.execution.execute import Estimate, estimate, execute
from fastcliff.execution.options import placement
from fastcliff.spec.grid import Grid
from fastcliff.spec.options import defaults, merged, parse
from fastcliff.spec.raw import PathLike
from fastcliff.spec.signatures import shows
from fastcliff.spec.values import one_of

_WORTH_MEASURING = 100_000  # Games; fewer cannot fill the memory.


@overload
def train(
    file: PathLike | None = None,
    *,
    dry_run: Literal[False] = False,
    **options: Unpack[TrainOptions],
) -> TrainedTables: ...
@overload
def train(
    file: PathLike | None = None, *, dry_run: Literal[True], **options: Unpack[TrainOptions]
) -> Estimate: ...
@shows(TRAIN, TrainOptions)
def train(
    file: PathLike | None = None, *, dry_run: bool = False, **options: Unpack[TrainOptions]
) -> TrainedTables | Estimate:
    """Train a table for every combination of the axes, in memory unless `out` is given.

    The options are those of `fastcliff arena train`, and override those in the TOML `file`.
    With `dry_run=True` the answer is a dict of what it would take.
    """
    with display.notices(bool(options.get("quiet"))):
        job, chosen = in_folder(*describe(file, {**options, "dry_run": dry_run or None}))
        how = placement(chosen)
        if chosen["dry_run"]:
            return estimate(job, **how)
        with display.bar("tables", chosen["quiet"]) as report:
            return TrainedTables(execute(job, **how, progress=report), job.engine)


def describe(file: Any, options: Mapping[str, Any]) -> tuple[Training, dict[str, Any]]:
    """The job, and the value of every option."""
    given = merged(TRAIN, file, options)
    engine = find(given.get("game"), given.get("uncompiled", False))
    chosen = defaults(TRAIN) | _defaults(engine.game) | given
    rivals = [Opponent.parse(opponent).name for opponent in chosen["opponents"]]
    engine = with_policies(engine, policies_in_files([*rivals, *chosen["fallbacks"]]))
    game = engine.game
    chosen |= _spelled_as_in(game, chosen)
    _check(engine, chosen, given)
    grid = Grid.of(AXES, chosen, lambda names: _used(game, names))
    engine = ready(engine)
    if not engine.trusted:
        engine.kernel("learn")  # A game that does not compile is refused before a folder is made.
    large = engine.compiled and grid.size > 1 and chosen["games"] >= _WORTH_MEASURING
    settings = (chosen[name] for name in ("games", "table_memory", "update", "save_every"))
    job = Training(engine, grid, *settings, measures_size=large or chosen["dry_run"])  # type: ignore[misc]
    return job, chosen | {"given": set(given)}


def _defaults(game: Game) -> dict[str, Any]:
    trust = Trust.of(game)
    usual = {
        "games": 100_000,
        "state_keys": [next(iter(game.state_keys))],
        "explored": "near" if game.near else "all",
        "fallbacks": trust.fallback,
        "min_visits": trust.min_visits,
        "epsilons": 0.1,
        "epsilon_schedules": "constant",
        "update": "game" if game.compiled else "round",
    }
    try:
        return parse(LEARNING, usual) | parse(LEARNING, game.defaults)
    except InputError as error:
        raise InputError(f"in the defaults of {game.name}: {error}") from None


def _spelled_as_in(game: Game, chosen: Mapping[str, Any]) -> dict[str, tuple[str, ...]]:
    """The axes whose values are the game's own names."""

    def opponent(raw: str) -> str:
        name, warm_up = Opponent.parse(raw)
        return str(Opponent(name if name == "self" else policy_name(game, name), warm_up))

    readers = {
        "state_keys": one_of("state key", game.state_keys),
        "action_keys": one_of("action key", game.action_key_names),
        "opponents": opponent,
        "fallbacks": lambda name: Trust.of(game, name).fallback,
    }
    return {axis: tuple(dict.fromkeys(map(read, chosen[axis]))) for axis, read in readers.items()}


def _check(engine: Engine, chosen: Mapping[str, Any], given: Mapping[str, Any]) -> None:
    """Refuse what this game cannot do, and what would be silently ignored."""
    game = engine.game
    if "near" in chosen["explored"] and not game.near:
        raise InputError(f"{game.name} has no short list of actions; use --explored all")
    if game.players == 1 and "opponents" in given:
        raise InputError(f"{game.name} is a game for one, so it takes no opponents")
    if chosen["update"] == "round" and engine.compiled:
        raise InputError(
            "a compiled game learns after every game; --update round needs --uncompiled"
        )
    if chosen["fallbacks"] == ("random",):
        for criterion in given.get("rules", ()):
            Trust.of(game, "random", criterion)


def _used(game: Game, names: Mapping[str, str]) -> set[str]:
    """The random fallback leaves no choice of `--rules`, and a game for one no opponent."""
    unused = {"rule": names["fallback"] == "random", "opponent": game.players == 1}
    return {axis.column for axis in AXES if not unused.get(axis.column)}
