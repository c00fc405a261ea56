"""Picks the parts of a kernel for a method, its named axes and an environment."""

import os
from collections.abc import Mapping
from importlib import import_module

from numba.core.registry import cpu_target

from fastcliff.errors import InputError
from fastcliff.kernels import custom, driver, one_step, policy, world
from fastcliff.kernels.flatten import Flat
from fastcliff.kernels.state import How, Learner, nothing
from fastcliff.spec.methods import Method, asks
from fastcliff.spec.schedules import Schedule, Shape
from fastcliff.spec.values import one_of

MOST_ACTIONS_IN_LANES = 16
_EXPLORATIONS = {
    "epsilon-greedy": (policy.epsilon_greedy, policy.epsilon_greedy_value),
    "softmax": (policy.softmax, policy.softmax_value),
    "ucb": (policy.ucb, policy.ucb_value),
}


def vector_width() -> int:
    """Lanes in a vector: as `FASTCLIFF_WIDTH` says, or as suits the CPU that Numba compiles for."""
    if forced := os.environ.get("FASTCLIFF_WIDTH"):
        return int(one_of("FASTCLIFF_WIDTH", ("1", "2", "4", "8"))(forced))
    features = cpu_target.target_context.codegen().magic_tuple()[2]
    return 8 if "+avx512dq" in features else 4 if "+avx2" in features else 2


def learner_of(method: Method, names: Mapping[str, str | None]) -> Learner:
    if isinstance(method.source, str):
        module, _, name = method.source.partition(":")
        source = getattr(import_module(f"fastcliff.kernels.{module}"), name)
    else:
        source = custom.compilable(method.source)
    if isinstance(source, Learner):
        return source
    return Learner(one_step.step, names["order"] != "update-first", rule=source)


def recipe(method: Method, names: Mapping[str, str | None], flat: Flat, width: int) -> How:
    """The kernel for one block of a grid. It has vectors of `width` if every part allows that."""
    learner = learner_of(method, names)
    by_rule = learner.step is one_step.step
    choose, expected = _EXPLORATIONS[str(names["exploration"])]
    if not (
        by_rule and choose is policy.epsilon_greedy and 0 < flat.actions <= MOST_ACTIONS_IN_LANES
    ):
        width = 1
    if not isinstance(method.source, str):
        if "epsilon" in asks(learner.rule) and choose is not policy.epsilon_greedy:
            raise InputError(f"the rule {method.name} takes epsilon, which only epsilon-greedy has")
        width = custom.width_for(learner.rule, width, flat.actions)
    by_visits = {
        axis: Schedule.parse(names[f"{axis}_schedule"] or "constant").shape is Shape.VISITS
        for axis in ("alpha", "epsilon")
    }
    outcomes = {0: world.searched_outcome, 1: world.only_outcome}
    return How(
        advance=driver.one_by_one if width == 1 else driver.in_lockstep,
        width=width,
        actions=flat.actions,
        branches=flat.branches,
        outcome=outcomes.get(flat.branches, world.counted_outcome),
        move_width=width if flat.branches and not flat.noisy else 1,
        draws=flat.draws,
        noise=world.noisy if flat.noisy else world.noiseless,
        choose=choose,
        expected=expected if by_rule and "expected" in asks(learner.rule) else nothing,
        refresh_epsilon=policy.epsilon_by_visits if by_visits["epsilon"] else nothing,
        epsilon_by_visits=by_visits["epsilon"],
        step_size=policy.alpha_by_visits if by_visits["alpha"] else policy.alpha_by_episode,
        rule=learner.rule,
        step=learner.step,
        chooses_first=learner.chooses_first,
        prepare=learner.prepare,
        close=learner.close,
        before_move=nothing if learner.chooses_first else policy.act,
        after_move=one_step.choose_and_update if learner.chooses_first else one_step.update,
    )
