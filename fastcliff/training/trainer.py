"""Trains one method, under one value of each named axis, on one stack of environments."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from fastcliff.envs.family import Family
from fastcliff.envs.game import Game
from fastcliff.errors import InputError
from fastcliff.execution.job import Cost
from fastcliff.interface.agent import Task
from fastcliff.interface.blueprint import Blueprint
from fastcliff.interface.known import Known
from fastcliff.interface.names import reached
from fastcliff.interface.rules import RuleAgent
from fastcliff.kernels import gpu
from fastcliff.kernels.design import Design
from fastcliff.kernels.launch import Launcher
from fastcliff.kernels.plain import PlainLauncher
from fastcliff.kernels.plan import UNLIMITED, WORDS, Plan, Runs
from fastcliff.kernels.processes import ProcessLauncher
from fastcliff.kernels.variant import Variant
from fastcliff.metrics.definition import Metric
from fastcliff.spec.grid import Rows
from fastcliff.spec.methods import Method
from fastcliff.spec.origins import describe_exception
from fastcliff.spec.schedules import Shape
from fastcliff.store.environments import Key, key_of
from fastcliff.training.experiment import Experiment
from fastcliff.training.measures import Measures
from fastcliff.training.stacks import Problems, Stack

IN_VECTORS = "in vectors"
STORED = {"_probabilities": "action_probabilities", "_values": "state_values"}
"""The columns of the tables in which an agent's own policy and values are written out."""


class Settings(NamedTuple):
    """The options of these names. Just one of the two budgets has a value."""

    episodes: int | None
    steps: int | None
    max_steps: int | None
    bin: int
    keep: tuple[str, ...]
    device: str
    uncompiled: bool


def kept_tables(blueprint: Blueprint) -> dict[str, Any]:
    """The tables besides `q` and `visits` that results store, by their names in the agent."""
    tables = blueprint.agent.tables
    hooks = {"_probabilities": True, "_values": blueprint.defines("state_value")}
    kept = (
        name for name, table in tables.items() if hooks.get(name, table.keep and name[0] != "_")
    )
    return {name: tables[name] for name in kept if name not in ("q", "visits")}


@dataclass(eq=False)
class Trainer:
    experiment: Experiment
    method: Method
    blueprint: Blueprint
    names: Mapping[str, str]
    stack: Stack
    chosen: Settings
    measures: Measures

    @cached_property
    def launcher(self) -> Launcher:
        """It refuses what cannot run."""
        design, game = Design(self.blueprint, self.names), self.stack.first.problem
        softly = self.names.get("exploration") not in (None, "epsilon-greedy")
        if (
            issubclass(self.blueprint.kind, RuleAgent)
            and softly
            and "epsilon" in self.blueprint.names.used
        ):
            raise InputError(
                f"the rule {self.method.name} takes epsilon, which only epsilon-greedy has"
            )
        if isinstance(game, Game) and not game.seed:
            for at in reached(game.functions.values()).unseeded:
                raise InputError(
                    f"{game.name} draws from a generator that no run's seed governs ({at}), so "
                    "results would not repeat; draw from rng"
                )
        self._check_objection()
        kind: type[Launcher] = gpu.GpuLauncher if self.chosen.device == "cuda" else Launcher
        if self.chosen.uncompiled or (isinstance(game, Game) and not game.compiled):
            if self.chosen.device == "cuda":
                raise InputError("plain Python cannot run on device cuda; use device cpu")
            kind = PlainLauncher if self.chosen.uncompiled else ProcessLauncher
        launcher = kind(
            design, self.stack.flat, self._plan, self._largest, self.policies, self.method.name
        )
        launcher.sizes  # noqa: B018 - A table may be too large.
        return launcher

    @property
    def _has_episodes(self) -> bool:
        """Whether episodes end or are cut off. A stack's environments all agree on that."""
        cut = self.stack.max_steps < (self.chosen.steps or UNLIMITED)
        return cut or not self.stack.first.continuing

    def _check_objection(self) -> None:
        if not self.blueprint.defines("objection"):
            return
        gammas: dict[Key, float] = {}
        for block in self.experiment.grid.blocks:
            if block.names["method"] == self.method.name:
                key = key_of(block.fixed)
                gammas[key] = max(gammas.get(key, 0.0), block.numeric["gamma"][-1])
        for each in (each for each in self.stack.environments if each.key in gammas):
            task = Task(each.example or each.problem, gammas[each.key], self._has_episodes)  # type: ignore[arg-type]
            try:
                reason = self.blueprint.kind.objection(task)
            except Exception as error:
                cause = describe_exception(error)
                raise InputError(f"{self.method.name}'s objection failed: {cause}") from error
            if reason:
                raise InputError(
                    f"{self.method.name} cannot run on {each.columns['env']}: {reason}"
                )

    def _check_schedules(self) -> None:
        design = self.launcher.design
        if not self._has_episodes:
            for name in "alpha", "epsilon":
                if getattr(design, f"{name}_schedule").shape in (Shape.LINEAR, Shape.EXP):
                    raise InputError(
                        f"the {name} schedule {self.names[f'{name}_schedule']} moves from episode "
                        f"to episode, and no episode of {self.stack.first.columns['env']} ever "
                        "ends; use the schedule visits, or cut episodes off with --max-steps"
                    )

    def check(self) -> None:
        """Refuse, before any work, users' code that does not compile, and an unfit GPU."""
        launcher = self.launcher
        self._check_schedules()
        if self.chosen.device == "cuda":
            if self.launcher.variant.lockstep:
                gpu.check_card()
            if self.way != IN_VECTORS:
                raise InputError(
                    f"device cuda runs only agents that run in vectors, and {self.method.name} "
                    f"runs {self.way}; use device cpu"
                )
        if not self.method.built_in or isinstance(self.stack.first.problem, Game):
            launcher.kernel()

    @cached_property
    def way(self) -> str:
        """How its runs take their steps, in words."""
        if isinstance(self.launcher, PlainLauncher):
            return "as plain Python"
        if not self.launcher.variant.lockstep:
            return "one run at a time, since its loops are most of a step"
        obstacles = Variant(self.launcher.design, self.stack.flat, 4).obstacles
        obstacles.pop("count", None)
        if not obstacles:
            return IN_VECTORS
        lines = dict.fromkeys(failure.place for failure in obstacles.values() if failure.place)
        cause = " and ".join(map(str, lines)) or "its branches, or rows of over 64 actions"
        return f"with {' and '.join(obstacles)} lane by lane, kept from vectors by {cause}"

    @cached_property
    def policies(self) -> dict[str, Any]:
        """The probabilities of those that a predictor is given."""
        if "policy" not in self.names:
            return {}
        return self.experiment.policies.given(self.names, self.stack.first)

    @property
    def _largest(self) -> dict[str, int]:
        grid, found = self.experiment.grid, {}
        tables = (table for part in self.blueprint.agent.all() for table in part.tables.values())
        sizes = {str(size) for table in tables for size in table.dimensions}
        for name in sizes & self.blueprint.parameters.keys():
            own = (b.numeric[name] for b in grid.blocks if b.names["method"] == self.method.name)
            values = [int(value) for listed in own for value in (listed[0], listed[-1])]
            if min(values) < 1:
                raise InputError(
                    f"{self.method.name}: {name} is the size of a table, so it must be 1 or more"
                )
            found[name] = max(values)
        return found

    @property
    def _stored(self) -> set[str]:
        kept = "tables" in self.chosen.keep
        return {"q", "visits", *kept_tables(self.blueprint)} if kept else set()

    def tables_for(self, metrics: tuple[Metric, ...], at_end: bool) -> frozenset[str]:
        """The tables that these metrics read."""
        policy = "_probabilities" if "_probabilities" in self.blueprint.agent.tables else "_greedy"
        tables = {"policy": policy, "values": "_values", "q": "q", "visits": "visits"}
        tables |= {} if at_end else {"tried": "visits"}
        found = {tables[need] for metric in metrics for need in metric.needs if need in tables}
        found |= {"_greedy"} if policy in found else set()  # It tells the drivers to describe both.
        return frozenset(found | {WORDS for metric in metrics if "numbers" in metric.inputs})

    @cached_property
    def _plan(self) -> Plan:
        chosen, measures, stack = self.chosen, self.measures, self.stack
        budget = chosen.steps or chosen.episodes or 0
        most = budget if "curves" in chosen.keep else 0
        if most and chosen.steps:
            most = max(1, most // stack.shortest_episode)
        return Plan(
            chosen.episodes or UNLIMITED,
            chosen.steps or UNLIMITED,
            stack.max_steps,
            chosen.bin,
            -(-most // chosen.bin),
            tuple(measures.marks(budget)),
            self.tables_for(measures.at_end, at_end=True) | self._stored,
            self.tables_for(measures.at_checkpoints, at_end=False),
        )

    def runs(self, rows: Rows, problems: Problems) -> Runs:
        """Neighbours mostly differ in their seed alone, and then share their settings."""
        grid = self.experiment.grid
        codes = {column: rows.codes[column] for column in self.launcher.design.numeric}
        changes = np.logical_or.reduce([code[1:] != code[:-1] for code in codes.values()])
        new = np.append(True, changes)
        firsts = Rows(
            rows.blocks[new], {name: code[new] for name, code in codes.items()}, rows.seeds[new]
        )
        settings = {column: grid.numbers(firsts, column) for column in codes}
        return Runs(
            rows.seeds, problems.of_run, np.cumsum(new) - 1, settings, self._given(problems)
        )

    @cached_property
    def _known(self) -> dict[str, Known]:
        tables = self.launcher.design.tables
        return {name: table for name, table in tables if isinstance(table, Known)}

    def _given(self, problems: Problems) -> dict[str, Any]:
        """What each run's `Known` tables start as."""
        met, found = problems.flat.problems, {}
        for name, table in self._known.items():
            shape = self.launcher.shape_of(table, {})
            try:
                each = [table.of(one, shape) for one in ([met] if isinstance(met, Game) else met)]
            except InputError as error:
                raise InputError(f"{self.method.name}'s table {name}: {error}") from error
            found[name] = np.stack(each)[problems.of_run]
        return found

    @property
    def cost(self) -> Cost:
        """Of one run."""
        launcher, plan, flat = self.launcher, self._plan, self.stack.flat
        points, cells = len(plan.checkpoints), flat.fields["cells"]
        listed = 8 * points * (2 + len(self.measures.at_checkpoints))
        kept = 16 * plan.bins + 8 * sum(launcher.sizes[name] for name in self._stored)
        measured = 3 * (launcher.output_bytes - kept) + 300 * points
        family = self.stack.first.problem
        drawn = 150 * len(family.example.reward) + 10_000 if isinstance(family, Family) else 0
        steps = plan.checkpoints[-1] * (
            1 if self.chosen.steps else min(plan.max_steps, 10 + flat.states // 2)
        )
        seconds = (
            3e-5 if isinstance(launcher, PlainLauncher) else 1e-8
        ) * steps + 2e-9 * cells * points
        known = 24 * sum(launcher.sizes[name] for name in self._known)
        memory = max(measured, 0) + known + drawn + listed + kept
        return Cost(memory, 60 + listed + kept // 2, launcher.scratch, seconds, launcher.lanes)
