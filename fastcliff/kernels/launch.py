"""Hands a kernel its memory, and runs it on the CPU's threads."""

import math
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastcliff.envs.game import Game
from fastcliff.errors import InputError
from fastcliff.interface.declarations import Scratch, Table
from fastcliff.interface.prediction import Given
from fastcliff.jit import struct
from fastcliff.jit.failures import COMPILE_ERRORS, failure_of
from fastcliff.jit.threads import Monitor, spread, usable
from fastcliff.jit.vector import WIDEST
from fastcliff.kernels.design import Design
from fastcliff.kernels.flatten import Flat
from fastcliff.kernels.lanes import FEWEST, LANES, kernel, slots
from fastcliff.kernels.plan import WORDS, Outputs, Plan, Runs
from fastcliff.kernels.records import RECENT, Job, TableRecord, Tally
from fastcliff.kernels.variant import Variant, vector_width

LANES_BEYOND_CACHE = 16
"""For tables too large for a core's own caches: enough to hide the waiting, and no more."""
LANE_MEMORY = 2**28
"""Bytes that one thread's lanes may take together. Larger tables get fewer lanes."""
MOST_ITEMS = 2**31
"""In one table of one run."""


@dataclass(eq=False)
class Launcher:
    """A kernel and all that it needs, bar the runs themselves."""

    design: Design
    flat: Flat
    plan: Plan
    largest: Mapping[str, int] = field(default_factory=dict)
    """The largest value of each parameter that sizes a table."""
    given: Mapping[str, NDArray[np.float64]] = field(default_factory=dict)
    """What `Given` tables start as in every run."""
    name: str = ""
    """The method's, for messages."""
    uses_threads = True

    @property
    def arguments(self) -> tuple[Any, ...]:
        return self.design, self.flat, self.plan, self.largest, self.given, self.name

    def on(self, flat: Flat) -> "Launcher":
        """The same on other environments with the same states and actions."""
        if flat is self.flat:
            return self
        other = replace(self, flat=flat)
        if flat.shape == self.flat.shape:
            other.variant = self.variant
        return other

    @cached_property
    def variant(self) -> Variant:
        return Variant(self.design, self.flat, vector_width())

    def shape_of(self, table: Table, parameters: Mapping[str, Any]) -> list[Any]:
        states, actions = self.flat.states, self.flat.shape.actions
        sizes = {"state": states, "action": actions, "cell": states * actions, "step": self.longest}
        sizes["outcome"] = self.flat.fields.get("most_outcomes", 1)
        return [
            sizes.get(x) or parameters[x] if isinstance(x, str) else x for x in table.dimensions
        ]

    @property
    def longest(self) -> int:
        return min(self.plan.max_steps, self.plan.steps)

    @cached_property
    def sizes(self) -> dict[str, int]:
        """Each table's items, by name and in the order of their numbers."""
        self.variant  # noqa: B018 - It numbers the tables.
        found = {name: math.prod(self.shape_of(t, self.largest)) for name, t in self.design.tables}
        for name, size in found.items():
            if size > MOST_ITEMS:
                raise InputError(
                    f"{self.name}'s table {name} would have {size:,} items, over the limit of "
                    f"{MOST_ITEMS:,}; take a smaller problem, or a lower --max-steps"
                )
        return found

    def stride(self, size: int) -> int:
        """An odd number of cache lines, so that the lanes do not compete for cache sets.

        Vectors may read a little past a table's end.
        """
        return 8 * ((size + WIDEST + 7) // 8 | 1)

    @cached_property
    def slot_words(self) -> dict[str, int]:
        """The words that each working array has per lane."""
        game = self.flat.problems
        tables = {name: self.stride(size) for name, size in self.sizes.items()}
        return tables | {
            ".recent": 2 * RECENT,
            ".simulators": game.size + 8 if isinstance(game, Game) else 0,
        }

    @property
    def slot_bytes(self) -> int:
        return 8 * sum(self.slot_words.values())

    @property
    def lanes(self) -> int:
        """The most runs that one thread works on at once."""
        variant = self.variant
        most = max(LANES_BEYOND_CACHE, 4 * variant.width) if variant.shape.large else LANES
        count = min(most, LANE_MEMORY // self.slot_bytes)
        return count if count >= FEWEST and variant.lockstep else 1

    @property
    def scratch(self) -> int:
        """Bytes that one thread works in."""
        return slots(self.lanes, self.variant.width) * self.slot_bytes

    @property
    def output_bytes(self) -> int:
        """Of one run."""
        return sum(math.prod(x.shape[1:]) * x.itemsize for x in self.outputs(0).arrays)

    def outputs(self, runs: int, allocate: Callable[..., Any] = np.empty) -> Outputs:
        plan, sizes = self.plan, self.sizes | {WORDS: len(self.design.words)}
        real = {name for name, table in self.design.tables if table.holds == "float"}
        kept = {
            name: allocate((runs, copies, size), np.float64 if name in real else np.int64)
            for name, size in sizes.items()
            if (copies := plan.copies(name))
        }
        tallies = np.zeros((runs, len(plan.checkpoints)), struct.dtype(Tally))
        curves = (allocate((runs, plan.bins), kind) for kind in (np.float64, np.int64))
        return Outputs(tallies, *curves, kept)  # type: ignore[call-arg]

    def settings(self, runs: Runs) -> NDArray[np.int64]:
        """What `Job.settings` holds."""
        design, count = self.design, len(next(iter(runs.settings.values())))
        firsts = [(word.first, word.dtype is float) for word in design.words]
        firsts += [(table.fill, table.holds == "float") for _, table in design.tables]
        words = np.empty((count, len(firsts)), np.int64)
        for column, (first, real) in enumerate(firsts):
            value = runs.settings.get(first, 0) if isinstance(first, str) else first
            (words.view(np.float64) if real else words)[:, column] = value
        return words

    def job(
        self,
        address: Callable[[Any], int],
        runs: Runs,
        out: Outputs,
        memory: Mapping[str, Any],
        **fields: Any,
    ) -> NDArray[Any]:
        """A `Job` record. `address` is given each array, and must keep it alive."""
        design, plan = self.design, self.plan
        tables = np.zeros(len(design.tables), struct.dtype(TableRecord))
        for number, (name, table) in enumerate(design.tables):
            size = self.sizes[name]
            cleared = (
                min(size + WIDEST, self.slot_words[name]) * table.cleared
                if isinstance(table, Scratch)
                else size
            )
            own = {
                "data": memory[name],
                "stride": self.slot_words[name],
                "size": size,
                "cleared": cleared,
            }
            own |= {"kept": out.kept[name], "copies": plan.copies(name)} if name in out.kept else {}
            if isinstance(table, Given):
                pattern = runs.given[name] if name in runs.given else self.given[name]
                own |= {"pattern": np.ascontiguousarray(pattern), "copied": size}
                own |= {"pattern_stride": size * (name in runs.given), "cleared": 0}
            _fill(tables[number : number + 1], own, address)
        shared = {
            **{
                name: getattr(plan, name)
                for name in ("episodes", "steps", "max_steps", "bin", "bins")
            },
            **{name: getattr(runs, name) for name in ("seeds", "problems", "setting_of")},
            **{name: getattr(out, name) for name in ("tallies", "returns", "lengths")},
            **{
                name.lstrip("."): memory[name] for name in ("q", "visits", ".recent", ".simulators")
            },
            **{"world": self.flat.fields, "longest": self.longest, "runs": len(runs.seeds)},
            **{
                "checkpoints": np.array(plan.checkpoints),
                "checkpoint_count": len(plan.checkpoints),
            },
            **{"tables": tables, "table_count": len(tables)},
            **{"agent_stream": plan.streams[0], "env_stream": plan.streams[1]},
            "settings": self.settings(runs),
            **{"kept_words": out.kept.get(WORDS, 0), "word_copies": plan.copies(WORDS)},
            "epsilon_schedule": design.epsilon_schedule._asdict(),
            "alpha_schedule": design.alpha_schedule._asdict(),
        }
        record = np.zeros(1, struct.dtype(Job))
        _fill(record, shared | fields, address)
        return record

    def kernel(self) -> Any:
        """Compiled, or read from the disk."""
        try:
            return self.compile()
        except COMPILE_ERRORS as error:
            self.variant.check()
            raise InputError(f"{self.name} does not compile: {failure_of(error)}") from None

    def compile(self) -> Any:
        return kernel(self.variant)

    def __call__(
        self, runs: Runs, out: Outputs, threads: int, monitor: Monitor, most: int = LANES
    ) -> None:
        """Train `runs`, into `out`. If the agent raises an error, some are left `unfinished`."""
        train, alive = self.kernel(), []

        def address(array: NDArray[Any]) -> int:
            alive.append(array)
            return array.ctypes.data

        threads = usable(min(threads, len(runs.seeds)))
        count = min(self.lanes, most, -(-len(runs.seeds) // threads))
        used = threads * slots(count, self.variant.width)
        memory = {name: _aligned(used * words) for name, words in self.slot_words.items()}
        fields = {"threads": threads, "lanes": count, "next_run": np.array([threads * count])}
        job = self.job(address, runs, out, memory, monitor=monitor.cells, **fields)
        with suppress(Exception):  # On several threads it would be lost anyway.
            spread(train, threads, address(job))


def _fill(record: Any, fields: Mapping[str, Any], address: Callable[[Any], int]) -> None:
    for name, value in fields.items():
        if isinstance(value, Mapping):
            _fill(record[name], value, address)
        else:
            record[name] = address(value) if getattr(value, "ndim", 0) else value


def _aligned(count: int) -> NDArray[np.int64]:
    """Zeros that begin on a cache line, so that no row of four straddles two."""
    block = np.zeros(count + 8, np.int64)
    return block[-block.ctypes.data % 64 // 8 :]
