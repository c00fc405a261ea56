"""Gives each of an agent's parameters, variables and tables its place in a run's memory."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple

from numba import types

from fastcliff.interface.blueprint import Blueprint, Component
from fastcliff.interface.declarations import Scratch, Table
from fastcliff.interface.exploration import EXPLORATIONS
from fastcliff.interface.names import Names, reachable
from fastcliff.interface.parameters import BUILT_IN, constant
from fastcliff.jit.frames import Slot
from fastcliff.jit.objects import Field, Fixed, Layout
from fastcliff.jit.tables import TableLayout
from fastcliff.kernels.records import SETTINGS
from fastcliff.spec.schedules import Schedule, Shape

FIRST_TABLES = "q", "visits", "_greedy", "_values"
"""The drivers know these by their numbers."""
_FIELDS = {
    **{name: Field(f"run.{name}", writable=True) for name in SETTINGS},
    **{name: Field(f"run.{name}") for name in ("rng", "side_rng")},
    **{f"_{name}": Field(f"run.{name}") for name in ("alpha", "first_alpha", "first_epsilon")},
    **{f"_{name}_power": Field(f"job.{name}_schedule.rate") for name in ("alpha", "epsilon")},
    **{"t": Field("run.length"), "_t": Field("run.length"), "n_states": Field("job.world.states")},
    "episodes": Field("run.tally.episodes"),
    "_steps_before": Field("run.tally.steps"),
}


@cache
def _names_in(exploration: type) -> Names:
    return reachable([exploration], ("draw", "pick", "begin_episode"))


class Word(NamedTuple):
    """One number that a run holds."""

    name: str | None
    """None unless it is the agent's own, and not a block's."""
    dtype: type
    first: Any
    """Its first value, or the name of the parameter that gives it."""


@dataclass(eq=False)
class Design:
    """An agent together with the values of its named axes: what all runs of one launch share."""

    blueprint: Blueprint
    names: Mapping[str, str | None]
    tables: list[tuple[str, Table]] = field(default_factory=list)
    """By number, each with its name; a block's has the block's before it."""
    words: list[Word] = field(default_factory=list)

    def __post_init__(self) -> None:
        blueprint, names = self.blueprint, self.names
        self.alpha_schedule = Schedule.parse(names.get("alpha_schedule") or "constant")
        self.epsilon_schedule = Schedule.parse(names.get("epsilon_schedule") or "constant")
        order = blueprint.chooses_first
        self.chooses_first = names.get("order") != "update-first" if order is None else order
        self.has_own_act = blueprint.defines("act")
        self.epsilon_by_visits = self.epsilon_schedule.shape is Shape.VISITS
        alpha_by_visits = self.alpha_schedule.shape is Shape.VISITS
        self.refreshes_alpha = alpha_by_visits and "alpha" in blueprint.names.used
        self.numeric = {k: x.kind for k, x in blueprint.parameters.items() if x.kind != "string"}
        constants = {
            name: constant(blueprint.kind, name, str(names.get(name) or axis.default))
            for name, axis in blueprint.parameters.items()
            if axis.kind == "string"
        }
        constants |= {
            "alpha_by_visits": alpha_by_visits,
            "_epsilon_varies": self.epsilon_by_visits or "epsilon" in blueprint.names.assigned,
            "_has_policy": blueprint.defines("action_probabilities"),
        }
        own = blueprint.agent
        self.agent = Component(
            own.kind, own.tables, own.variables, own.constants | constants, dict(own.blocks)
        )
        if blueprint.explores:
            self._add_exploration(EXPLORATIONS[names.get("exploration") or "epsilon-greedy"])

    def _add_exploration(self, kind: type) -> None:
        found = _names_in(kind)
        self.numeric |= dict.fromkeys(sorted(found.used & BUILT_IN.keys()), "float64")
        self.agent.blocks["exploration"] = Component.of(kind, found.assigned)

    @property
    def own_words(self) -> int:
        """The parameters and variables after a run's fields. Its tables' addresses follow them."""
        variables = sum(len(part.variables) for part in self.agent.all())
        return len(self.numeric.keys() - set(SETTINGS)) + variables

    def lay_out(self, actions: int, masked: bool, defers: bool) -> Layout:
        """Number the tables and words, and say where compiled code finds them."""
        self.words = [Word(name, float, name) for name in SETTINGS]
        self.tables = [(name, self.agent.tables[name]) for name in FIRST_TABLES]
        top = Layout(
            self.agent.kind, {"n_actions": Fixed(actions), "_masked": Fixed(masked), **_FIELDS}
        )
        for name, kind in self.numeric.items():
            if name not in SETTINGS:
                top.members[name] = self._add_word(name, float if kind == "float64" else int, name)
        self._fill(top, self.agent, top, "")
        if isinstance(exploration := top.members.get("exploration"), Layout):
            exploration.members["deferred"] = Fixed(defers)
        return top

    def _add_word(self, name: str | None, dtype: type, first: Any) -> Field:
        slot = Slot(
            len(self.words) - len(SETTINGS), types.float64 if dtype is float else types.int64
        )
        self.words.append(Word(name, dtype, first))
        return Field(slot, writable=True, boolean=dtype is bool)

    def _fill(self, layout: Layout, part: Component, top: Layout, prefix: str) -> None:
        members = layout.members
        members |= {name: Fixed(value) for name, value in part.constants.items()}
        for name, first in part.variables.items():
            dtype = (
                {"float64": float, "int64": int}[self.numeric[first]]
                if isinstance(first, str)
                else type(first)
            )
            members[name] = self._add_word(None if prefix else name, dtype, first)
        for name, table in part.tables.items():
            if prefix or name not in FIRST_TABLES:
                self.tables.append((prefix + name, table))
            number = [known for known, _ in self.tables].index(prefix + name)
            sizes = tuple(top.members[x].path if x in self.numeric else x for x in table.dimensions)  # type: ignore[union-attr]
            plain = not isinstance(table, Scratch) and table.holds != "bool"
            start = Slot(self.own_words + number, types.int64)
            members[name] = TableLayout(prefix + name, number, sizes, table.holds, plain, start)
        for name, block in part.blocks.items():
            members[name] = inner = Layout(block.kind, {"agent": top})
            self._fill(inner, block, top, f"{prefix}{name}.")
