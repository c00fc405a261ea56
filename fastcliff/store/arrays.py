"""Wraps NumPy arrays as Arrow arrays and back. pyarrow's own converters import pandas (0.4 s)."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray


def _bits(flags: NDArray[np.bool_]) -> pa.Buffer:
    return pa.py_buffer(np.packbits(flags, bitorder="little"))


def column(values: NDArray[Any], valid: NDArray[np.bool_] | None = None) -> pa.Array:
    """Numbers or booleans, null wherever `valid` is false."""
    values = np.ascontiguousarray(values)
    data = _bits(values) if values.dtype == bool else pa.py_buffer(values)
    nulls = None if valid is None or valid.all() else _bits(valid)
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [nulls, data])


def lists(items: NDArray[Any], counts: NDArray[np.int64] | int) -> pa.Array:
    """Cut the flat `items` into consecutive lists of the given lengths, or all of one length."""
    if isinstance(counts, int):
        counts = np.full(items.size // counts, counts)
    offsets = np.concatenate([[0], np.cumsum(counts)])
    return pa.LargeListArray.from_arrays(column(offsets), column(items.reshape(-1)))


def strings(texts: Sequence[str]) -> pa.Array:
    encoded = [text.encode() for text in texts]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.string(), len(encoded), buffers)
