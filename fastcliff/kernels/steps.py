"""The parts of one step, for one run or a vector of them: act, move, count and learn."""

from typing import TYPE_CHECKING, Any

from fastcliff.interface.agent import Step
from fastcliff.jit.functions import inline
from fastcliff.jit.hints import seldom
from fastcliff.jit.memory import increment
from fastcliff.jit.vector import where
from fastcliff.jit.words import bits, unsigned
from fastcliff.kernels import environment
from fastcliff.kernels.environment import terminated
from fastcliff.kernels.records import Job, Run

if TYPE_CHECKING:
    from fastcliff.kernels.variant import Variant


@inline
def step(run: Run, job: Job, variant: "Variant") -> bool:
    """Take one step of one run, and learn from it. True if the driver must then look at the run."""
    if not variant.chooses_first:
        act(run, job, variant)
    if variant.simulator is not None:
        environment.simulate(run, job, variant.simulator)
        environment.observe(run, job, variant.simulator)
    else:
        if not variant.shape.branches:
            environment.locate(run, job, variant.shape)
            environment.narrow(run, job)
        environment.move(run, job, variant.shape)
    count(run, job, variant)
    if variant.chooses_first:
        act(run, job, variant)
    learn(run, job, variant)
    return terminated(run) or run.length == run.limit


@inline
def count(run: Run, job: Job, variant: "Variant") -> Any:
    """Count the step that was taken, and tell whether it ends the episode or meets a checkpoint."""
    if not variant.thrifty:
        increment(job.visits, run.taken)
    elif job.q[run.taken] == variant.initial_value(run, job):
        job.visits[run.taken] = 1
    run.total += run.reward
    run.length += 1
    if variant.epsilon_by_visits:
        variant.refresh_epsilon(run, job, variant.state_here(run))
    return terminated(run) | (run.length == run.limit)


@inline
def act(run: Run, job: Job, variant: "Variant") -> None:
    variant.draw(run, job)
    choose(run, job, variant)


@inline
def choose(run: Run, job: Job, variant: "Variant") -> None:
    """Set `run.cell`, once `variant.draw` has been called."""
    action = variant.pick(run, job, variant.state_here(run))
    first = run.here - run.table
    if variant.has_own_act:
        legal = unsigned(action | 0 * first) < variant.shape.actions  # No float compiles.
        if variant.shape.masked:
            word = job.world.legal[first + where(legal, action >> 6, 0)]
            legal &= word >> (action & 63) & 1 > 0
        if seldom(bits(not legal)):
            if bits((run.rng.idle == 0) & (not legal)):
                raise IndexError("an action is illegal")
            action = where(legal, action, 0)
    run.aim, run.cell = run.here + action, first + action


@inline
def learn(run: Run, job: Job, variant: "Variant") -> None:
    over = terminated(run) | variant.shape.bandit  # Known, it spares the next state's row.
    last = Step(
        variant.state_taken(run),
        variant.action_taken(run),
        run.reward,
        variant.state_here(run),
        over,
        (run.length == run.cut) & (not over),
        variant.action_aim(run) if variant.chooses_first else None,
    )
    if variant.refreshes_alpha:
        variant.refresh_alpha(run, job, last)
    variant.learn(run, job, last)
