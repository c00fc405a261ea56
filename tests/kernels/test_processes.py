"""The worker processes on which plain Python trains."""

import subprocess
import sys
import time

import psutil

AGENT = """
import fastcliff
class Mine(fastcliff.Agent):
    def learn(self, step):
        self.q[0, 0] = {}
"""
NOTEBOOK = f"""
import importlib, multiprocessing, pathlib, sys
import fastcliff
for value in 1, 22:
    pathlib.Path("mine.py").write_text({AGENT!r}.format(value))
    mine = importlib.reload(importlib.import_module("mine"))
    options = dict(env="Blackjack-v1", episodes=1, seeds=range(16), threads=2, quiet=True)
    tables = fastcliff.sweep(methods=mine.Mine, **options).tables()
    print(tables.query("state == action == 0").q.mean())
print(*(child.pid for child in multiprocessing.active_children()), flush=True)
sys.stdin.read()
"""


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_workers_follow_a_reloaded_module_and_end_with_a_killed_parent(tmp_path):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", NOTEBOOK], cwd=tmp_path, **pipes) as parent:
        values = [float(parent.stdout.readline()) for _ in range(2)]
        workers = [psutil.Process(int(pid)) for pid in parent.stdout.readline().split()]
        parent.kill()
    deadline = time.monotonic() + 8  # An idle worker would end by itself after 10 seconds.
    while any(map(is_alive, workers)) and time.monotonic() < deadline:
        time.sleep(0.1)
    left = list(filter(is_alive, workers))
    for worker in left:
        worker.kill()
    assert workers
    assert (values, left) == ([1, 22], [])
