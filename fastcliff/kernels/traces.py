"""SARSA(λ) and Watkins's Q(λ), with replacing traces (Singh and Sutton, 1996).

The `run.count` live traces are listed, so a step costs what they do, whatever the table's size.
"""

from fastcliff.jit.cache import inline
from fastcliff.jit.vector import where
from fastcliff.kernels.one_step import backed_up
from fastcliff.kernels.rows import row_max
from fastcliff.kernels.state import How, Job, Learner, Run
from fastcliff.kernels.world import row_of

FAINTEST = 1e-9
"""A trace that has decayed below this is dropped."""


@inline
def sarsa_lambda(run: Run, job: Job, how: How) -> None:
    _spread(run, job, how, job.q[run.aim])


@inline
def q_lambda(run: Run, job: Job, how: How) -> None:
    """An action that was not greedy when it was drawn ends all traces (Watkins, 1989)."""
    best = row_max(row_of(job.q, run.here, run.arrival, job, how))
    greedy = job.q[run.aim] == best
    _spread(run, job, how, best)
    run.count = where(greedy, run.count, 0)


@inline
def _spread(run: Run, job: Job, how: How, ahead: float) -> None:
    """Give each cell with a trace its share of the error, and let the traces decay."""
    places, traces, q, taken = run.ints, run.reals, job.q, run.taken
    value = q[taken]
    error = backed_up(run, ahead) - value
    decay, live = run.settings.gamma * run.settings.trace_decay, 0
    for entry in range(run.count):
        place, trace = places[entry], traces[entry]
        q[place] += how.step_size(run, job, place) * error * trace
        places[live], traces[live] = place, trace * decay
        live += (place != taken) & (trace * decay >= FAINTEST)
    q[taken] = value + how.step_size(run, job, taken) * error
    places[live], traces[live] = taken, decay
    run.count = live + (decay >= FAINTEST)


@inline
def clear_traces(run: Run, job: Job, how: How) -> None:
    run.count = 0


def _lists(cells: int, *_: int) -> tuple[int, int]:
    return cells, cells


SARSA_LAMBDA = Learner(sarsa_lambda, True, close=clear_traces, memory=_lists, alone=True)
Q_LAMBDA = Learner(q_lambda, True, close=clear_traces, memory=_lists, alone=True)
