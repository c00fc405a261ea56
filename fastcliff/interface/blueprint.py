"""Works out from an agent's class what a run of it holds, and which axes it uses."""

import inspect
from collections.abc import Iterator
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cached_property
from typing import Any

import numpy as np

from fastcliff.errors import InputError
from fastcliff.interface import parameters
from fastcliff.interface.agent import Agent
from fastcliff.interface.declarations import Block, Scratch, Table
from fastcliff.interface.known import Known
from fastcliff.interface.names import Names, reachable
from fastcliff.interface.prediction import Predictor
from fastcliff.interface.rules import agent_of
from fastcliff.spec.digests import compiled_digest
from fastcliff.spec.options import Axis
from fastcliff.spec.origins import place

ARGUMENTS = {"act": 1, "learn": 1, "begin_run": 0, "begin_episode": 0, "end_episode": 0}
"""The methods that drivers call, with their number of arguments."""
MEASURED = {"state_value": 1, "action_probabilities": 1}
_PROVIDED = "rng", "side_rng", "exploration", "n_states", "n_actions", "chooses_first", "lockstep"


@dataclass
class Component:
    """The agent itself, or one of its blocks."""

    kind: type
    tables: dict[str, Table] = field(default_factory=dict)
    variables: dict[str, float | int | bool | str] = field(default_factory=dict)
    """Each one's first value, or the name of the parameter that gives it."""
    constants: dict[str, Any] = field(default_factory=dict)
    blocks: dict[str, "Component"] = field(default_factory=dict)

    @classmethod
    def of(cls, owner: type | Block, assigned: frozenset[str], skip: Any = ()) -> "Component":
        found = cls(owner if isinstance(owner, type) else type(owner))
        for name, value in _attributes(owner).items():
            if name in skip or (callable(value) or isinstance(value, property | classmethod)):
                continue
            value = value.item() if isinstance(value, np.generic) else value
            if isinstance(value, Table) and value.dimensions:
                found.tables[name] = value
            elif isinstance(value, Table):
                kind = {"float": float, "int": int, "bool": bool}[value.holds]
                found.variables[name] = (
                    value.fill if isinstance(value.fill, str) else kind(value.fill)
                )
            elif isinstance(value, Block):
                found.blocks[name] = cls.of(value, assigned)
            elif isinstance(value, float | int) and name in assigned:
                found.variables[name] = value
            else:
                found.constants[name] = value
        return found

    def all(self) -> Iterator["Component"]:
        """Its blocks and theirs, and last itself."""
        for block in self.blocks.values():
            yield from block.all()
        yield self


def _attributes(owner: type | Block) -> dict[str, Any]:
    kind = owner if isinstance(owner, type) else type(owner)
    found: dict[str, Any] = {}
    for source in (*reversed(kind.__mro__), *([] if owner is kind else [owner])):
        found |= {name: value for name, value in vars(source).items() if name[:2] != "__"}
    return found


class Blueprint:
    """An agent's class, analysed and checked. Nothing is compiled."""

    def __init__(self, source: Any) -> None:
        """`source` is a subclass of `Agent`, or a rule."""
        is_class = isinstance(source, type) and issubclass(source, Agent)
        self.source, self.kind = source, (kind := source if is_class else agent_of(source))
        try:
            self.declared = parameters.declared(kind)
            self._check()
        except InputError as error:
            raise InputError(f"{kind.__name__}: {error}{self._place}") from None

    @cached_property
    def _classes(self) -> list[type]:
        return [part.kind for part in Component.of(self.kind, frozenset()).all()]

    @cached_property
    def names(self) -> Names:
        return reachable(self._classes, [*ARGUMENTS, *MEASURED])

    @cached_property
    def names_in_learn(self) -> Names:
        return reachable(self._classes, ["learn"])

    @cached_property
    def agent(self) -> Component:
        found = Component.of(self.kind, self.names.assigned, skip=self.parameters)
        if self.defines("action_probabilities"):
            found.tables["_probabilities"] = Scratch("state", "action", cleared=True)
        return found

    def defines(self, method: str) -> bool:
        return getattr(self.kind, method) is not getattr(Agent, method)

    @cached_property
    def parameters(self) -> dict[str, Axis]:
        """Its own, and the built-in ones that it uses. A plain value for one is its default."""
        tables = [
            t for part in Component.of(self.kind, frozenset()).all() for t in part.tables.values()
        ]
        named = {
            *self.names.used,
            *(x for table in tables for x in (*table.dimensions, table.fill)),
        }
        named |= {"gamma", "initial_value"} | ({"alpha"} if "step_size" in named else set())
        own = {
            name: getattr(self.kind, name, None) for name in parameters.BUILT_IN if name in named
        }
        numbers = {k: v for k, v in own.items() if v is None or isinstance(v, int | float)}
        return {k: parameters.built_in(k, v) for k, v in numbers.items()} | self.declared

    @property
    def explores(self) -> bool:
        return "exploration" in self.names.used

    @property
    def chooses_first(self) -> bool | None:
        either = self.kind.chooses_first is None
        return True if either and "next_action" in self.names.used else self.kind.chooses_first

    def lockstep(self, large: bool) -> bool:
        """Whether its runs should take their steps together, on a large problem or a small one."""
        return all(
            part.constants["lockstep"] and not (large and part.constants.get("_alone_if_large"))
            for part in self.agent.all()
        )

    @property
    def columns(self) -> tuple[str, ...]:
        """The built-in named axes that it uses."""
        return (
            *(f"{name}_schedule" for name in ("alpha", "epsilon") if name in self.parameters),
            *["exploration"] * self.explores,
            *["order"] * (self.chooses_first is None),
        )

    @property
    def policies(self) -> tuple[Axis, ...]:
        """The axes that give a predictor its policies."""
        if not issubclass(self.kind, Predictor):
            return ()
        names = "policy", *["behaviour"] * ("ratio" in self.names.used)
        return tuple(
            Axis(x, "", str, getattr(self.kind, x), column=x, kind="string") for x in names
        )

    @cached_property
    def digest(self) -> str:
        return compiled_digest(self.source)

    @property
    def _place(self) -> str:
        try:
            return f" ({place(inspect.getfile(self.kind), inspect.getsourcelines(self.kind)[1])})"
        except (OSError, TypeError):
            code = next(
                (x.__code__ for x in vars(self.kind).values() if inspect.isfunction(x)), None
            )
            return f" ({place(code.co_filename, code.co_firstlineno)})" if code else ""

    def _check(self) -> None:
        kind = self.kind
        if (
            not self.defines("learn")
            and not self.defines("act")
            and not self.defines("end_episode")
        ):
            raise InputError("it defines neither learn(self, step) nor act(self, state)")
        if kind.__init__ is not Agent.__init__:
            raise InputError(
                "declare its attributes in the class, or set them in begin_run; not __init__"
            )
        for name, count in (ARGUMENTS | MEASURED).items():
            try:
                inspect.signature(getattr(kind, name)).bind(*[None] * (count + 1))
            except TypeError:
                wanted = inspect.signature(getattr(Agent, name)).parameters
                raise InputError(f"write its method as {name}({', '.join(wanted)})") from None
        try:
            inspect.signature(kind.objection).bind(None)
        except TypeError:
            raise InputError("write objection(task) as a @staticmethod, with no self") from None
        for name in self.declared:
            if name in _PROVIDED or name in vars(Agent):
                raise InputError(f"the parameter {name} has the name of an attribute; rename it")
        for name in "q", "visits":
            table, usual = getattr(kind, name), getattr(Agent, name)
            if not isinstance(table, Table) or (table.dimensions, table.holds) != (
                usual.dimensions,
                usual.holds,
            ):
                raise InputError(f"every agent has the table {name}; give yours another name")
        if self.chooses_first is False and "next_action" in self.names.used:
            raise InputError("step.next_action needs chooses_first = True in the class")
        if self.names.unseeded:
            raise InputError(
                f"it draws from a generator that no run's seed governs ({self.names.unseeded[0]}), "
                "so results would not repeat; an agent draws from self.rng"
            )
        self._check_spelling()
        if {"rng", "side_rng"} & reachable(self._classes, MEASURED).used:
            raise InputError(
                f"{' and '.join(MEASURED)} must draw nothing, or measuring would change the run"
            )
        for part in self.agent.all():
            for name, table in part.tables.items():
                self._check_table(name, table)

    def _check_spelling(self) -> None:
        """A method that nothing calls, and that is nearly named as a hook, was meant as one."""
        absent = [hook for hook in ARGUMENTS | MEASURED if not self.defines(hook)]
        for name, value in vars(self.kind).items():
            idle = inspect.isfunction(value) and name not in self.names.used
            close = get_close_matches(name, absent, n=1, cutoff=0.8)
            if idle and close and not hasattr(Agent, name):
                raise InputError(f"nothing calls its method {name}; did you mean {close[0]}?")

    def _check_table(self, name: str, table: Table) -> None:
        whole = {key for key, axis in self.parameters.items() if axis.kind == "int64"}
        known = {
            "state",
            "action",
            *whole,
            *["outcome"] * isinstance(table, Known),
            *(("cell", "step") if isinstance(table, Scratch) else ()),
        }
        for size in table.dimensions:
            if isinstance(size, str) and size not in known:
                raise InputError(
                    f'the dimension {size!r} of {name} is not "state", "action" or the name of '
                    "a parameter that is declared as int"
                )
            if size in whole and size in self.names.assigned:
                raise InputError(f"{size} is the size of {name}, so it cannot be changed")
        numeric = {key for key, axis in self.parameters.items() if axis.kind != "string"}
        if isinstance(table.fill, str) and table.fill not in numeric:
            raise InputError(f"the fill {table.fill!r} of {name} is not a numeric parameter")
