"""One thread's work: a block of lanes, each of which takes the next run when its own is complete.

A single run is a chain of dependent loads and unpredictable branches. Many runs in lockstep have
neither, so the one-step learners advance in vectors for as long as there are runs to fill them.
"""

from functools import cache
from typing import Any

from numba import types
from numba.cpython.unsafe.numbers import leading_zeros, trailing_zeros

from fastcliff.jit.cache import compiled, inline, outline
from fastcliff.jit.generator import owing, reseed, settle
from fastcliff.jit.struct import View, at_address, copy, lanes_at, on_stack
from fastcliff.jit.threads import report, stopped
from fastcliff.jit.vector import bits, rarely
from fastcliff.kernels.episodes import assign_slot, by_steps, turn_over
from fastcliff.kernels.policy import act
from fastcliff.kernels.state import How, Job, Run
from fastcliff.kernels.world import move, over

LANES = 32
FEWEST = 3
"""Fewer runs than this are faster one by one than in a vector."""
_BLOCK, _SPARE, _JOB = View(Run, 1, LANES), View(Run), View(Job)


@cache
def kernel(how: How, cached: bool) -> Any:
    """The task for `spread` that trains the runs of the `Job` at an address."""

    def train(thread: int, address: int) -> None:
        job, lanes, spare = at_address(_JOB, address), on_stack(_BLOCK), on_stack(_SPARE)
        _set_up(lanes, job, thread, how.width)
        busy = job.lanes
        ended, steps, episodes = (1 << busy) - 1, 0, 0
        while ended:
            while ended:  # From the top down, so that a lane that moves has had its turn.
                lane = 63 - leading_zeros(ended)
                ended ^= 1 << lane
                run = lanes_at(lanes, lane, 1)
                steps, episodes = steps + run.length, episodes + (run.length > 0)
                if not turn_over(run, job, how):
                    busy -= 1
                    _swap(run, lanes_at(lanes, busy, 1), spare)
                elif how.chooses_first:
                    act(run, job, how)
            if steps > 2**16 or not busy:
                report(job.monitor, steps, steps if by_steps(job) else episodes)
                steps = episodes = 0
            if busy:
                ended = how.advance(lanes, busy, job, how)

    signature = types.void(types.int64, types.int64)
    return compiled(train, signature, str(how) if cached else None, _nrt=False)


@inline
def slots(lanes: int, width: int) -> int:
    """Working memory for this many lanes: idle ones in the last vector step along too."""
    return (lanes + width - 1) // width * width if lanes >= FEWEST else lanes


@inline
def _set_up(lanes: Run, job: Job, thread: int, width: int) -> None:
    """Threads take the first runs in turn, because neighbouring runs cost about the same."""
    count = slots(job.lanes, width)
    for lane in range(count):
        run = lanes_at(lanes, lane, 1)
        assign_slot(run, job, thread * count + lane)
        run.index = lane * job.threads + thread
        reseed(run.agent, 0, -1)


@outline
def _swap(one: Run, other: Run, spare: Run) -> None:
    rarely()
    copy(spare, one)
    copy(one, other)
    copy(other, spare)


@inline
def one_by_one(lanes: Run, busy: int, job: Job, how: How) -> int:
    """Play the last busy lane to its episode's end. Return its bit, or zero if told to stop."""
    run = lanes_at(lanes, busy - 1, 1)
    while not stopped(job.monitor):
        how.step(run, job, how)
        if over(run):
            return 1 << busy - 1
    return 0


@inline
def in_lockstep(lanes: Run, busy: int, job: Job, how: How) -> int:
    """Step all lanes until an episode ends. Return a bit for each, or zero if told to stop.

    Several short loops overlap better in the CPU than one long one.
    """
    if busy < FEWEST:
        return one_by_one(lanes, busy, job, how)
    count = slots(busy, how.width)
    while not stopped(job.monitor):
        for first in range(0, count, how.width):
            how.before_move(lanes_at(lanes, first, how.width), job, how)
        for first in range(0, count, how.move_width):
            move(lanes_at(lanes, first, how.move_width), job, how)
        ended = owed = 0
        for first in range(0, count, how.width):
            run = lanes_at(lanes, first, how.width)
            how.after_move(run, job, how)
            owed |= owing(run.agent) << first
            ended |= bits(over(run)) << first
        while owed:
            settle(lanes_at(lanes, trailing_zeros(owed), 1).agent)
            owed &= owed - 1
        ended &= (1 << busy) - 1
        if ended:
            return ended
    return 0
