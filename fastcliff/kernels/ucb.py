"""The best upper confidence bound (Auer et al., 2002). Untried actions come first."""

import math
from typing import Any

from fastcliff.jit.cache import by_type, inline
from fastcliff.jit.hints import branch
from fastcliff.jit.vector import real, where, zero_like
from fastcliff.kernels.epsilon_greedy import any_from, unless_tied
from fastcliff.kernels.parts import Exploration, How, nothing, waits
from fastcliff.kernels.rows import Row, room_for, with_item
from fastcliff.kernels.state import Job, Run
from fastcliff.kernels.vocabulary import row_max, row_sum
from fastcliff.kernels.world import row_of


def choose(run: Run, job: Job, how: How, values: Row, bounds: Row) -> Any:
    return any_from(run, bounds, row_max(bounds))


def _choose_alone(run: Run, job: Job, how: How, values: Row, bounds: Row) -> int:
    """With branches, the CPU guesses the winner and goes on while the bounds are worked out."""
    best = 0
    for action in range(1, len(values)):
        if bounds[action] > bounds[best]:
            branch()
            best = action
    return unless_tied(run, bounds, best, bounds[best])


@by_type(choose)
def _choose_for(run: Any, job: Any, how: Any, values: Any, bounds: Any) -> Any:
    return _choose_alone if waits(run, how) else choose


@inline
def expected(run: Run, values: Row, bounds: Row) -> Any:
    best = row_max(bounds)
    total = ties = real(zero_like(best))
    for action in range(len(values)):
        total += where(bounds[action] == best, values[action], 0.0)
        ties += where(bounds[action] == best, 1.0, 0.0)
    return total / ties


@inline
def upper_bounds(run: Run, job: Job, how: How, values: Row) -> Row:
    visits, bounds = row_of(job.visits, run.here, run.arrival, job, how), room_for(values, run)
    spread = math.log(real(row_sum(visits) + 1))
    for action in range(len(values)):
        bound = values[action] + run.settings.ucb_weight * math.sqrt(spread / real(visits[action]))
        bounds = with_item(bounds, action, where(visits[action] > 0, bound, math.inf))
    return bounds


EXPLORATION = Exploration(nothing, upper_bounds, choose, expected, reads_visits=True)
