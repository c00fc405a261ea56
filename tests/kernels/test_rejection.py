"""A three-way tie is rejected once in 2**32 draws, so the state that does it is crafted."""

import numba
import numpy as np
import pytest

from fastcliff.jit import struct
from fastcliff.jit.generator import Generator, integers, owing, raw, settle
from fastcliff.jit.struct import View, at_address, lanes_at

BLOCK = View(Generator, 1, 8)
MULTIPLIER = 0x2360ED051FC65DA44385DF649FCCF645


def about_to_yield(word):
    """A NumPy generator whose next output is `word`: a state below 2**64 is its own output."""
    source = np.random.PCG64(0)
    state = source.state
    before = (word - state["state"]["inc"]) * pow(MULTIPLIER, -1, 2**128) % 2**128
    source.state = state | {"state": state["state"] | {"state": before}}
    return np.random.Generator(source)


@pytest.mark.parametrize("width", [1, 4, 8])
def test_rejection_in_some_lanes(width):
    @numba.njit
    def draw(address, counts, drawn):
        block = at_address(BLOCK, address)
        for lane in range(8):
            raw(lanes_at(block, lane, 1))
        for turn in range(len(drawn)):
            for first in range(0, 8, width):
                lanes = lanes_at(block, first, width)
                lanes.scratch = integers(lanes, lanes.scratch * 0 + counts[turn])
                owed = owing(lanes)
                for lane in range(width):
                    if owed >> lane & 1:
                        settle(lanes_at(block, first + lane, 1))
            for lane in range(8):
                drawn[turn, lane] = lanes_at(block, lane, 1).scratch

    words = [0, 5 << 32, 77, 2**64 - 1, 123456789123, 0, 2**32, 2**63]
    generators = [about_to_yield(word) for word in words]
    block = np.zeros((len(struct.dtype(Generator)), 8), np.uint64)
    for lane, rng in enumerate(generators):
        state = rng.bit_generator.state["state"]
        block[:4, lane] = divmod(state["state"], 2**64) + divmod(state["inc"], 2**64)
    counts, drawn = np.array([3, 3, 1, 4, 3, 6]), np.zeros((6, 8), int)
    draw(block.ctypes.data, counts, drawn)
    assert drawn.tolist() == [[rng.integers(count) for rng in generators] for count in counts]
    assert about_to_yield(0).bit_generator.random_raw() == 0
