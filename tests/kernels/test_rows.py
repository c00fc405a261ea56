import numba
import numpy as np
from numba import types

from fastcliff.jit.memory import Pointer
from fastcliff.jit.struct import at_address
from fastcliff.kernels.rows import group_at

INTS = Pointer(types.int64)


def test_a_kernel_does_not_depend_on_those_compiled_before_it():
    """Groups of two, of three, and then of two again, in one process."""
    table = np.arange(100)
    for length in 2, 3, 2:

        def first_of_fifth(address):
            return group_at(at_address(INTS, address), 5, length)[0]  # noqa: B023

        assert numba.njit(first_of_fifth)(table.ctypes.data) == 5 * length
