"""The driver in plain Python: one run after another, on NumPy's arrays and generators.

It gives what the kernels give. `print`, breakpoints and tracebacks work in it as anywhere else.
"""

import math
import time
from collections.abc import Iterator
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np

from fastcliff.envs.game import Game
from fastcliff.errors import InputError
from fastcliff.interface import plain
from fastcliff.interface.agent import Step
from fastcliff.interface.blueprint import Component
from fastcliff.interface.declarations import Table
from fastcliff.interface.prediction import Given
from fastcliff.jit.generator import new_generator
from fastcliff.jit.schedules import scheduled
from fastcliff.jit.threads import Monitor
from fastcliff.kernels.launch import Launcher
from fastcliff.kernels.plain_environments import SimulatedEnvironment, TabularEnvironment
from fastcliff.kernels.plan import WORDS, Outputs, Runs
from fastcliff.kernels.records import RECENT, SETTINGS
from fastcliff.spec.origins import describe_exception, place

_DTYPES = {"float": float, "int": np.int64, "bool": bool, "state": np.int64, "cell": object}


class PlainLauncher(Launcher):
    uses_threads = False
    lanes = 1
    deadline = math.inf
    """The reading of `time.monotonic` at which it gives up."""

    def kernel(self) -> None:
        """There is nothing to compile."""

    @cached_property
    def _environments(self) -> dict[int, Any]:
        return {}

    def environment(self, number: int) -> Any:
        problems = self.flat.problems
        if isinstance(problems, Game):
            return SimulatedEnvironment(problems)
        if number not in self._environments:
            self._environments.clear()
            self._environments[number] = TabularEnvironment(problems[number])
        return self._environments[number]

    def __call__(self, runs: Runs, out: Outputs, _: int, monitor: Monitor, most: int = 1) -> None:
        self.sizes  # noqa: B018 - It numbers the agent's words.
        for row, seed in enumerate(runs.seeds):
            try:
                with np.errstate(all="ignore"):
                    _Run(self, runs.part(row), out.part(slice(row, row + 1)), monitor).play()
            except MemoryError:
                raise
            except Exception as error:
                cause = describe_exception(error)
                raise InputError(f"{self.name} failed with seed {seed}: {cause}") from error


class _Run:
    def __init__(self, launcher: PlainLauncher, run: Any, out: Outputs, monitor: Monitor) -> None:
        self.launcher, self.design, self.plan = launcher, launcher.design, launcher.plan
        self.out, self.monitor, self.env = out, monitor, launcher.environment(int(run.problems))
        self.settings = {name: values[run.setting_of] for name, values in run.settings.items()}
        self.given = {**launcher.given, **run.given}
        self.tally = np.zeros((), out.tallies.dtype)[()]
        self.objects: list[Any] = []
        agent: Any = object.__new__(self.design.agent.kind)
        self.agent = agent
        seed = int(run.seeds)
        self.env_rng = new_generator(seed, self.plan.streams[1])
        given = {
            name: self.settings.get(name, np.float64(0))
            for name in (*SETTINGS, *self.design.numeric)
        }
        vars(agent).update(
            given,
            **{f"_first_{name}": given[name] for name in ("alpha", "epsilon")},
            rng=new_generator(seed, self.plan.streams[0]),
            side_rng=new_generator(seed, 1),
            n_states=launcher.flat.states,
            n_actions=launcher.flat.shape.actions,
            _masked=launcher.flat.shape.masked,
            _alpha_power=self.design.alpha_schedule.rate,
            _epsilon_power=self.design.epsilon_schedule.rate,
        )
        self._build(agent, self.design.agent)
        self.recent: list[tuple[float, int]] = []
        self.checkpoint = self.length = 0

    def _build(self, made: Any, part: Component, prefix: str = "") -> None:
        values = vars(made)
        values |= part.constants | {
            name: self._table(prefix + name, table) for name, table in part.tables.items()
        }
        for name, first in part.variables.items():
            values[name] = self.settings[first] if isinstance(first, str) else np.array(first)[()]
        for name, block in part.blocks.items():
            values[name] = object.__new__(block.kind)
            values[name].agent = self.agent
            self._build(values[name], block, f"{prefix}{name}.")
        self.objects.append(made)

    def _table(self, name: str, table: Table) -> np.ndarray:
        launcher, dimensions = self.launcher, table.dimensions
        fill = self.settings[table.fill] if isinstance(table.fill, str) else table.fill
        shape = launcher.shape_of(table, self.settings)
        array = (
            np.empty(shape, object)
            if table.holds == "cell"
            else np.zeros(shape, _DTYPES[table.holds])
        )
        if fill or isinstance(table, Given):
            array[...] = self.given[name] if isinstance(table, Given) else fill
        if launcher.flat.legal is None or dimensions[-1] != "action" or "state" not in dimensions:
            return array if table.holds in ("cell", "state") else array.view(plain.Array)
        state = max(axis for axis, size in enumerate(dimensions) if size == "state")
        others = [axis for axis in range(len(shape) - 1) if axis != state]
        return plain.masked(
            array, np.broadcast_to(np.expand_dims(launcher.flat.legal, others), shape)
        )

    def _set_clock(self) -> None:
        values, own = vars(self.agent), self.design.agent
        values["_t"], values["_steps_before"] = self.length, int(self.tally["steps"])
        for name, value in ("t", self.length), ("episodes", int(self.tally["episodes"])):
            if not hasattr(own.kind, name):
                values[name] = value

    def play(self) -> None:
        self._set_clock()
        self._call("begin_run")
        while self.checkpoint < len(self.plan.checkpoints):
            for _ in self._episode():
                if self.monitor.stopped or time.monotonic() > self.launcher.deadline:
                    return

    def _call(self, hook: str) -> None:
        for made in self.objects:
            getattr(made, hook, lambda: None)()

    def _act(self, state: int) -> int:
        action, legal = self.agent.act(state), self.launcher.flat.legal
        fits = isinstance(action, Integral) and 0 <= int(action) < self.agent.n_actions
        if not fits or not (legal is None or legal[state, action]):
            code = type(self.agent).act.__code__
            at = place(code.co_filename, code.co_firstlineno)
            raise IndexError(f"act returned {action}, an illegal action in state {state} ({at})")
        return int(action)

    def _schedule(self) -> None:
        plan, tally, agent = self.plan, self.tally, self.agent
        spent = (
            tally["steps"] / plan.steps
            if plan.steps < plan.episodes
            else tally["episodes"] / plan.episodes
        )
        for name in "alpha", "epsilon":
            shape, end, rate = getattr(self.design, f"{name}_schedule")
            if shape:
                first, now = getattr(agent, f"_first_{name}"), getattr(agent, name)
                setattr(agent, name, scheduled(shape, first, now, end, rate, spent))

    def _episode(self) -> Iterator[None]:
        agent, design, plan, tally = self.agent, self.design, self.plan, self.tally
        by_steps, total, self.length = plan.steps < plan.episodes, 0.0, 0
        cut = min(plan.max_steps, plan.steps - tally["steps"])
        self._set_clock()
        self._schedule()
        state = self.env.reset(self.env_rng, first=not tally["steps"])
        if design.epsilon_by_visits:
            agent._refresh_epsilon(state)
        self._call("begin_episode")
        next_action = self._act(state) if design.chooses_first else None
        while True:
            action = self._act(state) if next_action is None else next_action
            next_state, reward, terminated, stopped = self.env.step(action, self.env_rng)
            agent.visits[state, action] += 1
            total, self.length = total + reward, self.length + 1
            self._set_clock()
            if design.epsilon_by_visits:
                agent._refresh_epsilon(next_state)
            next_action = self._act(next_state) if design.chooses_first else None
            truncated = np.bool_((stopped or self.length == cut) and not terminated)
            step = Step(state, action, reward, next_state, terminated, truncated, next_action)
            if design.refreshes_alpha:
                agent._refresh_alpha(step)
            agent.learn(step)
            if terminated or truncated:
                break
            if by_steps and tally["steps"] + self.length == plan.checkpoints[self.checkpoint]:
                self._take_checkpoint(self.length, total)
            state = next_state
            yield
        finished = terminated or stopped or self.length == plan.max_steps
        if finished:
            agent.end_episode()
            self._record_episode(total, terminated)
            tally["diverged"] = not terminated and not math.isfinite(agent.q[state, action])
        tally["steps"] += self.length
        tally["reward"] += total
        self.monitor.add(self.length, self.length if by_steps else 1)
        while self.checkpoint < len(plan.checkpoints) and (
            tally["diverged"]
            or tally["steps" if by_steps else "episodes"] >= plan.checkpoints[self.checkpoint]
        ):
            self._take_checkpoint(0, 0.0)
        yield

    def _record_episode(self, total: float, terminated: bool) -> None:
        tally, out, plan = self.tally, self.out, self.plan
        if plan.bins:
            item, earlier = divmod(tally["episodes"], plan.bin)
            out.returns[0, item] = (out.returns[0, item] if earlier else 0.0) + total
            out.lengths[0, item] = (out.lengths[0, item] if earlier else 0) + self.length
        self.recent = [*self.recent[1 - RECENT :], (total, self.length)]
        tally["episodes"] += 1
        tally["truncated"] += not terminated
        tally["total"] += total

    def _take_checkpoint(self, steps: int, reward: float) -> None:
        agent, plan, stored = self.agent, self.plan, self.tally.copy()
        left = len(plan.checkpoints) - self.checkpoint
        if left == 1 or plan.copies("_greedy") > 1:
            agent._describe_policy()
        if left == 1 or plan.copies("_values") > 1:
            agent._describe_values()
        if left == 1:
            sums = np.cumsum([(0.0, 0), *self.recent], axis=0)[-1]
            stored["final_return"], stored["final_length"] = sums / len(self.recent)
            values = (
                np.asarray(agent._values) if self.design.blueprint.defines("state_value") else 0
            )
            finite = all(
                np.isfinite(x).all() for x in (np.asarray(agent.q), values, stored["reward"])
            )
            stored["tried"], stored["diverged"] = (
                np.count_nonzero(np.asarray(agent.visits)),
                not finite,
            )
        stored["steps"] += steps
        stored["reward"] += reward
        for name, kept in self.out.kept.items():
            if left <= kept.shape[1]:
                items = self._words() if name == WORDS else np.asarray(getattr(agent, name)).ravel()
                kept[0, -left, : len(items)] = items
        self.out.tallies[0, self.checkpoint] = stored
        self.checkpoint += 1

    def _words(self) -> list[Any]:
        found = (getattr(self.agent, word.name) if word.name else 0 for word in self.design.words)
        kinds = (np.float64 if word.dtype is float else np.int64 for word in self.design.words)
        return [kind(value).view(np.int64) for kind, value in zip(kinds, found, strict=True)]
