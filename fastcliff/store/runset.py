"""A set of grid indices at one bit per run."""

import numpy as np
from numpy.typing import NDArray

Indices = NDArray[np.int64]


class RunSet:
    def __init__(self, size: int) -> None:
        self._bytes = np.zeros(size // 8 + 1, np.uint8)  # Untouched pages take no memory.

    def add(self, indices: Indices) -> None:
        np.bitwise_or.at(self._bytes, indices >> 3, _bit(indices))

    def holds(self, indices: Indices) -> NDArray[np.bool_]:
        return self._bytes[indices >> 3] & _bit(indices) != 0


def _bit(indices: Indices) -> NDArray[np.uint8]:
    return np.uint8(1) << (indices & 7).astype(np.uint8)
