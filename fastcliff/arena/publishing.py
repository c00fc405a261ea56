"""A table for people to read, and for other programs to play."""

import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from fastcliff.arena import reader
from fastcliff.arena.competition import Findings, exploitable
from fastcliff.arena.core.decide import ONE_SIDED_Z
from fastcliff.arena.keywords import PlayerOptions, ShowOptions
from fastcliff.arena.options import PLAYER, SHOW
from fastcliff.arena.players import Player
from fastcliff.arena.table import Table
from fastcliff.arena.trained import TrainedTables, load
from fastcliff.envs.game import STANDARD_ACTION_KEYS, Game
from fastcliff.errors import InputError
from fastcliff.spec.options import defaults, parse
from fastcliff.spec.origins import describe_exception
from fastcliff.spec.raw import PathLike
from fastcliff.spec.signatures import shows

READER = "table_reader.py"


def _opened(tables: PathLike | TrainedTables) -> TrainedTables:
    return tables if isinstance(tables, TrainedTables) else load(tables)


def _squared_errors(table: Table) -> Any:
    return table.squares / np.maximum(1, table.visits - 1) / table.visits


@shows(SHOW, ShowOptions)
def show(
    tables: PathLike | TrainedTables, game: Game | str | None = None, **options: Unpack[ShowOptions]
) -> Findings:
    """The cells of a table's most visited keys, best action first, in the game's own words."""
    chosen = defaults(SHOW) | parse(SHOW, options)
    top = chosen.pop("top")
    chosen["game"] = game
    standalone = _opened(tables).player(**chosen)
    player, table = standalone.player, standalone.player.table
    name_key, name_action = _describers(standalone.game, player)
    starts, errors, rows = table.starts, np.sqrt(_squared_errors(table)), []
    stops = np.append(starts[1:], len(table.keys))
    for place in np.argsort(-np.add.reduceat(table.visits, starts), kind="stable")[:top]:
        cells = range(starts[place], stops[place])
        for cell in sorted(cells, key=lambda cell: -table.means[cell]):
            visits = int(table.visits[cell])
            row = {"key": name_key(int(table.keys[cell]))}
            row |= {"action": name_action(int(table.actions[cell])), "visits": visits}
            row |= {"mean": float(table.means[cell])}
            row |= {"standard_error": float(errors[cell]) if visits > 1 else None}
            rows.append(row | {"trusted": visits >= player.trust.min_visits})
    shown = f"The {min(top, len(starts)):,} most visited of {len(starts):,} keys"
    return Findings(rows, [shown + ("; --top shows more." if top < len(starts) else ".")])


def _describers(game: Game, player: Player) -> tuple[Callable[[int], Any], Callable[[int], Any]]:
    """A value that is not a whole number has its own text. The game may describe the others."""
    assert player.view is not None
    of_key, action_key = game.describe_key, player.view.action_key
    of_key = of_key.get(player.view.state_key) if isinstance(of_key, Mapping) else of_key
    of_action = {"identity": game.describe_action, "position": "legal action {}".format}

    def describer(names: dict[int, str], describe: Any) -> Callable[[int], str]:
        def text(number: int) -> str:
            name = names.get(number, str(number))
            try:
                return str(describe(number)) if describe and name == str(number) else name
            except Exception as error:
                raise InputError(f"{game.name} raised {describe_exception(error)}") from error

        return text

    return describer(player.names.keys, of_key), describer(
        player.names.actions, of_action.get(action_key)
    )


@shows(PLAYER, PlayerOptions)
def export(
    tables: PathLike | TrainedTables,
    out: PathLike | None = None,
    game: Game | str | None = None,
    **options: Unpack[PlayerOptions],
) -> Findings:
    """Write a table to the JSON file `out`, and beside it `table_reader.py`, which plays it.

    By default `out` is `table.json` in the tables' folder. The one row names both files.
    """
    trained = _opened(tables)
    standalone = trained.player(game, **options)
    file = Path(out).expanduser() if out else (trained.source.path or Path()) / "table.json"
    file = file / "table.json" if file.is_dir() else file
    if file.suffix.lower() != ".json" or file.name == "manifest.json":
        raise InputError(f"name a .json file of its own for the table, and not {file}")
    content = _as_json(standalone.game, standalone.player)
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(content, separators=(",", ":")), encoding="utf-8")
        file.with_name(READER).write_bytes(Path(reader.__file__).read_bytes())
    except OSError as error:
        raise InputError(f"cannot write {file}: {error.strerror}") from None
    row = {"table": str(file), "reader": str(file.with_name(READER)), "keys": len(content["cells"])}
    note = f"Wrote {row['keys']:,} keys to {file}. {row['reader']} plays it: {content['usage']}"
    return Findings([row], [note, *exploitable(standalone.game)])


def _as_json(game: Game, player: Player) -> dict[str, Any]:
    """Only the cells that the player trusts."""
    view, trust, table = player.view, player.trust, player.table
    assert view is not None
    cells: dict[int, dict[int, list[float]]] = {}
    columns = table.keys, table.actions, table.means, _squared_errors(table)
    kept = (column[table.visits >= trust.min_visits].tolist() for column in columns)
    for key, action, mean, error in zip(*kept, strict=True):
        cells.setdefault(key, {})[action] = [mean, error]
    own = view.action_key not in STANDARD_ACTION_KEYS
    more = ", near=near" * (view.explored == "near") + ", action_key=action_key" * own
    return {
        "format": "fastcliff table",
        "game": game.name,
        "usage": f"choose(table, key, legal, {trust.fallback}_action{more})",
        **vars(view),
        "own_action_key": own,
        "fallback": trust.fallback,
        "rule": trust.criterion,
        "z": ONE_SIDED_Z,
        "cells": cells,
    }
