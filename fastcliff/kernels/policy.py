"""Exploration, and the ε and α that depend on visits. A state's visits include the present one."""

import math
from typing import Any

from fastcliff.jit.cache import by_type, inline
from fastcliff.jit.generator import integers, random, ticket
from fastcliff.jit.vector import where
from fastcliff.kernels.rows import Row, first_best, row_max, row_mean, row_sum
from fastcliff.kernels.state import How, Job, Run, Schedule
from fastcliff.kernels.world import ROW_BITS, row_of


@inline
def act(run: Run, job: Job, how: How) -> None:
    """Choose `run.cell` in the present state."""
    how.toss(run, job, how)
    choose(run, job, how)


@inline
def choose(run: Run, job: Job, how: How) -> None:
    """The part of `act` that reads the row. A rule that chooses first shares the reading."""
    values = row_of(job.q, run.here, run.arrival, job, how)
    action = how.choose(run, job, how, values)
    row = run.arrival & ROW_BITS
    run.cell, run.aim = row + action, run.table + row + action
    how.foresee(run, job, how, values, action)


@inline
def toss(run: Run, job: Job, how: How) -> None:
    """Decide whether ε-greedy explores: a negative number says so."""
    how.refresh_epsilon(run, job, how)
    if how.epsilon_by_visits:
        run.exploring = where(random(run.agent) < run.epsilon, -1, 0)
    else:
        run.exploring = ticket(run.agent) - run.threshold


@inline
def _reaching(values: Row, floor: Any) -> Any:
    """How many values are not below `floor`. NaN counts, so that a diverged run has a choice."""
    count = where(values[0] < floor, 0, 1)
    for action in range(1, len(values)):
        count += where(values[action] < floor, 0, 1)
    return count


@inline
def _any_from(run: Run, values: Row, floor: Any) -> Any:
    """One of the actions whose value reaches `floor`, at random."""
    rank = integers(run.agent, _reaching(values, floor))
    chosen = seen = rank & 0
    for action in range(len(values) - 1):
        seen += where(values[action] < floor, 0, 1)
        chosen += where(seen > rank, 0, 1)
    return chosen


def epsilon_greedy(run: Run, job: Job, how: How, values: Row) -> Any:
    """Exploring is a tie among all actions, so one draw serves both cases."""
    return _any_from(run, values, where(run.exploring < 0, -math.inf, row_max(values)))


def _epsilon_greedy_alone(run: Run, job: Job, how: How, values: Row) -> Any:
    """The same choice, with short cuts for the usual cases. A CPU's single run waits on it."""
    if run.exploring < 0:
        return integers(run.agent, len(values))
    best = row_max(values)
    return first_best(values) if _reaching(values, best) == 1 else _any_from(run, values, best)


@by_type(epsilon_greedy)
def _epsilon_greedy_for(run: Any, job: Any, how: Any, values: Any) -> Any:
    return _epsilon_greedy_alone if run.width < how.constants.width else epsilon_greedy


@inline
def epsilon_greedy_value(run: Run, job: Job, how: How, values: Row) -> Any:
    return (1 - run.epsilon) * row_max(values) + run.epsilon * row_mean(values)


@inline
def softmax(run: Run, job: Job, how: How, values: Row) -> int:
    """The first action whose cumulative weight exceeds one uniform's share of the total."""
    drawn = _boltzmann(run, values) * random(run.agent)
    chosen, total = 0, 0.0
    for action in range(len(values) - 1):
        total += run.weights[action]
        chosen += where(total > drawn, 0, 1)
    return chosen


@inline
def softmax_value(run: Run, job: Job, how: How, values: Row) -> float:
    if not how.chooses_first:  # Otherwise the choice has just left its weights.
        _boltzmann(run, values)
    weighted = total = 0.0
    for action in range(len(values)):
        weighted += run.weights[action] * values[action]
        total += run.weights[action]
    return weighted / total


@inline
def _boltzmann(run: Run, values: Row) -> float:
    best, total = row_max(values), 0.0
    for action in range(len(values)):
        run.weights[action] = math.exp((values[action] - best) / run.settings.temperature)
        total += run.weights[action]
    return total


@inline
def ucb(run: Run, job: Job, how: How, values: Row) -> int:
    """The best upper confidence bound (Auer et al., 2002). Untried actions come first."""
    bounds = _upper_bounds(run, job, how, values)
    return _any_from(run, bounds, row_max(bounds))


@inline
def ucb_value(run: Run, job: Job, how: How, values: Row) -> float:
    if not how.chooses_first:
        _upper_bounds(run, job, how, values)
    bounds = row_of(run.weights, 0, run.arrival, job, how)
    best, total, ties = row_max(bounds), 0.0, 0
    for action in range(len(values)):
        total += where(bounds[action] == best, values[action], 0.0)
        ties += where(bounds[action] == best, 1, 0)
    return total / ties


@inline
def _upper_bounds(run: Run, job: Job, how: How, values: Row) -> Row:
    visits = row_of(job.visits, run.here, run.arrival, job, how)
    spread = math.log(row_sum(visits) + 1)
    for action in range(len(values)):
        bound = values[action] + run.settings.ucb_weight * math.sqrt(spread / visits[action])
        run.weights[action] = where(visits[action] > 0, bound, math.inf)
    return row_of(run.weights, 0, run.arrival, job, how)


@inline
def epsilon_by_visits(run: Run, job: Job, how: How) -> None:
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
        return value / visits
    return value / (visits * 1.0) ** schedule.rate
