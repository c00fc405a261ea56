"""Double Q-learning (van Hasselt, 2010). Its two tables follow the run's own, their mean."""

from typing import Any

from fastcliff.jit.cache import inline
from fastcliff.jit.generator import reseed, ticket
from fastcliff.jit.vector import where
from fastcliff.kernels.one_step import backed_up
from fastcliff.kernels.parts import How, Learner, Pace
from fastcliff.kernels.rows import Row
from fastcliff.kernels.state import Job, Run
from fastcliff.kernels.vocabulary import first_best
from fastcliff.kernels.world import row_of


@inline
def prepare_tables(run: Run, job: Job, how: How) -> None:
    reseed(run.extra, job.seeds[run.index], 1)
    for place in range(job.world.cells, 3 * job.world.cells):
        job.q[run.table + place] = run.settings.initial_value


@inline
def crossed(own: Row, other: Row) -> Any:
    """One table names the best action, and the other values it."""
    return other[first_best(own)]


@inline
def double_q(run: Run, job: Job, how: How) -> None:
    """A coin picks the table to update."""
    own = where(ticket(run.extra) < 2**52, job.world.cells, 2 * job.world.cells)
    other, q = 3 * job.world.cells - own, job.q
    ahead = crossed(
        row_of(q, run.here + own, run.arrival, job, how),
        row_of(q, run.here + other, run.arrival, job, how),
    )
    value = q[run.taken + own]
    value += how.step_size(run, job, run.taken) * (backed_up(run, ahead) - value)
    q[run.taken + own] = value
    q[run.taken] = (value + q[run.taken + other]) / 2


DOUBLE_Q = Learner(double_q, False, prepare_tables, tables=3, pace=Pace.VECTORS)
