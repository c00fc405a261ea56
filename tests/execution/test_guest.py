"""Fastcliff inside other people's programs and on other people's machines."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import pytest

import fastcliff

PRELUDE = """
import fastcliff
from fastcliff.store.arrays import numpy
from fastcliff.execution.execute import execute
from fastcliff.training.description import describe
from fastcliff.training.job import SweepJob

def steps(threads=2, **where):
    job = SweepJob.of(describe(None, {"methods": "q", "seeds": "0-199", "episodes": 50}))
    return int(numpy(execute(job, threads=threads, **where).read("runs")["steps"]).sum())
"""


@pytest.fixture(scope="module")
def steps():
    return int(fastcliff.sweep(methods="q", seeds=range(200), episodes=50).runs["steps"].sum())


def start(script, cwd, **environment):
    return subprocess.Popen(
        [sys.executable, "-c", PRELUDE + dedent(script)],
        stdout=subprocess.PIPE,
        text=True,
        cwd=cwd,
        env=os.environ | {"NUMBA_NUM_THREADS": "2"} | environment,
    )


def printed(process):
    try:
        out, _ = process.communicate(timeout=300)
    finally:
        process.kill()
    assert process.returncode == 0
    return [int(word) for word in out.split()]


@pytest.mark.parametrize("layer", ["default", "workqueue"])
def test_python_threads_and_then_a_fork(tmp_path, steps, layer):
    script = """
        import multiprocessing
        from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

        def both_ways(number):
            return steps(out=f"out{number}" if number % 2 else None)

        with ThreadPoolExecutor(2) as pool:
            print(*pool.map(both_ways, range(20)), flush=True)
        with ProcessPoolExecutor(2, multiprocessing.get_context("fork")) as pool:
            print(*pool.map(both_ways, range(20, 24)))
    """
    assert printed(start(script, tmp_path, NUMBA_THREADING_LAYER=layer)) == [steps] * 24


def test_processes_that_meet_on_a_cold_cache_leave_it_sound(tmp_path, steps):
    cache = {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    shards = [start(f"steps(1, out='out', shard='{i}/3')", tmp_path, **cache) for i in range(3)]
    assert [printed(shard) for shard in shards] == [[]] * 3
    assert list((tmp_path / "cache").rglob("*.nbc"))
    later = start("print(steps(1), steps(1, out='out'))", tmp_path, **cache)
    assert printed(later) == [steps] * 2


def test_an_install_with_nowhere_to_cache(tmp_path, steps):
    """Files stand where the cache folders would go, since permissions do not stop root."""
    package, home = tmp_path / "fastcliff", tmp_path / "home"
    shutil.copytree(
        Path(fastcliff.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__")
    )
    for blocker in [home, *(i.parent / "__pycache__" for i in package.rglob("__init__.py"))]:
        blocker.touch()
    nowhere = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(home))
    script = f"assert fastcliff.__path__ == [{str(package)!r}]; print(steps(1))"
    assert printed(start(script, tmp_path, **nowhere)) == [steps]
    assert not list(tmp_path.rglob("*.nbi"))
