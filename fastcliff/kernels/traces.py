"""SARSA(λ) and Watkins's Q(λ), with replacing traces (Singh and Sutton, 1996).

The `run.count` live traces are listed, so a step costs what they do, whatever the table's size.
`run.reals` holds the traces. `run.ints` holds their places, and then each cell's latest entry.
"""

from fastcliff.jit.cache import inline
from fastcliff.jit.struct import Ints, advanced
from fastcliff.jit.vector import where
from fastcliff.kernels.one_step import backed_up
from fastcliff.kernels.rows import row_max
from fastcliff.kernels.state import How, Job, Learner, Pace, Run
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
    error = backed_up(run, ahead) - job.q[run.taken]
    decay, faint = run.settings.gamma * run.settings.trace_decay, -1
    _renew(run, job)
    for entry in range(run.count):
        place, trace = run.ints[entry], run.reals[entry]
        job.q[place] += how.step_size(run, job, place) * error * trace
        run.reals[entry] = trace * decay
        faint = where(trace * decay < FAINTEST, entry, faint)
    if faint >= 0:  # No two traces are of the same age, so no two fade at once.
        run.count -= 1
        _put(run, job, faint, run.ints[run.count], run.reals[run.count])


@inline
def _renew(run: Run, job: Job) -> None:
    """Set the last step's trace to one. Its cell's latest entry may be gone, or another's now."""
    latest = _entries(run, job)[run.taken]
    listed = (latest < run.count) & (run.ints[latest] == run.taken)
    _put(run, job, where(listed, latest, run.count), run.taken, 1.0)
    run.count += not listed


@inline
def _put(run: Run, job: Job, entry: int, place: int, trace: float) -> None:
    run.ints[entry], run.reals[entry], _entries(run, job)[place] = place, trace, entry


@inline
def _entries(run: Run, job: Job) -> Ints:
    return advanced(run.ints, job.world.cells - run.table)


@inline
def clear_traces(run: Run, job: Job, how: How) -> None:
    run.count = 0


def _lists(cells: int, *_: int) -> tuple[int, int]:
    return cells, 2 * cells


SARSA_LAMBDA = Learner(sarsa_lambda, True, close=clear_traces, memory=_lists, pace=Pace.ALONE)
Q_LAMBDA = SARSA_LAMBDA._replace(learn=q_lambda)
