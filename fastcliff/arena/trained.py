"""The results of `arena train`, from a folder or from memory."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from fastcliff.arena import saving
from fastcliff.arena.catalog import GAMES
from fastcliff.arena.columns import NAMED
from fastcliff.arena.engine import BUILT_IN, Engine
from fastcliff.arena.keywords import PlayerOptions
from fastcliff.arena.learner import Setting
from fastcliff.arena.options import PLAYER
from fastcliff.arena.players import Player, Trust, policies_in_files
from fastcliff.arena.resolve import find, mismatch, with_policies
from fastcliff.arena.shipping import StandalonePlayer
from fastcliff.arena.table import Names, Table
from fastcliff.envs.game import Game
from fastcliff.errors import InputError
from fastcliff.spec.options import defaults, parse
from fastcliff.spec.raw import PathLike
from fastcliff.spec.signatures import shows
from fastcliff.store.arrays import numpy
from fastcliff.store.frames import to_pandas
from fastcliff.store.source import Source, open_folder

if TYPE_CHECKING:
    import pandas as pd

_READ_TOGETHER = 8  # Tables.


class TrainedTables:
    """Trained tables. `gate`, `league` and `audit` take one wherever they take a folder."""

    def __init__(self, source: Source, engine: Engine | None = None) -> None:
        if source.manifest.kind != "arena":
            raise InputError(f"{source.path} holds a sweep, and not the tables of arena train")
        self.source = source
        self._engine = engine
        """Known only in the process that trained it: a folder never names code to run."""

    @property
    def name(self) -> str:
        return "table" if self.source.path is None else str(self.source.path)

    def __len__(self) -> int:
        return self.source.manifest.grid.size - self.source.missing

    def __repr__(self) -> str:
        return f"<TrainedTables: {len(self):,} tables of {self.source.manifest.subject[1]}>"

    @cached_property
    def runs(self) -> "pd.DataFrame":
        """A row per table."""
        return to_pandas(self.source.read("runs"))

    def curves(self) -> "pd.DataFrame":
        """A row per table and point of its learning curve."""
        return self._tidy("curves")

    def tables(self) -> "pd.DataFrame":
        """A row per cell."""
        return self._tidy("tables")

    def _tidy(self, table: str) -> "pd.DataFrame":
        rows = self.source.read(table)
        lists = [
            f.name
            for f in rows.schema
            if pa.types.is_large_list(f.type) or pa.types.is_list(f.type)
        ]
        frame = to_pandas(rows)
        # An empty table would explode to a row of NaN, and round every other's keys to floats.
        frame = frame[frame[lists[0]].map(len) > 0]
        return frame.explode(lists, ignore_index=True).infer_objects()

    @cached_property
    def varied(self) -> list[str]:
        """The axes that tell its tables apart, the seed always among them."""
        grid = self.source.manifest.grid
        several = [name for name, values in grid.values.items() if len(values) > 1]
        return [*(name for name in several if grid.uses(name)), "seed"]

    def engine(self, game: Game | str | None = None, uncompiled: bool = False) -> Engine:
        """The game that the tables were trained on. A user's must be given, unless it is known."""
        manifest, known = self.source.manifest, self._engine
        if game is None and known is not None:
            return replace(known, compiled=known.game.compiled and not uncompiled)
        name = manifest.subject[1]
        if game is None and not (manifest.settings["game"] == BUILT_IN and name in GAMES):
            raise InputError(
                f"{self.name} was trained on {name}, which is not built in; "
                "pass it again with --game"
            )
        engine = find(game or name, uncompiled)
        self.check(engine)
        return engine

    def check(self, engine: Engine) -> None:
        if why := mismatch(self.source.manifest, engine):
            raise InputError(f"{self.name} {why}")

    @cached_property
    def _unfinished(self) -> dict[Setting, Path]:
        """The files of the tables that are still in training."""
        source = self.source
        if source.path is None or not source.missing:
            return {}
        saved = {saving.setting_in(file): file for file in saving.saved_files(source.path)}
        for indices, _ in source.pieces("runs", ["seed"]):
            for setting in self._settings(indices):
                saved.pop(setting, None)
        return saved

    @property
    def playable(self) -> int:
        """The number of tables, with those that are saved but unfinished."""
        return len(self) + len(self._unfinished)

    def _settings(self, indices: NDArray[np.int64]) -> list[Setting]:
        grid = self.source.manifest.grid
        return Setting.of(grid, grid.take(indices))

    def players(self, trust: Trust, with_names: bool = False) -> Iterator[Player]:
        """Each table as a player, in the order of `runs`, read as it is needed."""
        warn = logging.getLogger("fastcliff").warning
        if absent := self.source.manifest.grid.size - self.playable:
            warn(f"{self.name} is unfinished: {absent:,} of its tables are not there yet.")
        pieces = [indices for indices, _ in self.source.pieces("runs", ["seed"])]
        order = np.sort(np.concatenate([np.zeros(0, np.int64), *pieces]))
        for first in range(0, len(order), _READ_TOGETHER):
            indices = order[first : first + _READ_TOGETHER]
            rows = self.source.take("tables", indices, None if with_names else Table._fields)
            for row, setting in enumerate(self._settings(indices)):
                table = Table(*(np.array(numpy(rows[name][row].values)) for name in Table._fields))
                names = Names({}, {})
                for column in NAMED.keys() & rows.column_names:
                    ids, texts = getattr(table, NAMED[column]).tolist(), rows[column][row].as_py()
                    getattr(names, NAMED[column]).update(zip(ids, texts, strict=True))
                yield self._player(trust, setting, table, names)
        for setting, file in self._unfinished.items():
            played, table, names = saving.table_in(file)
            player = self._player(trust, setting, table, names)
            warn(f"{player.name} is unfinished: this is its table after {played:,} games.")
            yield player

    def _player(self, trust: Trust, setting: Setting, table: Table, names: Names) -> Player:
        shown = {name: getattr(setting, name) for name in self.varied}
        label = ",".join(f"{name}={value}" for name, value in shown.items() if value is not None)
        name = self.name if self.source.manifest.grid.size == 1 else f"{self.name} {label}"
        return Player(name, trust, setting.view, table, shown, names)

    @shows(PLAYER, PlayerOptions)
    def player(
        self, game: Game | str | None = None, **options: Unpack[PlayerOptions]
    ) -> StandalonePlayer:
        """One table as a player with `act(state, player)`. It plays exactly as the gate's does."""
        chosen = defaults(PLAYER) | parse(PLAYER, options)
        number, total = chosen["table"], self.playable
        if total == 0:
            raise InputError(f"{self.name} holds no finished table yet")
        if (number is None and total > 1) or (number or 0) >= total:
            raise InputError(
                f"{self.name} holds {total:,} table(s); "
                f"choose one with --table, from 0 to {total - 1}"
            )
        engine = with_policies(self.engine(game, True), policies_in_files([chosen["fallback"]]))
        trust = Trust.of(engine.game, chosen["fallback"], chosen["rule"], chosen["min_visits"])
        return StandalonePlayer(engine, next(islice(self.players(trust, True), number, None)))


def load(path: PathLike) -> TrainedTables:
    """Open a folder that `arena train` wrote."""
    return TrainedTables(open_folder(Path(path)))
