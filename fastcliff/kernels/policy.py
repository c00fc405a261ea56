"""Exploration, and the ε and α that depend on visits. A state's visits include the present one."""

import math
from typing import Any

from fastcliff.jit.cache import inline
from fastcliff.jit.generator import integers, random, ticket
from fastcliff.jit.vector import where
from fastcliff.kernels.rows import Row, row_at, row_max, row_mean, row_sum
from fastcliff.kernels.state import How, Job, Run, Schedule
from fastcliff.kernels.world import look, row_of


@inline
def act(run: Run, job: Job, how: How) -> None:
    """Choose `run.cell` in the current state."""
    how.refresh_epsilon(run, job, how)
    run.cell = run.row + how.choose(run, job, how, look(run, job, how))


@inline
def _any_from(run: Run, values: Row, floor: Any) -> Any:
    """One of the actions whose value reaches `floor`, at random."""
    count = where(values[0] >= floor, 1, 0)
    for action in range(1, len(values)):
        count += where(values[action] >= floor, 1, 0)
    rank = integers(run.agent, count)
    chosen = seen = count & 0
    for action in range(len(values) - 1):
        seen += where(values[action] >= floor, 1, 0)
        chosen += where(seen > rank, 0, 1)
    return chosen


@inline
def epsilon_greedy(run: Run, job: Job, how: How, values: Row) -> Any:
    """Exploring is a tie among all actions, so one draw serves both cases."""
    if how.epsilon_by_visits:
        exploring = random(run.agent) < run.epsilon
    else:
        exploring = ticket(run.agent) < run.threshold
    return _any_from(run, values, where(exploring, -math.inf, row_max(values)))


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
    bounds = row_at(run.weights, 0, len(values))
    best, total, ties = row_max(bounds), 0.0, 0
    for action in range(len(values)):
        total += where(bounds[action] == best, values[action], 0.0)
        ties += where(bounds[action] == best, 1, 0)
    return total / ties


@inline
def _upper_bounds(run: Run, job: Job, how: How, values: Row) -> Row:
    visits = row_of(job.visits, run.table, run.row, job, how)
    spread = math.log(row_sum(visits) + 1)
    for action in range(len(values)):
        bound = values[action] + run.settings.ucb_weight * math.sqrt(spread / visits[action])
        run.weights[action] = where(visits[action] > 0, bound, math.inf)
    return row_at(run.weights, 0, len(values))


@inline
def epsilon_by_visits(run: Run, job: Job, how: How) -> None:
    visits = row_sum(row_of(job.visits, run.table, run.row, job, how)) + 1
    run.epsilon = _shrunk(run.settings.epsilon, visits, job.epsilon_schedule)


@inline
def alpha_by_visits(run: Run, job: Job, cell: Any) -> Any:
    return _shrunk(run.alpha, job.visits[run.table + cell], job.alpha_schedule)


@inline
def alpha_by_episode(run: Run, job: Job, cell: Any) -> Any:
    return run.alpha


@inline
def _shrunk(value: Any, visits: Any, schedule: Schedule) -> Any:
    if schedule.rate == 1:
        return value / visits
    return value / (visits * 1.0) ** schedule.rate
