"""First-visit Monte Carlo control (Sutton and Barto, 2018, section 5.4).

`run.reals` holds the episode's rewards. `run.ints` holds two numbers per cell, the last episode
that visited it and its count of first visits, and then the episode's cells, with -1 for a repeat.
"""

from fastcliff.jit.cache import inline
from fastcliff.jit.vector import where
from fastcliff.kernels.episodes import finished
from fastcliff.kernels.one_step import nudge
from fastcliff.kernels.parts import How, Learner
from fastcliff.kernels.state import Job, Run


@inline
def forget_visits(run: Run, job: Job, how: How) -> None:
    for place in range(2 * job.world.cells):
        run.ints[place] = 0


@inline
def remember(run: Run, job: Job, how: How) -> None:
    cell, episode, step = run.cell, run.tally.episodes + 1, run.length - 1
    run.ints[2 * job.world.cells + step] = where(run.ints[2 * cell] == episode, -1, cell)
    run.ints[2 * cell], run.reals[step] = episode, run.reward


@inline
def learn_returns(run: Run, job: Job, how: How) -> None:
    """An episode that was cut off counts with the rewards it had; an unfinished one does not."""
    total = 0.0
    for step in range(run.length - 1 if finished(run, job) else -1, -1, -1):
        total = run.reals[step] + run.settings.gamma * total
        cell = run.ints[2 * job.world.cells + step]
        if cell >= 0:
            how.rule(run, job, how, run.table + cell, total)


@inline
def running_mean(run: Run, job: Job, how: How, place: int, total: float) -> None:
    count = 2 * (place - run.table) + 1
    run.ints[count] += 1
    job.q[place] += (total - job.q[place]) / run.ints[count]


def _episode(cells: int, longest: int, _: int) -> tuple[int, int]:
    return longest, 2 * cells + longest


MC = Learner(remember, False, forget_visits, learn_returns, _episode, running_mean)
MC_ALPHA = MC._replace(rule=nudge)
