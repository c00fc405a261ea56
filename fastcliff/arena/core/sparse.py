"""The sparse table: an open-addressing index of state keys, over blocks of cells.

The cells of one key lie side by side, so a decision costs one probe however many actions it weighs.
A full block moves to the end of the pool with twice the room. Nothing here allocates: when space
runs out, `record` says so and Python makes more.
"""

from typing import Any

import numpy as np

from fastcliff.jit.functions import inline
from fastcliff.jit.words import unsigned

SLOT = np.dtype([("key", "i8"), ("start", "i4"), ("count", "i4")], align=True)
"""A state key and its block. It is vacant while `count` is 0."""
CELL = np.dtype(
    [
        ("label", "i4"),  # The action key.
        ("action", "i4"),  # The one action that was played under it, or MIXED.
        ("visits", "i8"),
        ("mean", "f8"),
        ("squares", "f8"),  # The sum of squared deviations from the mean.
        ("stamp", "i8"),  # The last episode that counted here.
    ],
    align=True,
)
MIXED = -1

_MOVED = -1
_GOLDEN = np.int64(0x9E3779B97F4A7C15 - 2**64)


@inline
def cell_at(cells: Any, index: int) -> Any:
    """`cells[index]`. Unsigned, an index needs no test of whether it counts from the end."""
    return cells[unsigned(index)]


@inline
def find(slots: Any, first: int, bits: int, key: int) -> Any:
    """The slot that holds `key` or would, among `2**bits` from `first` (Fibonacci hashing)."""
    mask = (1 << bits) - 1
    place: Any = np.int64(key) * _GOLDEN >> 64 - bits & mask
    while True:
        slot = slots[unsigned(first + place)]
        if slot["count"] == 0 or slot["key"] == key:
            return slot
        place = place + 1 & mask


def fill_index(slots: Any, bits: int, entries: Any) -> None:
    """Put `entries`, whose keys are distinct, into vacant `slots`."""
    for entry in entries:
        slot = find(slots, 0, bits, entry["key"])
        slot["key"], slot["start"], slot["count"] = entry["key"], entry["start"], entry["count"]


@inline
def _cell_of(cells: Any, slot: Any, label: int) -> int:
    found = -1
    for index in range(slot["start"], slot["start"] + slot["count"]):
        found = index if cell_at(cells, index)["label"] == label else found
    return found


@inline
def _add_cell(slots: Any, cells: Any, usage: Any, slot: Any, move: Any) -> int:
    """Append an empty cell to a slot's block, and return its index; -1 if there is no room."""
    count = np.int64(slot["count"])
    if count & count - 1 == 0:  # Blocks hold a power of two, so this one is full.
        room = max(1, 2 * count)
        if usage["pool"] + room > len(cells) or 2 * usage["keys"] >= len(slots):
            return -1
        for offset in range(count):
            cells[usage["pool"] + offset] = cells[slot["start"] + offset]
            cells[slot["start"] + offset]["label"] = _MOVED
        slot["key"], slot["start"] = move["key"], usage["pool"]
        usage["pool"] += room
        usage["keys"] += count == 0
    slot["count"] = count + 1
    cell = cells[slot["start"] + count]
    cell["label"], cell["action"] = move["label"], move["action"]
    return slot["start"] + count


@inline
def record(
    slots: Any, cells: Any, bits: int, usage: Any, move: Any, reward: float, stamp: int
) -> bool:
    """Count `reward` in the cell of `move` (Welford, 1962), or return False for want of room.

    A cell counts each episode once, by its rising `stamp`. That is the first-visit rule, and it
    also lets an episode be recorded again from its start after the table has grown.
    """
    index = move["cell"]
    if index < 0 or cell_at(cells, index)["label"] == _MOVED:
        slot = find(slots, 0, bits, move["key"])
        index = _cell_of(cells, slot, move["label"])
        index = _add_cell(slots, cells, usage, slot, move) if index < 0 else index
        if index < 0:
            return False
    cell = cell_at(cells, index)
    if cell["action"] != move["action"]:
        cell["action"] = MIXED
    if cell["stamp"] < stamp:
        cell["stamp"] = stamp
        cell["visits"] += 1
        surprise = reward - cell["mean"]
        cell["mean"] += surprise / cell["visits"]
        cell["squares"] += surprise * (reward - cell["mean"])
    return True


def record_all(
    slots: Any, cells: Any, bits: int, usage: Any, moves: Any, rewards: Any, stamps: Any
) -> int:
    """`record` each of `moves` in turn, and return how many found room."""
    for place in range(len(moves)):
        if not record(slots, cells, bits, usage[0], moves[place], rewards[place], stamps[place]):
            return place
    return len(moves)
