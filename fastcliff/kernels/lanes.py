"""One thread's work: a block of lanes, each of which takes the next run when its own is complete.

A single run is a chain of dependent loads and unpredictable branches. Many runs in lockstep have
neither, so runs advance in vectors for as long as there are enough to fill one.
"""

from typing import TYPE_CHECKING, Any

from numba import types

from fastcliff.jit.cache import compiled
from fastcliff.jit.functions import inline, outline
from fastcliff.jit.generator import owing, reseed, settle
from fastcliff.jit.hints import rarely
from fastcliff.jit.memory import prefetch
from fastcliff.jit.struct import View, at_address, copy, get_word, lanes_at, on_stack, set_word
from fastcliff.jit.threads import report, stopped
from fastcliff.jit.words import bits, highest_bit, lowest_bit
from fastcliff.kernels import environment
from fastcliff.kernels.episodes import by_steps, can_restart, is_recent, restart, turn_over
from fastcliff.kernels.recording import add_to_curve, add_to_recent, assign_slot
from fastcliff.kernels.records import FIRST_SETTING, JOB, Job, Run
from fastcliff.kernels.steps import act, choose, count, learn, step

if TYPE_CHECKING:
    from fastcliff.kernels.variant import Variant

LANES = 48
FEWEST = 3
"""Fewer runs than this are faster one by one than in a vector."""
BLOCK = View(Run, 1, LANES)


def kernel(variant: "Variant") -> Any:
    """The task for `spread` that trains the runs of the `Job` at an address."""

    def train(thread: int, address: int) -> None:
        job = on_stack(JOB, 0)  # There, the compiler may read its fields ahead of any check.
        copy(job, at_address(JOB, address))
        _train(thread, job, variant)

    return compiled(train, types.void(types.int64, types.int64), variant.key, _nrt=False)


@inline
def _train(thread: int, job: Job, variant: "Variant") -> None:
    lanes, busy = on_stack(BLOCK, variant.extra_words), job.lanes
    _set_up(lanes, job, thread, variant.width, variant.words, variant.tables)
    ended, steps, episodes = (1 << busy) - 1, 0, 0
    while ended:
        while ended:  # From the top down, so that a lane that moves has had its turn.
            lane = highest_bit(ended)
            ended ^= 1 << lane
            run = lanes_at(lanes, lane, 1)
            length = run.length
            if not turn_over(run, job, variant):
                busy -= 1
                _retire(run, lanes_at(lanes, busy, 1), variant.words + variant.tables)
            elif run.length:  # The episode goes on.
                continue
            steps, episodes = steps + length, episodes + (length > 0)
        if steps > 2**16 or not busy:
            report(job.monitor, steps, steps if by_steps(job) else episodes)
            steps = episodes = 0
        if variant.lockstep and busy >= FEWEST:
            ended = _in_lockstep(lanes, busy, job, variant)
        elif busy:
            ended = _alone(lanes, busy, job, variant)


@inline
def slots(lanes: int, width: int) -> int:
    """Working memory for this many lanes: idle ones in the last vector step along too."""
    return (lanes + width - 1) // width * width if lanes >= FEWEST else lanes


@outline
def _set_up(lanes: Run, job: Job, thread: int, width: int, words: int, tables: int) -> None:
    """Threads take the first runs in turn, because neighbouring runs cost about the same."""
    rarely()
    used = slots(job.lanes, width)
    for lane in range(used):
        run = lanes_at(lanes, lane, 1)
        assign_slot(run, job, thread * used + lane, words, tables)
        run.index, run.rng.idle = lane * job.threads + thread, lane >= job.lanes
        run.env_rng.idle = run.side_rng.idle = run.rng.idle
        for rng in run.rng, run.env_rng, run.side_rng:
            reseed(rng, 0, -1)  # Left at zero, an idle lane's would never come to an end.


@outline
def _retire(run: Run, last: Run, words: int) -> None:
    """A lane has no run left. The last busy one takes its place."""
    rarely()
    run.rng.idle = run.env_rng.idle = run.side_rng.idle = 1
    for number in range(FIRST_SETTING + words):
        word = get_word(run, number)
        set_word(run, number, get_word(last, number))
        set_word(last, number, word)


@inline
def _alone(lanes: Run, busy: int, job: Job, variant: "Variant") -> int:
    """Play the last busy lane to its episode's end. Return its bit, or zero if told to stop."""
    run = lanes_at(lanes, busy - 1, 1)
    while not stopped(job.monitor):
        for _ in range(256 if variant.lockstep else 16):  # Between polls, it stays in registers.
            if step(run, job, variant):
                return 1 << busy - 1
    return 0


@inline
def _in_lockstep(lanes: Run, busy: int, job: Job, variant: "Variant") -> int:
    """Step all lanes until an episode ends. Return a bit for each, or zero if told to stop.

    Each phase is a loop, so that it can read the indices that the last one stored as plain
    integers. Branches that cannot be predicted come last, where the CPU has work in hand.
    """
    restarts = 0
    while not stopped(job.monitor):
        if variant.chooses_first:
            ended = _all_move(lanes, busy, job, variant)
            owed = _all_choose(lanes, busy, job, variant)
        else:
            for first in range(0, busy, variant.act_width):
                variant.draw(lanes_at(lanes, first, variant.act_width), job)
            owed = _all_choose(lanes, busy, job, variant)
            ended = _all_move(lanes, busy, job, variant)
        if not variant.learns_as_it_chooses:
            for first in range(0, busy, variant.learn_width):
                learn(lanes_at(lanes, first, variant.learn_width), job, variant)
        _settle(lanes, owed)
        if (
            variant.restarts_together
            and restarts < 2**10
            and _all_restart(lanes, busy, job, variant)
        ):
            restarts += 1
        elif ended:
            if restarts:
                report(job.monitor, busy * restarts, busy * restarts)
            return ended
    return 0


@inline
def _settle(lanes: Run, owed: int) -> None:
    while owed:
        settle(lanes_at(lanes, lowest_bit(owed), 1).rng)
        owed &= owed - 1


@inline
def _all_restart(lanes: Run, busy: int, job: Job, variant: "Variant") -> bool:
    """Begin every lane's next episode, unless one of them needs more than that."""
    ready = recent = owed = 0
    for first in range(0, busy, variant.width):
        runs = lanes_at(lanes, first, variant.width)
        ready |= bits(can_restart(runs)) << first
        recent |= bits(is_recent(runs, job)) << first
    if ~ready & (1 << busy) - 1:
        return False
    for lane in range(busy if recent & (1 << busy) - 1 else 0):
        run = lanes_at(lanes, lane, 1)
        add_to_recent(run, run.total, 1)
    for lane in range(busy if job.bins else 0):
        run = lanes_at(lanes, lane, 1)
        add_to_curve(run, job, run.total, 1)
    for first in range(0, busy, variant.width):
        restart(lanes_at(lanes, first, variant.width), job, variant)
    if variant.chooses_first:
        for first in range(0, busy, variant.act_width):
            runs = lanes_at(lanes, first, variant.act_width)
            act(runs, job, variant)
            if variant.defers and variant.act_width > 1:
                owed |= owing(runs.rng) << first
        _settle(lanes, owed)
    return True


@inline
def _all_move(lanes: Run, busy: int, job: Job, variant: "Variant") -> int:
    """Return a bit for each episode that ends. A draw computes while the move waits on memory."""
    if variant.simulator is not None:
        for lane in range(busy):
            environment.simulate(lanes_at(lanes, lane, 1), job, variant.simulator)
        for lane in range(busy):  # In a shorter loop, the CPU overlaps more lanes.
            environment.observe(lanes_at(lanes, lane, 1), job, variant.simulator)
    elif not variant.shape.branches:
        for first in range(0, busy, variant.width):
            environment.locate(lanes_at(lanes, first, variant.width), job, variant.shape)
        for lane in range(slots(busy, variant.width)):
            environment.narrow(lanes_at(lanes, lane, 1), job)
    ended = 0
    for first in range(0, busy, variant.width):
        run = lanes_at(lanes, first, variant.width)
        if variant.simulator is None:
            environment.move(run, job, variant.shape)
        if variant.shape.large:
            prefetch(job.q, run.here)
            prefetch(job.visits, run.here)
        if variant.count_width == variant.width:
            ended |= bits(count(run, job, variant)) << first
        if variant.chooses_first and variant.act_width == variant.width:
            variant.draw(run, job)
    if variant.count_width < variant.width:
        for lane in range(busy):
            ended |= bits(count(lanes_at(lanes, lane, 1), job, variant)) << lane
    return ended & (1 << busy) - 1


@inline
def _all_choose(lanes: Run, busy: int, job: Job, variant: "Variant") -> int:
    """Return a bit for each generator that is left to `settle`."""
    owed = 0
    for first in range(0, busy, variant.act_width):
        run = lanes_at(lanes, first, variant.act_width)
        if variant.chooses_first and variant.act_width < variant.width:
            variant.draw(run, job)
        choose(run, job, variant)
        if variant.defers and variant.act_width > 1:
            owed |= owing(run.rng) << first
        if variant.learns_as_it_chooses:  # Then the two read the state's row once.
            learn(run, job, variant)
    return owed
