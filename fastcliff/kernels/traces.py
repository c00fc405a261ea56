"""SARSA(λ) and Watkins's Q(λ), with replacing traces (Singh and Sutton, 1996).

The `run.count` live traces are listed, so a step costs what they do, whatever the table's size.
"""

from fastcliff.jit.cache import inline
from fastcliff.jit.vector import where
from fastcliff.kernels.one_step import backed_up
from fastcliff.kernels.policy import act
from fastcliff.kernels.rows import row_max
from fastcliff.kernels.state import How, Job, Learner, Run
from fastcliff.kernels.world import look, move

FAINTEST = 1e-9
"""A trace that has decayed below this is dropped."""


@inline
def sarsa_lambda(run: Run, job: Job, how: How) -> None:
    cell = run.cell
    move(run, job, how)
    act(run, job, how)
    _spread(run, job, how, cell, job.q[run.table + run.cell])


@inline
def q_lambda(run: Run, job: Job, how: How) -> None:
    """An action that was not greedy when it was drawn ends all traces (Watkins, 1989)."""
    cell = run.cell
    move(run, job, how)
    act(run, job, how)
    best = row_max(look(run, job, how))
    greedy = job.q[run.table + run.cell] == best
    _spread(run, job, how, cell, best)
    run.count = where(greedy, run.count, 0)


@inline
def _spread(run: Run, job: Job, how: How, cell: int, ahead: float) -> None:
    """Give each cell with a trace its share of the error, and let the traces decay."""
    cells, traces, q, table = run.ints, run.reals, job.q, run.table
    value = q[table + cell]
    error = backed_up(run, ahead) - value
    decay, live = run.settings.gamma * run.settings.trace_decay, 0
    for place in range(run.count):
        other, trace = cells[place], traces[place]
        q[table + other] += how.step_size(run, job, other) * error * trace
        cells[live], traces[live] = other, trace * decay
        live += (other != cell) & (trace * decay >= FAINTEST)
    q[table + cell] = value + how.step_size(run, job, cell) * error
    cells[live], traces[live] = cell, decay
    run.count = live + (decay >= FAINTEST)


@inline
def clear_traces(run: Run, job: Job, how: How) -> None:
    run.count = 0


def _lists(cells: int, *_: int) -> tuple[int, int]:
    return cells, cells


SARSA_LAMBDA = Learner(sarsa_lambda, True, close=clear_traces, memory=_lists)
Q_LAMBDA = Learner(q_lambda, True, close=clear_traces, memory=_lists)
