"""Shares one batch of runs among the threads. Each block of the grid has a kernel of its own."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastcliff.errors import InputError
from fastcliff.execution.background import Background
from fastcliff.jit import struct
from fastcliff.jit.threads import Monitor
from fastcliff.kernels.launch import Launcher, Runs, Trained
from fastcliff.kernels.state import Settings
from fastcliff.spec.grid import Grid, Rows

FEW = 8
"""A thread with fewer runs than this of one kernel is mostly idle, or its vectors are."""


class Batch(NamedTuple):
    launchers: Sequence[Launcher]
    blocks: NDArray[np.int64]
    """Each run's index into `launchers`."""
    runs: Runs
    out: Trained
    monitor: Monitor

    def train(self, threads: int) -> None:
        """One block after another on all threads, unless they are too small for that."""
        count = len(self.blocks)
        edges = [0, *np.flatnonzero(self.blocks[1:] != self.blocks[:-1]) + 1, count]
        parts = [slice(*pair) for pair in pairwise(edges)]
        few = count < FEW * threads * len(parts)
        if few and min(threads, len(parts)) > 1 and self._launcher(parts[0]).uses_threads:
            self._side_by_side(parts, threads)
        else:
            for part in parts:
                self._launch(part, threads)

    def _side_by_side(self, parts: list[slice], threads: int) -> None:
        started, share = [], -(-len(self.blocks) // threads)
        with Background(threads) as pool:
            for part in parts:
                launcher = self._launcher(part)
                launcher.kernel()  # Or each thread would compile it.
                cuts = [*range(part.start, part.stop, min(share, launcher.lanes)), part.stop]
                started += [pool.submit(self._launch, slice(*cut), 1) for cut in pairwise(cuts)]
            for piece in started:
                piece.result()

    def _launcher(self, part: slice) -> Launcher:
        return self.launchers[self.blocks[part.start]]

    def _launch(self, part: slice, threads: int) -> None:
        launcher, out = self._launcher(part), self.out.part(part)
        if not self.monitor.stopped:
            launcher(self.runs.part(part), out, threads, self.monitor)
        if not (self.monitor.stopped or out.tallies["steps"].all()):
            name = launcher.agent.method.name
            raise InputError(f"the rule {name} raised an error, such as a bad index")


def runs_of(grid: Grid, rows: Rows) -> Runs:
    """Neighbours mostly differ in their seed alone, and then share a record of settings."""
    codes = {column: rows.codes[column] for column in Settings.__annotations__}
    new = np.append(True, np.logical_or.reduce([code[1:] != code[:-1] for code in codes.values()]))
    at = np.flatnonzero(new)
    firsts = Rows(rows.blocks[at], {name: code[at] for name, code in codes.items()}, rows.seeds[at])
    settings = np.empty(len(at), struct.dtype(Settings))
    for column in codes:
        settings[column] = grid.numbers(firsts, column)
    return Runs(rows.seeds, np.cumsum(new) - 1, settings)
