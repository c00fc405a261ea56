"""Draws from the generators of many seeds at once. NumPy takes 10 µs to start each one."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numba import types
from numpy.typing import NDArray

from fastcliff.jit.cache import compiled
from fastcliff.jit.distributions import exponential
from fastcliff.jit.generator import new_generator


def for_each_seed(
    seeds: Sequence[int], child: int, uniforms: int, exponentials: int, normals: int
) -> list[NDArray[np.float64]]:
    """Three arrays with a row for each seed: so many of each draw, made in this order.

    They are `random`, `standard_exponential` and `standard_normal` of the seed's child generator.
    """
    found = [np.empty((len(seeds), count)) for count in (uniforms, exponentials, normals)]
    signature = types.void(types.int64[::1], types.int64, *[types.float64[:, ::1]] * 3)
    compiled(_fill, signature, _nrt=False)(np.array(seeds, np.int64), child, *found)
    return found


def _fill(seeds: Any, child: int, uniforms: Any, exponentials: Any, normals: Any) -> None:
    for row in range(len(seeds)):
        rng = new_generator(seeds[row], child)
        for item in range(uniforms.shape[1]):
            uniforms[row, item] = rng.random()
        for item in range(exponentials.shape[1]):
            exponentials[row, item] = exponential(rng)
        for item in range(normals.shape[1]):
            normals[row, item] = rng.standard_normal()
