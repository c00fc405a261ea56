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

MOST_CELLS_IN_CACHE = 1000
"""Beyond this, the tables of all lanes outgrow a core's own caches, and prefetching pays."""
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
    if names["order"] == "update-first":
        return Learner(one_step.foresee_and_update, False, rule=source)
    return Learner(one_step.update, True, rule=source)


def is_one_step(learner: Learner) -> bool:
    return learner.learn in (one_step.update, one_step.foresee_and_update)


def recipe(method: Method, names: Mapping[str, str | None], flat: Flat, width: int) -> How:
    """The kernel for one block of a grid. Each phase has vectors of `width` if its parts allow."""
    learner = learner_of(method, names)
    choose, expected = _EXPLORATIONS[str(names["exploration"])]
    tosses = choose is policy.epsilon_greedy
    row_width = width if tosses and flat.actions else 1
    rule_width = row_width if is_one_step(learner) else 1
    own = not isinstance(method.source, str)
    if own:
        if "epsilon" in asks(learner.rule) and not tosses:
            raise InputError(f"the rule {method.name} takes epsilon, which only epsilon-greedy has")
        rule_width = custom.width_for(learner.rule, rule_width, flat.actions)
    foresees = learner.learn is one_step.update
    alpha_by_visits, epsilon_by_visits = (
        Schedule.parse(names[column] or "constant").shape is Shape.VISITS
        for column in ("alpha_schedule", "epsilon_schedule")
    )
    outcomes = {0: world.searched_outcome, 1: world.only_outcome}
    return How(
        advance=driver.alone if learner.alone else driver.in_lockstep,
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
        toss=policy.toss if tosses else nothing,
        choose=choose,
        expected=expected if "expected" in asks(learner.rule) else nothing,
        refresh_epsilon=policy.epsilon_by_visits if epsilon_by_visits else nothing,
        epsilon_by_visits=epsilon_by_visits,
        learn_width=width if foresees else rule_width,
        chooses_first=learner.chooses_first,
        foresee=one_step.foresee if foresees else nothing,
        learn=learner.learn,
        rule=learner.rule,
        rule_takes_array=own,
        step_size=policy.alpha_by_visits if alpha_by_visits else policy.alpha_by_episode,
        prepare=learner.prepare,
        close=learner.close,
    )
