"""A mistake in an agent gets one message with its file and line, and nothing is written astray."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

HEAD = """import numpy as np
from fastcliff import *

class Mine(Agent):
    counts = Table("state", "action"); whole = 0
"""


def write(body):
    Path("mine.py").write_text(HEAD + "".join(f"    {line}\n" for line in body.split("\n")))


def sweep(cli, *more):
    options = "--quiet", "--episodes", 3, "--max-steps", 20, "--seeds", "0-6"
    return cli("sweep", "--methods", "mine.py:Mine", *options, *more)


@pytest.mark.parametrize(
    ("statement", "words"),
    [
        ("self.cuonts[step.state, step.action] += 1", "did you mean 'counts'"),
        ("self.counts[step.state, step.action, 0] += 1", "2 dimension(s), not 3"),
        ("self.counts[step.state, step.actoin] += 1", "actoin"),
        ("self.counts[step.state + 12, step.action] += 1", "out of bounds"),
        ("self.counts[step.state, step.action - 5] += 1", "out of bounds"),
        ("self.counts[step.reward, step.action] += 1", "integer"),
        ("assert step.reward > -50, 'it fell'", "it fell"),
        ("open('log.txt')", "does not compile"),
        ("self.total = 1", "total"),
        ("self.Q[step.state, step.action] = 1", "did you mean 'q'"),
        ("self.counts[0, 0] = step.done", "terminated, truncated"),
        ("self.memory = []", "History"),
        ("self.counts[0] = self.rng.normal(size=4)", "one draw a call"),
        ("self.rng.permutation(4)", "it has random, uniform"),
        ("self.counts[0, 0] = np.random.rand()", "self.rng"),
        ("self.whole += step.reward / 2", "whole"),
    ],
)
def test_in_learn(cli, statement, words):
    write(f"def learn(self, step):\n    {statement}")
    outcome = sweep(cli)
    assert outcome.refused(words, "mine.py, line 7"), outcome.err


@pytest.mark.parametrize(
    ("action", "env", "words"),
    [("4", "cliff", "illegal"), ("-1", "cliff", "illegal"), ("5", "max-bias", "illegal")],
)
def test_an_illegal_action(cli, action, env, words):
    write(f"def act(self, state):\n    return {action}")
    outcome = sweep(cli, "--env", env)
    assert outcome.refused(words, "mine.py, line 6"), outcome.err


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("def act(self, state):\n    return 0.5", "must return an action"),
        ("def act(self, state):\n    if state > 3: return 1", "one path through act"),
        ("def learn(self, step): pass\ndef end_epsiode(self): pass", "did you mean end_episode"),
        ("def lean(self, step): pass", "defines neither"),
        ("def learn(self, state, action): pass", "learn(self, step)"),
        ("def __init__(self): pass\ndef learn(self, step): pass", "begin_run"),
        ("def learn(self, step): step.next_action", "chooses_first = True"),
        ("seed: int = 1\ndef learn(self, step): pass", "clashes"),
        ("bonus: float\ndef learn(self, step): pass", "needs a default"),
        ("v = Table('states')\ndef learn(self, step): pass", "dimension 'states'"),
    ],
)
def test_in_the_class(cli, body, words):
    write(body)
    outcome = sweep(cli)
    assert outcome.refused(words, "Mine"), outcome.err
    assert not Path("results").exists()


@pytest.mark.parametrize(
    ("setup", "draw"),
    [
        ("import random", "random.random()"),
        ("from random import gauss", "gauss(0, 1)"),
        ("shared = np.random.default_rng(0)", "shared.random()"),
        ("def noise(): return np.random.normal()", "noise()"),
    ],
)
def test_chance_that_no_seed_governs_is_refused(cli, setup, draw):
    write(f"def learn(self, step):\n    self.counts[0, 0] = {draw}")
    simulator = (
        f"def step(state, actions, rng): return True, {draw}\n"
        "game = Game(name='coin', players=1, actions=2, size=1, observations=1, step=step,\n"
        "    reset=lambda state, rng: None, key=lambda state, player: 0)"
    )
    Path("mine.py").write_text(f"{Path('mine.py').read_text()}{setup}\n{simulator}")
    assert sweep(cli, "--uncompiled").refused("would not repeat", "self.rng")
    assert cli("sweep", "--env", "mine.py:game").refused("coin", "would not repeat")


def test_uncompiled_code_prints_and_has_a_traceback(cli):
    write("def learn(self, step):\n    print('seen', step.state)\n    raise KeyError('mine')")
    outcome = sweep(cli, "--uncompiled")
    assert "seen 36" in outcome.out
    assert 'mine.py", line 8, in learn' in outcome.err


PROGRAM = """
import fastcliff
from numba.core import event
with event.install_recorder("numba:compile") as compiles:
    run = fastcliff.train("mine.py:Mine", steps=1)
print(run.q.sum(), bool(compiles.buffer))
"""


def test_an_agent_is_compiled_once_and_never_stale(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("def learn(self, step):\n    self.q[step.state, step.action] = config.value()")
    Path("mine.py").write_text("import config\n" + Path("mine.py").read_text())
    printed = []
    for value in "1.5", "1.5", "22.5":
        Path("config.py").write_text(f"K = {value}  # {tmp_path}\ndef value(): return K")
        env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "kernels")}
        printed += subprocess.check_output([sys.executable, "-c", PROGRAM], env=env).split()
    assert b" ".join(printed) == b"1.5 True 1.5 False 22.5 True"


def test_a_schedule_that_would_never_move_is_refused(cli):
    command = "sweep", "--env", "access-control", "--epsilon-schedules", "linear", "--dry-run"
    assert cli(*command).refused("linear", "--max-steps")
    assert cli(*command, "--max-steps", 1000).code == 0
