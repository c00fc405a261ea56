"""SARSA(λ) and Watkins's Q(λ), with replacing traces (Singh and Sutton, 1996).

The `run.count` live traces are listed, so a step costs what they do, whatever the table's size.
`run.reals` holds the traces. `run.ints` holds each cell's latest entry, and then their places.
The list is read in whole vectors, so its unused entries name the spare place after the table.
"""

import math

from numba.cpython.unsafe.numbers import trailing_zeros

from fastcliff.jit.cache import inline
from fastcliff.jit.memory import items_at, set_items
from fastcliff.jit.struct import Ints, advanced
from fastcliff.jit.vector import WIDEST, bits, where
from fastcliff.kernels.one_step import backed_up
from fastcliff.kernels.parts import How, Learner, Pace
from fastcliff.kernels.state import Job, Run
from fastcliff.kernels.vocabulary import row_max
from fastcliff.kernels.world import row_of

FAINTEST = 1e-9
"""A trace that has decayed below this is dropped."""


@inline
def sarsa_lambda(run: Run, job: Job, how: How) -> None:
    _learn(run, job, how, job.q[run.aim])


@inline
def q_lambda(run: Run, job: Job, how: How) -> None:
    """An action that was not greedy when it was drawn ends all traces (Watkins, 1989)."""
    best = row_max(row_of(job.q, run.here, run.arrival, job, how))
    greedy = job.q[run.aim] == best
    _learn(run, job, how, best)
    if not greedy:
        clear_traces(run, job, how)


@inline
def _learn(run: Run, job: Job, how: How, ahead: float) -> None:
    taken, places, value = run.taken, _places(run, job), job.q[run.taken]
    error, decay = backed_up(run, ahead) - value, run.settings.gamma * run.settings.trace_decay
    entry = run.ints[taken - run.table]
    entry = where(places[entry] == taken, entry, run.count)
    faint = _spread(run, job, how, error, decay)
    job.q[taken] = value + how.step_size(run, job, taken) * error
    if decay >= FAINTEST:
        _put(run, job, entry, taken, decay)
        run.count += entry == run.count
    if faint >= 0 and faint != entry:
        run.count -= 1
        _put(run, job, faint, places[run.count], run.reals[run.count])
        _drop(run, job, run.count)


@inline
def _spread(run: Run, job: Job, how: How, error: float, decay: float) -> int:
    """Share out the error, and return the entry that fades, or -1. No two are of the same age."""
    faint = -1
    for first in range(0, run.count, how.width):
        places = items_at(_places(run, job), first, how.width)
        traces = items_at(run.reals, first, how.width)
        job.q[places] += how.step_size(run, job, places) * error * traces
        set_items(run.reals, first, traces * decay)
        fading = bits(traces * decay < FAINTEST)
        faint = where(fading, first + trailing_zeros(fading), faint)
    return faint


@inline
def _places(run: Run, job: Job) -> Ints:
    return advanced(run.ints, job.world.cells)


@inline
def _put(run: Run, job: Job, entry: int, place: int, trace: float) -> None:
    _places(run, job)[entry], run.reals[entry], run.ints[place - run.table] = place, trace, entry


@inline
def _drop(run: Run, job: Job, entry: int) -> None:
    _places(run, job)[entry], run.reals[entry] = run.table + job.world.cells, math.nan


@inline
def clear_traces(run: Run, job: Job, how: How) -> None:
    for entry in range(run.count):
        _drop(run, job, entry)
    run.count = 0


@inline
def prepare_traces(run: Run, job: Job, how: How) -> None:
    run.count = job.world.cells + WIDEST
    clear_traces(run, job, how)


def _lists(cells: int, *_: int) -> tuple[int, int]:
    return cells + WIDEST, 2 * cells + WIDEST


SARSA_LAMBDA = Learner(sarsa_lambda, True, prepare_traces, clear_traces, _lists, pace=Pace.ALONE)
Q_LAMBDA = SARSA_LAMBDA._replace(learn=q_lambda)
