"""Picks the parts of a kernel for a method, its named axes and an environment."""

import os
from collections.abc import Mapping
from importlib import import_module
from typing import NamedTuple

from numba.core.registry import cpu_target

from fastcliff.errors import InputError
from fastcliff.kernels import custom, driver, epsilon_greedy, one_step, policy, softmax, ucb, world
from fastcliff.kernels.flatten import Flat
from fastcliff.kernels.parts import Exploration, How, Learner, Pace, nothing
from fastcliff.spec.methods import Method, asks
from fastcliff.spec.schedules import Schedule, Shape
from fastcliff.spec.values import one_of

MOST_CELLS_IN_CACHE = 1000
"""Beyond this, the tables of all lanes outgrow a core's own caches, and prefetching pays."""
_EXPLORATIONS = {"epsilon-greedy": epsilon_greedy, "softmax": softmax, "ucb": ucb}


def vector_width() -> int:
    """Lanes in a vector: as `FASTCLIFF_WIDTH` says, or as suits the CPU that Numba compiles for."""
    if forced := os.environ.get("FASTCLIFF_WIDTH"):
        return int(one_of("FASTCLIFF_WIDTH", ("1", "2", "4", "8"))(forced))
    features = cpu_target.target_context.codegen().magic_tuple()[2]
    return 8 if "+avx512dq" in features else 4 if "+avx2" in features else 2


class Agent(NamedTuple):
    """What the runs in one block of a grid share."""

    method: Method
    learner: Learner
    exploration: Exploration
    epsilon_schedule: Schedule
    alpha_schedule: Schedule

    @classmethod
    def of(cls, method: Method, names: Mapping[str, str | None]) -> "Agent":
        learner = _learner(method, names["order"])
        exploration = _EXPLORATIONS[str(names["exploration"])].EXPLORATION
        if "epsilon" in asks(learner.rule) and exploration is not epsilon_greedy.EXPLORATION:
            raise InputError(f"the rule {method.name} takes epsilon, which only epsilon-greedy has")
        schedules = names["epsilon_schedule"], names["alpha_schedule"]
        return cls(
            method, learner, exploration, *(Schedule.parse(s or "constant") for s in schedules)
        )

    @property
    def is_one_step(self) -> bool:
        return self.learner.learn in (one_step.update, one_step.foresee_and_update)

    @property
    def reads_visits(self) -> bool:
        """Whether the exploration or a schedule does."""
        shapes = self.epsilon_schedule.shape, self.alpha_schedule.shape
        return self.exploration.reads_visits or Shape.VISITS in shapes


def _learner(method: Method, order: str | None) -> Learner:
    if method.built_in:
        module, _, name = str(method.source).partition(":")
        source = getattr(import_module(f"fastcliff.kernels.{module}"), name)
    else:
        source = custom.compilable(method.source)
    if isinstance(source, Learner):
        return source
    if order == "update-first":
        return Learner(one_step.foresee_and_update, False, rule=source, pace=Pace.VECTORS)
    return Learner(one_step.update, True, rule=source, pace=Pace.VECTORS)


def recipe(agent: Agent, flat: Flat, width: int) -> How:
    """The kernel for an agent. Each phase has vectors of `width` if its parts allow."""
    learner, exploration = agent.learner, agent.exploration
    row_width = width if flat.actions else 1
    rule_width = row_width if learner.pace is Pace.VECTORS else 1
    if not agent.method.built_in:
        rule_width = custom.width_for(learner.rule, rule_width, flat.actions)
    foresees, expects = learner.learn is one_step.update, "expected" in asks(learner.rule)
    chooser = exploration if foresees and expects else exploration.rough or exploration
    alpha_by_visits = agent.alpha_schedule.shape is Shape.VISITS
    epsilon_by_visits = agent.epsilon_schedule.shape is Shape.VISITS
    outcomes = {0: world.searched_outcome, 1: world.only_outcome}
    return How(
        advance=driver.alone if learner.pace is Pace.ALONE else driver.in_lockstep,
        width=width,
        move_width=width if flat.branches and not flat.noisy else 1,
        actions=flat.actions,
        branches=flat.branches,
        outcome=outcomes.get(flat.branches, world.counted_outcome),
        draws=flat.draws,
        noise=world.noisy if flat.noisy else world.noiseless,
        prefetches=flat.fields["cells"] > MOST_CELLS_IN_CACHE,
        visit=world.every_visit,
        choose_width=rule_width if foresees else row_width,
        toss=exploration.toss,
        weigh=chooser.weigh,
        choose=chooser.choose,
        reweigh=exploration.weigh if expects else nothing,
        expected=exploration.expected if expects else nothing,
        refresh_epsilon=policy.epsilon_by_visits if epsilon_by_visits else nothing,
        epsilon_by_visits=epsilon_by_visits,
        learn_width=width if foresees else rule_width,
        chooses_first=learner.chooses_first,
        foresee=one_step.foresee if foresees else nothing,
        learn=learner.learn,
        rule=learner.rule,
        rule_takes_array=not agent.method.built_in,
        step_size=policy.alpha_by_visits if alpha_by_visits else policy.alpha_by_episode,
        prepare=learner.prepare,
        close=learner.close,
    )
