"""Double Q-learning (van Hasselt, 2010). The run's own table holds the mean of the two."""

from fastcliff.jit.cache import inline
from fastcliff.jit.generator import random, reseed
from fastcliff.jit.vector import where
from fastcliff.kernels.one_step import backed_up
from fastcliff.kernels.rows import Row, first_best
from fastcliff.kernels.state import How, Job, Learner, Run
from fastcliff.kernels.world import row_of


@inline
def prepare_tables(run: Run, job: Job, how: How) -> None:
    reseed(run.extra, job.seeds[run.index], 1)
    for place in range(2 * job.world.cells):
        run.reals[place] = run.settings.initial_value


@inline
def crossed(own: Row, other: Row) -> float:
    """One table names the best action, and the other values it."""
    return other[first_best(own)]


@inline
def double_q(run: Run, job: Job, how: How) -> None:
    """A coin picks the table to update."""
    tables, cell, row = run.reals, run.taken - run.table, run.here - run.table
    own = where(random(run.extra) < 0.5, 0, job.world.cells)
    other = job.world.cells - own
    rows = row_of(tables, own + row, row, job, how), row_of(tables, other + row, row, job, how)
    value = tables[own + cell]
    value += how.step_size(run, job, run.taken) * (backed_up(run, crossed(*rows)) - value)
    tables[own + cell] = value
    job.q[run.taken] = (value + tables[other + cell]) / 2


DOUBLE_Q = Learner(
    double_q, False, prepare_tables, memory=lambda cells, *_: (2 * cells, 0), alone=True
)
