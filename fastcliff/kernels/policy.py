"""Choosing an action under any exploration, and the ε and α that depend on visits."""

from typing import Any

from fastcliff.jit.cache import inline
from fastcliff.jit.vector import real
from fastcliff.kernels.parts import How
from fastcliff.kernels.state import Job, Run, Schedule
from fastcliff.kernels.vocabulary import row_sum
from fastcliff.kernels.world import row_of


@inline
def act(run: Run, job: Job, how: How) -> None:
    """Choose `run.cell` in the present state."""
    how.toss(run, job, how)
    choose(run, job, how)


@inline
def choose(run: Run, job: Job, how: How) -> None:
    """The part of `act` that reads the row. A rule that chooses first shares the reading."""
    values = row_of(job.q, run.here, run.arrival, job, how)
    weights = how.weigh(run, job, how, values)
    action = how.choose(run, job, how, values, weights)
    run.aim, run.cell = run.here + action, run.here - run.table + action
    how.foresee(run, job, how, values, weights, action)


@inline
def epsilon_by_visits(run: Run, job: Job, how: How) -> None:
    """A state's visits include the present one."""
    visits = row_sum(row_of(job.visits, run.here, run.arrival, job, how)) + 1
    run.epsilon = _shrunk(run.settings.epsilon, visits, job.epsilon_schedule)


@inline
def alpha_by_visits(run: Run, job: Job, place: Any) -> Any:
    return _shrunk(run.alpha, job.visits[place], job.alpha_schedule)


@inline
def alpha_by_episode(run: Run, job: Job, place: Any) -> Any:
    return run.alpha


@inline
def _shrunk(value: Any, visits: Any, schedule: Schedule) -> Any:
    if schedule.rate == 1:
        return value / real(visits)
    return value / real(visits) ** schedule.rate
