"""What gate, league and audit share: their options, their players, and the form of their answer."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fastcliff.arena.catalog import GAMES
from fastcliff.arena.engine import BUILT_IN, Engine
from fastcliff.arena.matches import Court
from fastcliff.arena.options import PLAYERS, fixed_player
from fastcliff.arena.players import Player, Policy
from fastcliff.arena.resolve import resolve
from fastcliff.arena.trained import Trained, load
from fastcliff.errors import InputError
from fastcliff.execution.resources import available_threads
from fastcliff.jit.threads import usable
from fastcliff.spec.options import Option, defaults, parse

if TYPE_CHECKING:
    import pandas as pd

Entrant = str | Trained
"""The name of a fixed player, or tables."""


@dataclass(frozen=True)
class Report:
    rows: list[dict[str, Any]]
    notes: list[str]
    """What the rows mean, in words."""

    @property
    def frame(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(self.rows)


def chosen(options: Sequence[Option], given: Mapping[str, Any]) -> dict[str, Any]:
    return defaults(options) | parse(options, given)


def entrant(raw: Any) -> Entrant:
    """Read `random`, `greedy`, a folder, or the result of `train`."""
    if name := fixed_player(raw):
        return name
    tables = raw if isinstance(raw, Trained) else _folder(raw)
    if len(tables) == 0:
        raise InputError(f"{tables.name} holds no finished table yet")
    return tables


def _folder(raw: Any) -> Trained:
    if not isinstance(raw, str | PathLike) or not Path(raw).expanduser().exists():
        raise InputError(f"{raw} is neither a folder of tables nor {' nor '.join(PLAYERS)}")
    return load(Path(raw).expanduser())


@dataclass(frozen=True)
class Venue:
    court: Court
    policy: Policy
    """How every table is used."""

    @classmethod
    def of(cls, entrants: Sequence[Entrant], options: Mapping[str, Any]) -> "Venue":
        folders = [one for one in entrants if isinstance(one, Trained)]
        game = options["game"] or (_game_of(folders[0]) if folders else None)
        engine = resolve(game, options["uncompiled"])
        for folder in folders:
            _check(folder, engine)
        threads = usable(options["threads"] or available_threads())
        policy = Policy.of(engine.game, options["fallback"], options["rule"], options["min_visits"])
        return cls(Court(engine, options["games"], options["seed"], threads), policy)

    def players(self, entrant: Entrant) -> Iterator[Player]:
        if isinstance(entrant, Trained):
            return entrant.players(self.policy)
        return iter([self.fixed(entrant)])

    def fixed(self, name: str) -> Player:
        return Player.fixed(self.court.engine.game, name)

    def opponent(self, against: Entrant | None) -> Player:
        if against is None:
            return self.fixed("greedy" if self.court.engine.game.baseline else "random")
        if count(against) > 1:
            raise InputError("--against takes one table, and that folder has several; use league")
        return next(self.players(against))


def count(entrant: Entrant) -> int:
    return len(entrant) if isinstance(entrant, Trained) else 1


def _game_of(folder: Trained) -> Any:
    manifest = folder.source.manifest
    name = manifest.subject[1]
    if folder.game is None and not (manifest.settings["game"] == BUILT_IN and name in GAMES):
        raise InputError(
            f"{folder.name} was trained on {name}, which is not built in; pass it again with --game"
        )
    return folder.game or name


def _check(folder: Trained, engine: Engine) -> None:
    manifest, name = folder.source.manifest, engine.game.name
    if manifest.subject[1] != name:
        raise InputError(f"{folder.name} was trained on {manifest.subject[1]}, not on {name}")
    if manifest.settings["game"] != engine.digest:
        raise InputError(f"the code of {name} has changed since {folder.name} was trained")
