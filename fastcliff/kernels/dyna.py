"""Dyna-Q (Sutton, 1990): Q-learning, and then replays of each cell's latest outcome.

The model has an entry per cell, in the order first tried. `run.ints` holds each cell's entry, and
then each entry's place and arrival; `run.reals` holds its reward.
"""

from fastcliff.jit.cache import inline
from fastcliff.jit.generator import integers, reseed
from fastcliff.jit.struct import advanced
from fastcliff.jit.vector import where
from fastcliff.kernels.one_step import nudge
from fastcliff.kernels.parts import How, Learner, Pace
from fastcliff.kernels.state import Job, Run
from fastcliff.kernels.vocabulary import row_max
from fastcliff.kernels.world import ROW_BITS, row_of


@inline
def prepare_model(run: Run, job: Job, how: How) -> None:
    reseed(run.extra, job.seeds[run.index], 1)


@inline
def dyna_q(run: Run, job: Job, how: How) -> None:
    table, model, rewards = run.table, advanced(run.ints, job.world.cells), run.reals
    if job.visits[run.taken] == 1:
        run.ints[run.cell] = run.count
        run.count += 1
    entry = run.ints[run.cell]
    model[2 * entry], model[2 * entry + 1], rewards[entry] = run.taken, run.arrival, run.reward
    for replay in range(run.settings.planning_steps + 1):
        if replay:
            entry = integers(run.extra, run.count)
        place, arrival, reward = model[2 * entry], model[2 * entry + 1], rewards[entry]
        ahead = row_max(row_of(job.q, table + (arrival & ROW_BITS), arrival, job, how))
        target = where(arrival < 0, reward, reward + run.settings.gamma * ahead)
        nudge(run, job, how, place, target)


DYNA_Q = Learner(
    dyna_q, False, prepare_model, memory=lambda cells, *_: (cells, 3 * cells), pace=Pace.ALONE
)
