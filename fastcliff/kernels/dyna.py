"""Dyna-Q (Sutton, 1990): Q-learning, and then replays of each cell's latest outcome.

`run.ints` holds each cell's latest arrival, and then the cells in the order first tried.
"""

from fastcliff.jit.cache import inline
from fastcliff.jit.generator import integers, reseed
from fastcliff.jit.vector import where
from fastcliff.kernels.one_step import nudge
from fastcliff.kernels.rows import row_max
from fastcliff.kernels.state import How, Job, Learner, Run
from fastcliff.kernels.world import ROW_BITS, row_of


@inline
def prepare_model(run: Run, job: Job, how: How) -> None:
    reseed(run.extra, job.seeds[run.index], 1)


@inline
def dyna_q(run: Run, job: Job, how: How) -> None:
    table, arrivals, rewards, tried = run.table, run.ints, run.reals, job.world.cells
    cell = run.cell
    arrivals[cell], rewards[cell] = run.arrival, run.reward
    if job.visits[run.taken] == 1:
        run.ints[tried + run.count] = cell
        run.count += 1
    for replay in range(run.settings.planning_steps + 1):
        if replay:
            cell = run.ints[tried + integers(run.extra, run.count)]
        arrival, reward = arrivals[cell], rewards[cell]
        ahead = row_max(row_of(job.q, table + (arrival & ROW_BITS), arrival, job, how))
        target = where(arrival < 0, reward, reward + run.settings.gamma * ahead)
        nudge(run, job, how, table + cell, target)


DYNA_Q = Learner(dyna_q, False, prepare_model, memory=lambda cells, *_: (cells, 2 * cells))
