"""The loops over a list of traces: in plain Python, and again for several entries at a time."""

from typing import Any

import numpy as np

from fastcliff.interface.declarations import key_dimensions
from fastcliff.jit.functions import by_type, inline
from fastcliff.jit.memory import data_of, items_at, set_items
from fastcliff.jit.tables import TableType, pointer_to
from fastcliff.jit.vector import WIDEST, where
from fastcliff.jit.words import bits, lowest_bit

FAINTEST = 1e-9
"""A trace that has decayed below this is dropped."""
FEW_VECTORS = 6
"""A table of up to so many vectors is faster to go through than a list of its live traces."""
_PLACES = np.arange(WIDEST)


def is_small(keys: Any) -> bool:
    """Whether the list should hold every key, live or not."""
    return False


@by_type(is_small)
def _is_small_in_vectors(keys: Any) -> Any:
    most = FEW_VECTORS * keys.scope.simd * (not keys.scope.masked)
    return lambda keys: len(keys) <= most


def _is_laid_out_as(table: Any, keys: Any) -> bool:
    """From their types: whether they are one run's, and `table` has one item for each key."""
    if keys.scope.width > 1:
        return False
    shape = key_dimensions(keys.layout.holds)
    return isinstance(table, TableType) and not table.given and table.layout.dimensions == shape


def add_to_live(table: Any, keys: Any, traces: Any, count: int, amount: Any, decay: Any) -> int:
    """Add to each listed item and decay its trace. Return what `Traces._drop` takes, or 0."""
    faint = 0
    for entry in range(count):
        table[keys[entry]] += amount * traces[entry]
        traces[entry] *= decay
        if abs(traces[entry]) < FAINTEST:
            faint = 2 * entry + 2 + (faint > 0)
    return faint


@by_type(add_to_live)
def _live_in_vectors(table: Any, keys: Any, *_: Any) -> Any:
    """The same, several entries at a time.

    Past the last are stale keys, with a trace of zero. One may repeat a live key in its vector,
    which is safe because of two stores to one item, that of the earlier lane stays.
    """
    if not _is_laid_out_as(table, keys):
        return add_to_live
    width = max(keys.scope.simd, 1)

    def in_vectors(table: Any, keys: Any, traces: Any, count: int, amount: Any, decay: Any) -> int:
        first = lanes = place = vectors = 0
        while first < count:
            old = items_at(pointer_to(traces), first, width)
            places = items_at(pointer_to(keys), first, width)
            values = pointer_to(table)[places]
            pointer_to(table)[places] = where(old != 0, values + amount * old, values)
            set_items(pointer_to(traces), first, old * decay)
            fading = bits((abs(old * decay) < FAINTEST) & (old != 0))
            lanes, place = where(fading, fading, lanes), where(fading, first, place)
            first, vectors = first + width, vectors + (fading != 0)
        if not lanes:
            return 0
        return 2 * (place + lowest_bit(lanes)) + 2 + (vectors > 1 or lanes & lanes - 1 != 0)

    return in_vectors


def add_to_all(
    table: Any, keys: Any, traces: Any, own: int, trace: Any, amount: Any, decay: Any
) -> None:
    """For a list of every key, in order. The entry `own` first gets `trace`."""
    traces[own] = trace
    for entry in range(len(keys)):
        if traces[entry] != 0 or entry == own:
            table[keys[entry]] += amount * traces[entry]
            traces[entry] = _decayed(traces[entry], decay)


@by_type(add_to_all)
def _all_in_vectors(table: Any, keys: Any, *_: Any) -> Any:
    """`own` is set in a register, since loading a vector would wait for a store of one item."""
    if not _is_laid_out_as(table, keys):
        return add_to_all
    width = max(keys.scope.simd, 1)

    def in_vectors(
        table: Any, keys: Any, traces: Any, own: int, trace: Any, amount: Any, decay: Any
    ) -> None:
        places, first = items_at(data_of(_PLACES), 0, width), 0
        while first < len(keys):
            is_own, values = places == own - first, items_at(pointer_to(table), first, width)
            old = where(is_own, trace, items_at(pointer_to(traces), first, width))
            values = where(is_own | (old != 0), values + amount * old, values)
            set_items(pointer_to(table), first, values)
            set_items(pointer_to(traces), first, _decayed(old, decay))
            first += width

    return in_vectors


@inline
def _decayed(trace: Any, decay: Any) -> Any:
    return where(abs(trace * decay) < FAINTEST, 0.0, trace * decay)
