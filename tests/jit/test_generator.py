import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastcliff.jit.generator import new_generator

seeds = st.integers(0, 2**63 - 1) | st.integers(0, 2**32 + 5)


def mixed_draws(seed, child, counts):
    rng = new_generator(seed, child)
    return [rng.random() if count == 0 else float(rng.integers(count)) for count in counts]


compiled_draws = numba.njit(mixed_draws)


@numba.njit
def normals(seed, count):
    rng = new_generator(seed, 0)
    return [rng.standard_normal() for _ in range(count)]


@given(seeds, st.lists(st.integers(0, 7) | st.integers(2**31, 2**32 - 1), min_size=1))
@pytest.mark.parametrize("child", [-1, 0, 1])
def test_draws_equal_numpy(child, seed, counts):
    """Counts near 2**31 are rejected about half the time."""
    rng = np.random.default_rng(seed)
    rng = rng if child < 0 else rng.spawn(2)[child]
    expected = [rng.integers(count) if count else rng.random() for count in counts]
    assert compiled_draws(seed, child, np.array(counts)) == expected
    assert mixed_draws(seed, child, counts) == expected


def test_golden_values():
    """NumPy promises only the raw stream, so these pin the rest."""
    drawn = compiled_draws(0, -1, np.array([0, 4, 4, 0]))
    assert drawn == [0.6369616873214543, 2, 1, 0.04097352393619469]


def test_normal_equals_numpy_into_the_tails():
    expected = np.random.default_rng(3).spawn(1)[0].standard_normal(1_000_000)
    assert np.abs(expected).max() > 3.66
    assert normals(3, len(expected)) == expected.tolist()
