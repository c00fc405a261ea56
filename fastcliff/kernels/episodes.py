"""The life of one run: its start, the start and end of each episode, checkpoints, and its end."""

import math
from typing import TYPE_CHECKING, Any

from fastcliff.jit.functions import inline, outline
from fastcliff.jit.generator import reseed
from fastcliff.jit.hints import rarely
from fastcliff.jit.schedules import scheduled
from fastcliff.jit.threads import claim, report
from fastcliff.kernels import environment, recording
from fastcliff.kernels.environment import terminated
from fastcliff.kernels.records import RECENT, Job, Run
from fastcliff.kernels.steps import act

if TYPE_CHECKING:
    from fastcliff.kernels.variant import Variant

REPORT_EVERY = 2**20
"""Steps of one episode between two reports of progress."""


@inline
def turn_over(run: Run, job: Job, variant: "Variant") -> bool:
    """Go on from where `step` stopped, or with the next run; False if none is left.

    A lane that has yet to take a step starts the run at `run.index`.
    """
    new = run.length == 0
    if not new:
        if terminated(run) or run.length == run.cut:
            finished = terminated(run) | (run.length == job.max_steps)
            if finished:
                variant.end_episode(run, job)
            if not _end_episode(run, job, finished):
                new = _pause(run, job, variant)
        else:
            _pause(run, job, variant)
            return True
    if new:
        if run.index >= job.runs:
            return False
        recording.start_run(run, job, variant.words)
        if variant.shape.draws:
            reseed(run.env_rng, job.seeds[run.index], job.env_stream)
        if variant.has_side_rng:
            reseed(run.side_rng, job.seeds[run.index], 1)
        variant.begin_run(run, job)
    _begin_episode(run, job)
    if variant.simulator is not None:
        run.arrival = environment.reset(run, job, variant.simulator, new)
    else:
        run.arrival = environment.start(run, job, variant.shape)
    run.here = run.table + run.arrival
    if variant.epsilon_by_visits:
        variant.refresh_epsilon(run, job, variant.state_here(run))
    variant.begin_episode(run, job)
    if variant.chooses_first:
        act(run, job, variant)
    return True


@inline
def can_restart(run: Run) -> Any:
    """Whether a bandit's pull is short of a checkpoint."""
    pulls = run.tally.steps + 1
    return (pulls < run.pause_episodes) & (pulls < run.pause_steps)


@inline
def is_recent(run: Run, job: Job) -> Any:
    """Whether a bandit's pull is among the last `RECENT`."""
    return run.tally.steps + RECENT >= min(job.episodes, job.steps)


@inline
def restart(run: Run, job: Job, variant: "Variant") -> None:
    """`turn_over` for a vector of runs that `can_restart`, bar records and first actions."""
    tally = run.tally
    tally.episodes = tally.steps = tally.steps + 1
    tally.total = tally.reward = tally.reward + run.total
    run.length, run.total = 0, 0.0
    run.arrival = environment.start(run, job, variant.shape)
    run.here = run.table + run.arrival


@inline
def by_steps(job: Job) -> bool:
    return job.steps < job.episodes


@inline
def _begin_episode(run: Run, job: Job) -> None:
    tally, alphas, epsilons = run.tally, job.alpha_schedule, job.epsilon_schedule
    run.length, run.total = 0, 0.0
    run.cut = min(job.max_steps, job.steps - tally.steps)
    run.limit = min(run.cut, run.pause_steps - tally.steps, REPORT_EVERY)
    if alphas.shape | epsilons.shape:
        spent = tally.steps / job.steps if by_steps(job) else tally.episodes / job.episodes
        if alphas.shape:
            run.alpha = scheduled(
                alphas.shape, run.first_alpha, run.alpha, alphas.end, alphas.rate, spent
            )
        if epsilons.shape:
            run.epsilon = scheduled(
                epsilons.shape, run.first_epsilon, run.epsilon, epsilons.end, epsilons.rate, spent
            )


@inline
def _end_episode(run: Run, job: Job, finished: bool) -> bool:
    """Record the episode. False at a checkpoint, or if the run's values have overflowed."""
    tally, total, length = run.tally, run.total, run.length
    tally.steps += length
    tally.reward += total
    if not finished:
        return False
    if tally.episodes + RECENT >= job.episodes or by_steps(job):
        recording.add_to_recent(run, total, length)
    tally.episodes += 1
    tally.total += total
    if job.bins:
        recording.add_to_curve(run, job, total, length)
    if not terminated(run):
        tally.truncated += 1
        if not math.isfinite(job.q[run.taken]):  # Or it would idle out every episode.
            tally.diverged = 1
            return False
    waiting = (tally.episodes < run.pause_episodes) & (tally.steps < run.pause_steps)
    return waiting & (run.reported == 0)


@outline
def _pause(run: Run, job: Job, variant: "Variant") -> bool:
    """Take a checkpoint if one is due. If that completes the run, claim another and return True."""
    rarely()
    tally = run.tally
    going = not terminated(run) and run.length != run.cut
    pending = run.length if going else 0
    news = pending - run.reported  # At its end, the driver counts the whole episode.
    report(job.monitor, news, news if by_steps(job) else 0)
    run.reported = pending
    due = tally.episodes >= run.pause_episodes or tally.steps + pending >= run.pause_steps
    if due or tally.diverged:
        last = tally.diverged > 0 or run.checkpoint + 1 == job.checkpoint_count
        if last or job.tables[2].copies > 1:
            variant.describe_policy(run, job)
        if job.tables[3].copies > 1 - last or (last and variant.has_own_values):
            variant.describe_values(run, job)
        if last:
            recording.finish_run(run, job, variant.has_own_values)
        while True:
            recording.take_checkpoint(run, job, variant.words, pending, run.total if going else 0.0)
            if not last or run.checkpoint == job.checkpoint_count:
                break
        if last:
            run.index = claim(job.next_run)
            return True
    run.limit = min(run.cut, run.pause_steps - tally.steps, run.length + REPORT_EVERY)
    return False
