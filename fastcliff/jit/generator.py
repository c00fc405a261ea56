"""NumPy's default generator, compiled: SeedSequence, PCG64 (O'Neill, 2014) and uniform draws.

Constants are typed: Numba turns a scalar uint64 that meets a plain literal into a signed number.
"""

import math
from importlib import import_module
from typing import TYPE_CHECKING, Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, overload

from fastcliff.jit.functions import by_type, inline, outline
from fastcliff.jit.hints import held, rarely, seldom
from fastcliff.jit.struct import Int, View, Word, lanes_at, on_stack
from fastcliff.jit.vector import I64, where
from fastcliff.jit.words import as_real, bits, rotate_right, signed, unsigned

ZERO, ONE, LOW = map(np.uint64, (0, 1, 2**32 - 1))
NO_SPARE = -1
_BITS_OF_ONE = np.uint64(0x3FF << 52)
_MULTIPLIER = 0x2360ED051FC65DA44385DF649FCCF645
_M0, _M1, _M2, _M3 = (np.uint64(_MULTIPLIER >> shift & 2**32 - 1) for shift in range(0, 128, 32))


class Generator:
    """PCG64, kept one output ahead so that a draw never waits for the multiplications."""

    high: Word
    low: Word
    increment_high: Word
    increment_low: Word
    upcoming: Word
    spare: Int
    """The unused half of the last output, or `NO_SPARE`."""
    owes: Int
    scratch: Int
    idle: Int
    """Set in a lane that only fills up a vector. Its draws are never at fault."""

    if TYPE_CHECKING:
        width: int


GENERATOR = View(Generator)


@intrinsic
def _step_alone(typing: Any, high: Any, low: Any, add_high: Any, add_low: Any) -> Any:
    """The step as one 128-bit product, which scalar hardware does best."""

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        wide = ir.IntType(128)
        parts = [builder.zext(arg, wide) for arg in args]
        state, add = (builder.or_(builder.shl(parts[i], wide(64)), parts[i + 1]) for i in (0, 2))
        state = builder.add(builder.mul(state, wide(_MULTIPLIER)), add)
        halves = [builder.trunc(half, I64) for half in (builder.lshr(state, wide(64)), state)]
        return context.make_tuple(builder, signature.return_type, halves)

    return types.UniTuple(types.uint64, 2)(high, low, add_high, add_low), codegen


@inline
def _step_in_pieces(high: Any, low: Any, add_high: Any, add_low: Any) -> tuple[Any, Any]:
    """The step in 32-bit pieces, as vectors need. No partial sum can overflow, so none carries."""
    bottom, top = low & LOW, low >> 32
    m0, m1 = held(_M0, low) & LOW, held(_M1, low) & LOW
    first = bottom * m0 + (add_low & LOW)
    second = top * m0 + (add_low >> 32) + (first >> 32)
    third = bottom * m1 + (second & LOW)
    carried = top * m1 + (second >> 32) + (third >> 32)
    wrapped = low * held(_M3 << 32 | _M2, low) + high * held(_M1 << 32 | _M0, low)
    return carried + wrapped + add_high, third << 32 | first & LOW


def _step_with_whole_products(high: Any, low: Any, add_high: Any, add_low: Any) -> tuple[Any, Any]:
    """AVX-512 multiplies whole words, so the next step need not wait for the pieces."""
    following = low * held(_M1 << 32 | _M0, low) + add_low
    return _step_in_pieces(high, low, add_high, add_low)[0], following


def _step(high: Any, low: Any, add_high: Any, add_low: Any) -> Any:
    """The next state's two halves."""


@by_type(_step)
def _step_for(high: Any, *_: Any) -> Any:
    if high == types.uint64:
        return lambda high, low, add_high, add_low: _step_alone(high, low, add_high, add_low)
    return _step_with_whole_products if high.width == 8 else _step_in_pieces


@inline
def raw(rng: Generator) -> Any:
    """The next 64 bits."""
    drawn = rng.upcoming
    high, low = _step(rng.high, rng.low, rng.increment_high, rng.increment_low)
    rng.high, rng.low, rng.upcoming = high, low, rotate_right(high ^ low, high >> 58)
    return drawn


@inline
def raw_where(rng: Generator, wanted: Any) -> None:
    """Use up the next 64 bits in some lanes only."""
    high, low, upcoming = rng.high, rng.low, rng.upcoming
    raw(rng)
    rng.high, rng.low = where(wanted, rng.high, high), where(wanted, rng.low, low)
    rng.upcoming = where(wanted, rng.upcoming, upcoming)


def ticket(rng: Any) -> Any:
    """`random()` times 2**53: an integer, to compare with a `threshold`."""
    return int(rng.random() * 2.0**53)


@by_type(ticket)
def _ticket_for(rng: Any) -> Any:
    return lambda rng: signed(raw(rng) >> 11)


@inline
def threshold(probability: Any) -> Any:
    """The integer that a `ticket` is below exactly when `random()` is below `probability`."""
    return np.int64(math.ceil(probability * 2.0**53))


@inline
def random(rng: Generator) -> Any:
    """Uniform in [0, 1)."""
    if rng.width == 1:
        return ticket(rng) * 2.0**-53
    word = raw(rng)  # AVX2 cannot convert an integer, so the float is put together from its bits.
    return as_real(word >> 12 | _BITS_OF_ONE) - 1.0 + where(signed(word << 52) < 0, 2.0**-53, 0.0)


def integers(rng: Generator, count: Any) -> Any:
    """Uniform in [0, count) for a count below 2**32 (Lemire, 2019). One choice draws nothing."""
    if count <= 1:
        return 0
    while True:
        word, rng.spare = unsigned(rng.spare), NO_SPARE
        if signed(word) < 0:
            word = raw(rng)
            rng.spare = signed(word >> 32)
        product = (word & LOW) * unsigned(count)
        rest = signed(product & LOW)
        if rest >= count or rest >= 2**32 % count:
            return signed(product >> 32)


@by_type(integers)
def _integers_for(rng: Any, count: Any) -> Any:
    width = rng.width

    def in_lanes(rng: Generator, count: Any) -> Any:
        """Few lanes use up an output, so those are only marked; see `owing`."""
        several, spare = count > held(1, count), rng.spare
        product = (where(spare < 0, rng.upcoming, spare) & LOW) * (unsigned(count) & LOW)
        if seldom(bits(signed(product & LOW) < count)):  # It may be rejected: 1 in 2**30.
            rng.scratch, lane = count, width
            while lane:
                lane -= 1
                one = lanes_at(rng, lane, 1)
                one.scratch, one.owes = integers(one, one.scratch), 0
            return rng.scratch
        rng.spare, rng.owes = where(several, NO_SPARE, spare), where(several, spare, 0)
        return signed(product >> 32)

    return integers if width == 1 else in_lanes


@inline
def owing(rng: Generator) -> int:
    """A bit for each lane that `integers` has just left to `settle` before its next draw."""
    return bits(rng.owes < 0)


@inline
def settle(rng: Generator) -> None:
    rng.spare = signed(raw(rng) >> 32)


_HASH_IN, _HASH_OUT = (
    tuple(np.uint64(first * factor**power % 2**32) for power in range(count))
    for first, factor, count in ((0x43B0D7E5, 0x931E8875, 21), (0x8B51F9DD, 0x58F38DED, 9))
)
_MIX_LEFT, _MIX_RIGHT = np.uint64(0xCA01F9DD), np.uint64(0x4973F715)


@inline
def _hash(word: Any, constants: Any, place: int) -> Any:
    word = (word ^ constants[place]) * constants[place + 1] & LOW
    return word ^ word >> 16


@inline
def _mix(word: Any, other: Any, place: int) -> Any:
    word = (_MIX_LEFT * word - _MIX_RIGHT * _hash(other, _HASH_IN, place)) & LOW
    return word ^ word >> 16


@inline
def _pair(low: Any, high: Any, place: int) -> Any:
    return _hash(low, _HASH_OUT, place) | _hash(high, _HASH_OUT, place + 1) << 32


@outline
def reseed(rng: Generator, seed: Any, child: int) -> None:
    """Start `rng` as `default_rng(seed)` if `child` is -1, else as that generator's child."""
    rarely()
    _start(rng, seed, child)


@inline
def _start(rng: Generator, seed: Any, child: int) -> None:
    """Inside a loop over children, the compiler mixes the seed only once."""
    a, b = _hash(unsigned(seed) & LOW, _HASH_IN, 0), _hash(unsigned(seed) >> 32, _HASH_IN, 1)
    c, d = _hash(ZERO, _HASH_IN, 2), _hash(ZERO, _HASH_IN, 3)
    b, c, d = _mix(b, a, 4), _mix(c, a, 5), _mix(d, a, 6)
    a, c, d = _mix(a, b, 7), _mix(c, b, 8), _mix(d, b, 9)
    a, b, d = _mix(a, c, 10), _mix(b, c, 11), _mix(d, c, 12)
    a, b, c = _mix(a, d, 13), _mix(b, d, 14), _mix(c, d, 15)
    if child >= 0:
        key = unsigned(child)
        a, b, c, d = _mix(a, key, 16), _mix(b, key, 17), _mix(c, key, 18), _mix(d, key, 19)
    stream_high, stream_low = _pair(a, b, 4), _pair(c, d, 6)
    rng.increment_high, rng.increment_low = (
        stream_high << 1 | stream_low >> 63,
        stream_low << 1 | ONE,
    )
    rng.low = _pair(c, d, 2) + rng.increment_low
    rng.high = _pair(a, b, 0) + rng.increment_high + where(rng.low < rng.increment_low, ONE, ZERO)
    rng.spare = NO_SPARE
    raw(rng)
    raw(rng)


def new_generator(seed: int, child: int) -> Any:
    """A generator as `reseed` starts it: NumPy's own in Python, and on the stack in a kernel."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=[child] * (child >= 0)))


@overload(new_generator, inline="always", strict=False)
def _new_generator(seed: Any, child: Any) -> Any:
    def create(seed: Any, child: Any) -> Any:
        rng = on_stack(GENERATOR, 0)
        _start(rng, np.int64(seed), child)
        return rng

    return create


import_module("fastcliff.jit.distributions")  # It gives `Generator` its methods.
