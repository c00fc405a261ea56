"""ε-greedy exploration, and the random choice among tied actions."""

import math
from typing import Any

from fastcliff.jit.cache import by_type, inline
from fastcliff.jit.generator import integers, random, ticket
from fastcliff.jit.hints import held
from fastcliff.jit.vector import where, zero_like
from fastcliff.kernels.parts import Exploration, How, nothing, waits
from fastcliff.kernels.rows import Row
from fastcliff.kernels.state import Job, Run
from fastcliff.kernels.vocabulary import first_best, row_max, row_mean


@inline
def toss(run: Run, job: Job, how: How) -> None:
    """Decide whether to explore: a negative number says so."""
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
def any_from(run: Run, values: Row, floor: Any) -> Any:
    """One of the actions whose value reaches `floor`, at random."""
    rank = integers(run.agent, _reaching(values, floor))
    chosen = seen = zero_like(rank)
    for action in range(len(values) - 1):
        seen += where(values[action] < floor, 0, 1)
        chosen += where(seen > rank, 0, 1)
    return chosen


@inline
def unless_tied(run: Run, values: Row, action: int, best: float) -> int:
    """`any_from` for one run, given an action that has the `best` value."""
    return action if _reaching(values, best) == 1 else any_from(run, values, best)


def choose(run: Run, job: Job, how: How, values: Row, _: Any) -> Any:
    """Exploring is a tie among all actions, so one draw serves both cases."""
    lowest = held(-math.inf, run.exploring)
    return any_from(run, values, where(run.exploring < 0, lowest, row_max(values)))


def _choose_alone(run: Run, job: Job, how: How, values: Row, _: Any) -> Any:
    """The same choice, with short cuts for the usual cases."""
    if run.exploring < 0:
        return integers(run.agent, len(values))
    return unless_tied(run, values, first_best(values), row_max(values))


@by_type(choose)
def _choose_for(run: Any, job: Any, how: Any, values: Any, _: Any) -> Any:
    return _choose_alone if waits(run, how) else choose


@inline
def expected(run: Run, values: Row, _: Any) -> Any:
    return (1 - run.epsilon) * row_max(values) + run.epsilon * row_mean(values)


EXPLORATION = Exploration(toss, nothing, choose, expected)
