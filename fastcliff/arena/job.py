"""Training as a job, so that it resumes, shards and stores as a sweep does."""

import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from fastcliff.arena import saving, workers
from fastcliff.arena.columns import SINCE_FORMAT_2, Columns, Learned, columns_of
from fastcliff.arena.engine import Engine
from fastcliff.arena.learner import Learner, Setting, bin_size
from fastcliff.arena.options import Opponent
from fastcliff.arena.rounds import in_rounds
from fastcliff.arena.sizing import cost_of
from fastcliff.errors import FastcliffError
from fastcliff.execution.job import Cost, PartlyDone
from fastcliff.jit.threads import Monitor
from fastcliff.spec.grid import Grid, Rows
from fastcliff.store.manifest import Manifest

_SAVE_SECONDS, _SAVE_BYTES_PER_SECOND, _SAVE_SHARE = 0.005, 2e8, 0.02


@dataclass(frozen=True)
class Training:
    engine: Engine
    grid: Grid
    budget: int
    """Games for each table."""
    table_memory: int
    update: str = "game"
    save_every: float = 30.0
    measures_size: bool = False
    """Whether to train a little for `cost`."""
    folder: Path | None = None
    """Where runs are saved as they train."""
    scheduler: Any = field(default=None, compare=False)
    """The cluster that plays the rounds."""
    format_1: Manifest | None = None
    """The manifest of a folder in format 1. Tables added to it keep its settings and columns."""

    kind = "arena"
    keep = ("runs", "curves", "tables")

    @property
    def subject(self) -> tuple[str, str]:
        return "game", self.engine.game.name

    @property
    def settings(self) -> Mapping[str, Any]:
        if self.format_1:
            return self.format_1.settings
        games = {"games": self.budget, "bin": bin_size(self.budget)}
        return {"game": self.engine.digest, **games, "update": self.update}

    @property
    def code(self) -> Mapping[str, str]:
        """Digests of the functions that these tables depend on, besides the rules."""
        if self.format_1:
            return self.format_1.code
        values = self.grid.values
        rivals = [Opponent.parse(opponent).name for opponent in values["opponent"]]
        used = {"seed", "correct", *(f"policy {name}" for name in (*rivals, *values["fallback"]))}
        used |= {f"key {name}" for name in values["state_key"]} | set(values["explored"])
        used |= {f"action key {name}" for name in values["action_key"]}
        used |= {"baseline"} if "greedy" in rivals or "baseline" in values["fallback"] else set()
        return {name: digest for name, digest in self.engine.digests.items() if name in used}

    @cached_property
    def cost(self) -> Cost:
        return cost_of(self.engine, self.grid, self.budget, self.table_memory, self.measures_size)

    def attachments(self) -> Mapping[str, bytes]:
        return {}

    def compute(self, rows: Rows, threads: int, monitor: Monitor) -> Columns:
        settings, work = Setting.of(self.grid, rows), partial(self._attempt, monitor)
        if self.update == "round":
            games = self.budget * len(settings)
            with workers.for_game(self.engine, games, threads, self.scheduler) as players:
                outcomes = [work(players, setting) for setting in settings]
        else:
            with workers.on_threads(min(threads, len(settings)) * self.engine.compiled) as pool:
                outcomes = list(pool.map(partial(work, None), settings, ahead=len(settings)))
        if monitor.stopped:
            return {}
        done = {row: run for row, run in enumerate(outcomes) if isinstance(run, Learned)}
        error = next((run for run in outcomes if isinstance(run, FastcliffError)), None)
        if error is None:
            return self._columns(list(done.values()))
        if not done:
            raise error
        raise PartlyDone(error, list(done), self._columns(list(done.values())))

    def _columns(self, runs: list[Learned]) -> Columns:
        tables, dropped = columns_of(runs, not self.engine.game.compiled), SINCE_FORMAT_2
        if self.format_1:
            return {t: {k: v for k, v in c.items() if k not in dropped} for t, c in tables.items()}
        return tables

    def _attempt(
        self, monitor: Monitor, players: Any, setting: Setting
    ) -> Learned | Exception | None:
        if monitor.stopped:
            return None
        try:
            learner = Learner(self.engine, setting, self.budget, self.table_memory)
            pauses = in_rounds(learner, *players) if players else learner.game_by_game()
            self._train(learner, pauses, monitor)
        except FastcliffError as error:
            return error
        return (
            None
            if monitor.stopped
            else Learned(learner.table.finished(), learner.marks, learner.names)
        )

    def _train(self, learner: Learner, pauses: Iterator[None], monitor: Monitor) -> None:
        """Go on from the saved run, if any, and save it now and then."""
        reachable = self.folder is not None and self.folder.is_dir()  # A Dask worker may lack it.
        file = saving.file_of(self.folder, learner.setting) if self.folder and reachable else None
        if file and file.exists():
            saving.restore(learner, file)
        turns, played, saved = learner.run["turns"], learner.played, learner.played
        monitor.add(0, played)
        start = last_save = time.monotonic()
        for _ in pauses:
            monitor.add(learner.run["turns"] - turns, learner.played - played)
            turns, played = learner.run["turns"], learner.played
            if monitor.stopped:
                break
            if file and time.monotonic() - last_save >= self.save_every:
                saving.save(learner, file)
                saved, last_save = played, time.monotonic()
        if file and saved < played and (saved or _worth_saving(learner, time.monotonic() - start)):
            saving.save(learner, file)


def _worth_saving(learner: Learner, seconds: float) -> bool:
    """A quick run is trained again instead, if that gives the same table."""
    if not learner.engine.game.compiled or learner.setting.epsilon_schedule.startswith("linear"):
        return True
    size = learner.table.slots.nbytes + learner.table.cells.nbytes
    return _SAVE_SECONDS + size / _SAVE_BYTES_PER_SECOND < _SAVE_SHARE * seconds
