"""First-visit Monte Carlo control (Sutton and Barto, 2018, section 5.4).

`run.reals` holds each cell's return in this episode, or NaN, and then the episode's rewards.
`run.ints` holds each cell's count of first visits, and then the episode's cells.
"""

import math

from fastcliff.jit.cache import inline
from fastcliff.jit.struct import advanced
from fastcliff.kernels.episodes import finished
from fastcliff.kernels.one_step import nudge
from fastcliff.kernels.state import How, Job, Learner, Run


@inline
def forget_visits(run: Run, job: Job, how: How) -> None:
    for cell in range(job.world.cells):
        run.reals[cell], run.ints[cell] = math.nan, 0


@inline
def remember(run: Run, job: Job, how: How) -> None:
    entry = job.world.cells + run.length - 1
    run.ints[entry], run.reals[entry] = run.cell, run.reward


@inline
def learn_returns(run: Run, job: Job, how: How) -> None:
    """An episode that was cut off counts with the rewards it had; an unfinished one does not."""
    if not finished(run, job):
        return
    returns, rewards = run.reals, advanced(run.reals, job.world.cells)
    cells, total, first = advanced(run.ints, job.world.cells), 0.0, run.length
    for step in range(run.length - 1, -1, -1):  # Each cell is left with its first visit's return.
        cell, total = cells[step], rewards[step] + run.settings.gamma * total
        cells[first - 1] = cell  # Over steps already read, list the cells, once each.
        first -= math.isnan(returns[cell])
        returns[cell] = total
    for entry in range(first, run.length):
        how.rule(run, job, how, run.table + cells[entry], returns[cells[entry]])
        returns[cells[entry]] = math.nan


@inline
def running_mean(run: Run, job: Job, how: How, place: int, total: float) -> None:
    run.ints[place - run.table] += 1
    job.q[place] += (total - job.q[place]) / run.ints[place - run.table]


def _episode(cells: int, longest: int, _: int) -> tuple[int, int]:
    return cells + longest, cells + longest


MC = Learner(remember, False, forget_visits, learn_returns, _episode, running_mean)
MC_ALPHA = MC._replace(rule=nudge)
