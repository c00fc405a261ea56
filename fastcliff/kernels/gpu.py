"""Hands the CUDA kernel its memory, and brings back one piece's results while the next trains."""

import threading
import warnings
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import replace
from functools import cached_property
from importlib.util import find_spec
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastcliff.errors import InputError, require
from fastcliff.jit.threads import Monitor
from fastcliff.kernels.launch import Launcher, Runs, Trained
from fastcliff.kernels.parts import How
from fastcliff.kernels.recipe import Agent
from fastcliff.kernels.world import early_visits

BLOCK_SHARED = 48 * 2**10
"""Bytes of shared memory that a block has on every card."""
BLOCK_THREADS, FEWEST_IN_BLOCK = 22, 16
"""Shared memory holds few tables, and several thin warps hide more waiting than a full one."""
WARPS = 12
"""Per multiprocessor, for tables in the device's own memory. More would spill its cache."""
PIECE = 2**17
"""Runs in one launch."""
STREAMS = 3
_launching = threading.Lock()  # numba-cuda fails if two threads load a kernel at once.


def launcher_for(agent: Agent) -> type[Launcher]:
    """`GpuLauncher`, if it can run this agent here."""
    if not agent.is_one_step:
        name = agent.method.name
        raise InputError(f"device cuda runs only one-step rules, not {name}; use device cpu")
    if not find_spec("numba_cuda"):
        raise InputError(
            "device cuda needs an NVIDIA GPU and the extra 'cuda': "
            'run pip install ".[cuda]" in your copy of fastcliff'
        )
    if not _cuda().is_available():
        raise InputError("device cuda needs an NVIDIA GPU and its driver, and none was found")
    return GpuLauncher


def _cuda() -> Any:
    return require("numba.cuda", "cuda")


class GpuLauncher(Launcher):
    uses_threads = False

    @property
    def table_size(self) -> int:
        """Odd, to spread a row over the banks of shared memory."""
        return self.flat.fields["cells"] | 1

    @property
    def lanes(self) -> int:
        return 4 * PIECE

    @property
    def scratch(self) -> int:
        return 0

    @cached_property
    def shape(self) -> tuple[int, int, int]:
        """The blocks that the card holds at once, their threads, and their shared bytes."""
        cuda, table = _cuda(), 8 * self.table_size
        card, free = cuda.get_current_device(), cuda.current_context().get_memory_info().free
        threads = min(BLOCK_THREADS, BLOCK_SHARED // table)
        if threads >= FEWEST_IN_BLOCK:
            each = min(32, card.MAX_SHARED_MEMORY_PER_MULTIPROCESSOR // (threads * table + 1024))
            return card.MULTIPROCESSOR_COUNT * each, threads, threads * table
        fitting = free // (2 * STREAMS) // self.slot_bytes
        if not fitting:
            raise InputError(f"one run's {self.slot_bytes:,} bytes do not fit on the GPU")
        threads = min(32, fitting)
        return min(card.MULTIPROCESSOR_COUNT * WARPS, fitting // threads), threads, 0

    @property
    def thrifty_how(self) -> How:
        """Counting every visit strains the card's cache, so it is done only if they are read."""
        read = self.plan.keeps_tables or self.agent.reads_visits
        return self.how if read else replace(self.how, visit=early_visits)

    def kernel(self) -> Any:
        from fastcliff.kernels.cuda import kernel

        return kernel(self.thrifty_how, self.shape[2] > 0, self.agent.method.built_in)

    def __call__(self, runs: Runs, out: Trained, _: int, monitor: Monitor) -> None:
        train, counters = self.kernel(), _Counters(monitor)
        pieces = [slice(first, first + PIECE) for first in range(0, len(runs.seeds), PIECE)]

        def feed(pieces: list[slice]) -> None:
            queue = _Queue(self, train, counters.cells)
            for piece in pieces:
                if not monitor.stopped:
                    queue.run(runs.part(piece), out.part(piece))

        with ThreadPoolExecutor(STREAMS) as pool, warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*under-utilization")
            feeding = [pool.submit(feed, pieces[first::STREAMS]) for first in range(STREAMS)]
            while wait(feeding, timeout=0.05).not_done:
                counters.exchange()
        counters.exchange()
        for fed in feeding:
            fed.result()


class _Counters:
    """The device's copy of a `Monitor`."""

    def __init__(self, monitor: Monitor) -> None:
        self.monitor, self.stream, self.seen = monitor, _cuda().stream(), Monitor()
        self.cells = _cuda().to_device(self.seen.cells)

    def exchange(self) -> None:
        steps, spent = self.seen.steps, self.seen.spent
        self.cells.copy_to_host(self.seen.cells, self.stream)
        self.stream.synchronize()
        self.monitor.add(self.seen.steps - steps, self.seen.spent - spent)
        if self.monitor.stopped:
            self.cells.copy_to_device(self.monitor.cells, self.stream)


class _Queue:
    """A stream, and the device memory of the pieces that train on it one after another."""

    def __init__(self, launcher: GpuLauncher, train: Any, counters: Any) -> None:
        self.launcher, self.train, self.stream = launcher, train, _cuda().stream()
        self.arrays: dict[Any, Any] = {"monitor": counters}

    def run(self, runs: Runs, out: Trained) -> None:
        results = {name: _bytes(array) for name, array in out._asdict().items()}
        with _launching:
            self._launch(runs, results)
        self.stream.synchronize()
        for name, array in results.items():
            if array.size:
                self.arrays[name][: array.size].copy_to_host(array, self.stream)
        self.stream.synchronize()

    def _launch(self, runs: Runs, results: Mapping[str, NDArray[np.uint8]]) -> None:
        blocks, threads, shared = self.launcher.shape
        blocks = min(blocks, -(-len(runs.seeds) // threads))
        needs = {name: 8 * n * blocks * threads for name, (n, _) in self.launcher.slot.items()}
        needs |= {name: array.size for name, array in results.items()}
        for name in needs.keys() - self.arrays.keys():  # No later piece is larger than the first.
            self.arrays[name] = _cuda().device_array(max(needs[name], 8), np.uint8)
        fields = {name: self.arrays[name] for name in (*needs, "monitor")} | runs._asdict()
        fields |= {"runs": len(runs.seeds), "next_run": np.zeros(1, np.int64)}
        job = self.launcher.job(self._address, **fields)
        self.train[blocks, threads, self.stream, shared](tuple(job.view(np.int64)))

    def _address(self, array: Any) -> int:
        if isinstance(array, np.ndarray):
            if not array.size:
                return 0
            array = _cuda().to_device(_bytes(array), self.stream)
            self.arrays[id(array)] = array  # Freeing it would wait for the whole card.
        return array.__cuda_array_interface__["data"][0]


def _bytes(array: NDArray[Any]) -> NDArray[np.uint8]:
    return array.reshape(-1).view(np.uint8)
