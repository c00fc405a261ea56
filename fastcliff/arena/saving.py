"""Saves a run in its folder as it trains, so that it can go on after a kill or with more games."""

import io
import json
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fastcliff.arena.core.layout import FIRST
from fastcliff.arena.engine import Lineup
from fastcliff.arena.learner import Learner, Setting
from fastcliff.arena.table import GrowingTable, Names, Table
from fastcliff.errors import FastcliffError, InputError
from fastcliff.store import disk
from fastcliff.store.manifest import digest_of

SAVED = "saved"
_PROGRESS = "played", "turns", "keys", "pool", "results", "tests", "tests_due", "test_results"


class SavedTable(NamedTuple):
    played: int
    table: Table
    names: Names


def file_of(folder: Path, setting: Setting) -> Path:
    return folder / SAVED / f"{digest_of(list(setting))[:24]}.npz"


def save(learner: Learner, file: Path) -> None:
    """Replace `file` in one step, so that a kill leaves the old one or the new."""
    run, table, compiled = learner.run, learner.table, learner.engine.compiled
    facts = {
        "setting": learner.setting,
        "progress": {name: run[name].item() for name in _PROGRESS},
        "epsilon": learner.work.players[FIRST]["epsilon"].item(),
        "streams": None if compiled else [rng.bit_generator.state for rng in learner.streams],
        "names": [list(names.items()) for names in learner.names],
    }
    arrays = {
        "slots": table.slots,
        "cells": table.cells[: run["pool"]],
        "tally": learner.work.tally,
    }
    arrays |= {"marks": learner.marks, "facts": np.frombuffer(json.dumps(facts).encode(), np.uint8)}
    arrays |= {"streams": learner.streams} if compiled else {}
    if learner.frozen is not None:
        arrays |= {"frozen_slots": learner.frozen.slots, "frozen_cells": learner.frozen.cells}
    content, draft = io.BytesIO(), file.with_suffix(".tmp")
    np.savez(content, **arrays)
    try:
        file.parent.mkdir(exist_ok=True)
        disk.write(draft, content.getbuffer())
        disk.move(draft, file)
    except OSError as error:
        raise FastcliffError(
            f"cannot write to {file.parent}: {error.strerror}; what was saved before is kept, "
            "and the same command goes on from there"
        ) from error


def check_resumable(file: Path, compiled: bool) -> None:
    """A run goes on only as it began: compiled and plain generators are saved in two forms."""
    with _opened(file) as (_, facts):
        if (facts["streams"] is None) != compiled:
            way = "with" if compiled else "without"
            raise InputError(f"{file.parents[1]} was trained {way} --uncompiled; go on in that way")


def restore(learner: Learner, file: Path) -> None:
    """Put a new `learner` where the saved one was."""
    check_resumable(file, learner.engine.compiled)
    with _opened(file) as (arrays, facts):
        for name, value in facts["progress"].items():
            learner.run[name] = value
        learner.work.players[FIRST]["epsilon"] = facts["epsilon"]
        learner.work.tally[:], learner.names = arrays["tally"], _names(facts)
        learner.table.restore(arrays["slots"], arrays["cells"])
        for point in (point for point in arrays["marks"] if point["played"]):
            learner.marks[(point["played"] - 1) // learner.run["bin"]] = point
        if learner.engine.compiled:
            learner.streams[:] = arrays["streams"]
        for rng, state in zip(learner.streams, facts["streams"] or (), strict=False):
            rng.bit_generator.state = state
        if "frozen_slots" in arrays:
            players, slots = learner.work.players.copy(), arrays["frozen_slots"]
            players["bits"] = len(slots).bit_length() - 1
            learner.frozen = Lineup(players, slots, arrays["frozen_cells"])


def saved_files(folder: Path) -> list[Path]:
    return sorted((folder / SAVED).glob("*.npz"))


def setting_in(file: Path) -> Setting:
    with _opened(file) as (_, facts):
        return Setting(*facts["setting"])


def table_in(file: Path) -> SavedTable:
    with _opened(file) as (arrays, facts):
        table = GrowingTable(0)
        table.slots, table.cells = arrays["slots"], arrays["cells"]
        return SavedTable(facts["progress"]["played"], table.finished(), _names(facts))


def _names(facts: Any) -> Names:
    return Names(*map(dict, facts["names"]))


@contextmanager
def _opened(file: Path) -> Iterator[tuple[Any, Any]]:
    try:
        with file.open("rb") as stream, np.load(stream) as arrays:
            yield arrays, json.loads(arrays["facts"].tobytes())
    except InputError:
        raise
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(
            f"cannot read {file} ({error}); delete it to train that table afresh"
        ) from None
