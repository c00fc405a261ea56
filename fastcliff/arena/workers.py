"""Threads for the arena's kernels, which release the GIL.

They are Python's and not prange's, because a table returns to Python to grow, and because a user's
game may raise an exception, which prange would lose.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def map_threads(
    work: Callable[[Item], Result], items: Sequence[Item], threads: int
) -> list[Result]:
    """`work` of every item, in order. An exception or Ctrl-C drops those not yet begun."""
    if min(threads, len(items)) <= 1:
        return list(map(work, items))
    pool = ThreadPoolExecutor(threads)
    try:
        return list(pool.map(work, items))
    finally:
        pool.shutdown(cancel_futures=True)
