"""A million Cliff Walking runs on the GPU, beside JAX on the same card and all the CPU's cores."""

from functools import partial

import pytest

from benchmarks.contenders import kernel, python
from fastcliff.execution.resources import available_threads
from tests.gpu import needs_gpu

pytestmark = needs_gpu
GRID = {"methods": "q-learning", "seeds": range(10**6), "keep": "runs"}


def test_training(race, monkeypatch):
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    jax_scan = pytest.importorskip("benchmarks.peers.jax_scan")
    contenders = {"GPU": kernel(device="cuda", **GRID), "CPU": kernel(available_threads(), **GRID)}
    for dtype in "float64", "float32":
        for runs in 2**15, 2**16, 2**17, 10**6:
            contenders[f"JAX, {dtype}, {runs:,} at once"] = partial(
                jax_scan.train, runs, 10_500, dtype, unroll=20
            )
    race("Training a million runs", contenders)


def test_whole_sweep(race):
    threads = available_threads()
    contenders = {"GPU": python(threads, device="cuda", **GRID), "CPU": python(threads, **GRID)}
    race("fastcliff.sweep of a million runs", contenders)
