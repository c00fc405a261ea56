"""Fits a job to the memory and disk at hand, or refuses it before any work."""

from dataclasses import dataclass
from pathlib import Path

from fastcliff.errors import InputError
from fastcliff.execution import resources
from fastcliff.execution.job import Cost
from fastcliff.jit.threads import usable

BATCH_BYTES = 48 * 2**20
"""The results of one batch, unless its threads need more runs than that to be busy."""
MOST_BATCH_BYTES = 2 * 2**30
COPIES = 3
"""Batches in memory at once: one in training, one being encoded, and its encoding."""
_WAY_OUT = "keep less with --keep runs or a larger --bin, or take fewer runs"


@dataclass(frozen=True)
class Fit:
    threads: int
    least: int
    """Runs in a batch that keeps every thread at full speed."""
    most: int
    """Runs in the largest batch."""

    def memory(self, cost: Cost, runs: int) -> int:
        """Bytes that `runs` take while they stream to a folder, besides the libraries'."""
        return self.threads * cost.scratch + COPIES * min(runs, self.most) * cost.memory


def fit(cost: Cost, threads: int | None, kept: int = 0) -> Fit:
    """Threads and batch sizes, if the results of `kept` runs also stay in memory."""
    room, each = resources.available_memory(), max(1, cost.memory)
    if kept * each + cost.scratch > room > cost.scratch + COPIES * each:
        raise InputError(
            f"{kept:,} runs need {size(kept * each)} of memory, over the limit of {size(room)} "
            f"available; give out= a folder, or {_WAY_OUT}"
        )
    need = cost.scratch + COPIES * each
    if need > room:
        way_out = "take a smaller problem" if cost.scratch > room else _WAY_OUT.partition(", or")[0]
        raise InputError(
            f"one run needs {size(need)} of memory, over the limit of {size(room)} available; "
            + way_out
        )
    room -= kept * each
    threads = usable(min(threads or resources.available_threads(), max(1, room // need)))
    spare = min((room - threads * cost.scratch) // (2 * COPIES), MOST_BATCH_BYTES)
    least = max(threads, min(threads * cost.together, spare // each))
    return Fit(threads, least, max(least, min(BATCH_BYTES, spare) // each))


def check_disk(cost: Cost, runs: int, out: Path, reclaimed: int = 0) -> None:
    free = resources.free_disk(out) + reclaimed
    if runs * cost.disk > free:
        raise InputError(
            f"{runs:,} runs need about {size(runs * cost.disk)} of disk, over the limit of "
            f"{size(free)} free at {out}; {_WAY_OUT}"
        )


def size(count: float) -> str:
    """A number of bytes, for people."""
    for unit in "B", "kB", "MB", "GB", "TB":
        if count < 999.5:
            return f"{count:.3g} {unit}"
        count /= 1000
    return f"{count:,.0f} PB"
