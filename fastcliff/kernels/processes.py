"""Runs the plain-Python driver on several cores, for an environment that cannot be compiled."""

from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, wait
from itertools import pairwise
from typing import Any

from fastcliff.errors import FastcliffError
from fastcliff.interface.blueprint import Blueprint
from fastcliff.jit.threads import Monitor
from fastcliff.kernels.design import Design
from fastcliff.kernels.plain import PlainLauncher
from fastcliff.kernels.plan import Outputs, Runs
from fastcliff.kernels.workers import process_pool

PIECES_PER_PROCESS = 8


class ProcessLauncher(PlainLauncher):
    def __call__(
        self, runs: Runs, out: Outputs, threads: int, monitor: Monitor, most: int = 1
    ) -> None:
        count = len(runs.seeds)
        if min(threads, count) == 1:
            return super().__call__(runs, out, 1, monitor)
        pool, pieces = process_pool(threads), min(count, PIECES_PER_PROCESS * threads)
        parts = (slice(*cut) for cut in pairwise(count * n // pieces for n in range(pieces + 1)))
        recipe = self.design.blueprint.source, self.design.names, *self.arguments[1:]
        waiting = {pool.submit(_train, recipe, runs.part(part)): part for part in parts}
        try:
            while waiting and not monitor.stopped:
                for future in wait(waiting, 0.1, FIRST_COMPLETED).done:
                    found, steps, spent = future.result()
                    out.part(waiting.pop(future)).fill(found)
                    monitor.add(steps, spent)
        except BrokenExecutor as error:
            raise FastcliffError(
                f"a worker failed while it trained {self.name}; give --threads 1 to see why"
            ) from error
        finally:
            if waiting:
                pool.shutdown(wait=False, kill_workers=True)


def _train(recipe: tuple[Any, ...], runs: Runs) -> tuple[Outputs, int, int]:
    source, names, *arguments = recipe
    launcher, monitor = PlainLauncher(Design(Blueprint(source), names), *arguments), Monitor()
    launcher(runs, out := launcher.outputs(len(runs.seeds)), 1, monitor)
    return out, monitor.steps, monitor.spent
