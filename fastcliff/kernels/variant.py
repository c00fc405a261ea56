"""All that one kernel is compiled for: an agent's design, an environment's shape and a width."""

import os
from functools import cached_property
from typing import Any

from numba import types

from fastcliff.envs.game import Game
from fastcliff.errors import InputError
from fastcliff.jit.cache import announce, native_width, sources
from fastcliff.jit.failures import Failure
from fastcliff.jit.objects import Layout, caller, index_at
from fastcliff.jit.struct import Constants, View
from fastcliff.jit.usercode import attempt, users_part
from fastcliff.jit.vector import Index, element_of, widened
from fastcliff.kernels import steps
from fastcliff.kernels.design import Design
from fastcliff.kernels.environment import Simulator
from fastcliff.kernels.flatten import Flat, Shape
from fastcliff.kernels.lanes import BLOCK
from fastcliff.kernels.records import JOB, Run
from fastcliff.spec.digests import compiled_digest
from fastcliff.spec.origins import place
from fastcliff.spec.schedules import Shape as Schedule
from fastcliff.spec.values import one_of


def vector_width() -> int:
    """Lanes in a vector: as `FASTCLIFF_WIDTH` says, or as suits the CPU that Numba compiles for."""
    if forced := os.environ.get("FASTCLIFF_WIDTH"):
        return int(one_of("FASTCLIFF_WIDTH", ("1", "2", "4", "8"))(forced))
    return native_width()


class Variant(Constants):
    """Kernels read its attributes as constants. Those that need the compiler come on demand.

    The design's flags are copied here, where kernels find them and `key` takes them in.
    """

    def __init__(
        self, design: Design, flat: Flat, width: int, gpu: bool = False, thrifty: bool = False
    ) -> None:
        blueprint, game = design.blueprint, flat.problems
        used = blueprint.names_in_learn.used
        self.design, self.shape, self.width, self.gpu = design, flat.shape, width, gpu
        self.thrifty = thrifty
        """Whether visits are counted only until a cell's value changes."""
        self.chooses_first, self.has_own_act = design.chooses_first, design.has_own_act
        self.epsilon_by_visits, self.refreshes_alpha = (
            design.epsilon_by_visits,
            design.refreshes_alpha,
        )
        self.lockstep = blueprint.lockstep(flat.shape.large)
        self.has_own_values = blueprint.defines("state_value")
        self.has_side_rng = "side_rng" in blueprint.names.used
        self.defers = not self.has_own_act and not {"rng", "choose", "act"} & used
        """Whether nothing draws between the choice of an action and the end of the step."""
        self.layout = design.lay_out(flat.shape.actions, flat.shape.masked, self.defers)
        self.words, self.tables = len(design.words), len(design.tables)
        self.extra_words = design.own_words + self.tables
        explorer = self.layout.members.get("exploration")
        hooks = (x for name in ("begin_episode", "end_episode") for x, _ in self._calls(name))
        schedules = design.alpha_schedule.shape, design.epsilon_schedule.shape
        self.restarts_together = (
            flat.shape.bandit
            and all(layout is explorer for layout in hooks)
            and not (self.epsilon_by_visits or self.refreshes_alpha)
            and {*schedules} <= {Schedule.CONSTANT, Schedule.VISITS}
        )
        """Whether all lanes end an episode at each step, and have nothing else to do then."""
        self.game = game if isinstance(game, Game) else None

    def __str__(self) -> str:
        return self.design.agent.kind.__name__

    @cached_property
    def key(self) -> str:
        """Equal for two variants only if their machine code is."""
        design, game = self.design, self.game
        flags = {
            name: value for name, value in vars(self).items() if isinstance(value, int | Shape)
        }
        parts = [
            (part.kind.__module__, part.kind.__qualname__, part.constants)
            for part in design.agent.all()
        ]
        played = game and (
            game.reset,
            game.step,
            game.state_keys,
            game.size,
            game.persistent,
            str(game.dtype),
        )
        code = compiled_digest((design.blueprint.digest, parts, played))
        packages = "agents", "interface", *["envs", "training"] * bool(game)
        return f"{flags} {code} {[sources(package) for package in packages]}"

    @cached_property
    def simulator(self) -> Simulator | None:
        if (game := self.game) is None:
            return None
        observe = next(iter(game.state_keys.values()))
        reset, step, key = map(users_part, (game.reset, game.step, observe))
        memory = game.dtype.type, game.size, game.persistent
        return Simulator(reset, step, key, *memory, self.shape.actions)

    def __getattr__(self, name: str) -> Any:
        """The intrinsics through which kernels reach the agent."""
        kind, _, source = name.partition("_")
        if kind in ("state", "action") and source in ("here", "taken", "aim"):
            return index_at(source, self.shape.actions)[kind == "action"]
        if name not in _HOOKS:
            raise AttributeError(name)
        problem = {"actions": self.shape.actions, "masked": self.shape.masked}
        found = vars(self)[name] = caller(
            self._calls(name), problem | {"simd": self.width * (not self.gpu)}
        )
        return found

    def _calls(self, hook: str) -> list[tuple[Layout, str]]:
        top, method = self.layout, _HOOKS[hook]
        if hook in ("draw", "pick") and self.has_own_act:
            return [(top, "act")] * (hook == "pick")
        if hook in ("draw", "pick"):
            return [(top.members["exploration"], method)]  # type: ignore[list-item]
        if not hook.startswith(("begin", "end")):
            return [(top, method)]
        blocks = [
            block for block in _blocks(top) if hasattr(block.kind, hook) and hook != "end_episode"
        ]
        return [(layout, hook) for layout in blocks + [top] * self.design.blueprint.defines(hook)]

    def _attempt(self, function: Any, width: int) -> Any:
        announce()
        return attempt(function, View(Run, width, BLOCK.stride), JOB, self._numba_type_)

    @cached_property
    def obstacles(self) -> dict[str, Failure]:
        """What keeps `act` or `learn` from running in vectors."""
        width = max(self.width, 2)
        tried = {"act": steps.act, "learn": steps.learn, "count": steps.count}
        found = {name: self._attempt(function, width) for name, function in tried.items()}
        return {name: failure for name, failure in found.items() if isinstance(failure, Failure)}

    @property
    def act_width(self) -> int:
        return 1 if {"act", "count"} & self.obstacles.keys() else self.width

    @property
    def learn_width(self) -> int:
        return 1 if "learn" in self.obstacles else self.width

    @property
    def count_width(self) -> int:
        return 1 if "count" in self.obstacles else self.width

    @property
    def learns_as_it_chooses(self) -> bool:
        """Both may read the next state's row, unless `learn` looks only at the next action."""
        reads_row = "next_action" not in self.design.blueprint.names_in_learn.used
        return reads_row and self.chooses_first and self.act_width == self.learn_width

    def check(self) -> None:
        """Refuse an agent whose `act` gives no whole number."""
        run = View(Run, 1, BLOCK.stride)
        returned = attempt(self.pick, run, JOB, widened(Index("state", "here"), 1))
        if not isinstance(returned, Failure) and not isinstance(
            element_of(returned), types.Integer
        ):
            code = self.design.agent.kind.act.__code__  # type: ignore[attr-defined]
            at = place(code.co_filename, code.co_firstlineno)
            raise InputError(
                f"{self}: act must return an action, which is an integer, and not {returned} ({at})"
            )


_HOOKS = {
    **{name: name for name in ("learn", "draw", "begin_run", "begin_episode", "end_episode")},
    **{
        name: f"_{name}"
        for name in ("refresh_epsilon", "refresh_alpha", "describe_policy", "describe_values")
    },
    **{"pick": "pick_on_q", "initial_value": "_initial_value"},
}
"""By the name that kernels call, the method that serves."""


def _blocks(layout: Layout) -> list[Layout]:
    """All blocks within an object, each after its own."""
    inner = [x for name, x in layout.members.items() if isinstance(x, Layout) and name != "agent"]
    return [found for block in inner for found in (*_blocks(block), block)]
