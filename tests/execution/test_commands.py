"""Real sweeps, through the command line, with real signals."""

import json
import logging
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

import fastcliff
from fastcliff.cli.output import Format
from fastcliff.cli.progress import run_job
from fastcliff.execution import display, resources
from fastcliff.execution.batches import Progress
from fastcliff.store.source import open_folder
from tests.execution.toy import assert_same_tables, toy

SMALL = ("--methods", "q", "--episodes", "20")
COMMAND = (sys.executable, "-m", "fastcliff", "sweep", "--methods", "q")
ENDLESS = ("--seeds", "0", "--steps", "1e12", "--keep", "runs")
posix = pytest.mark.skipif(os.name != "posix", reason="It sends POSIX signals.")


def test_an_extended_and_sharded_sweep_equals_one_made_in_one_go(cli, tmp_path):
    whole = (*SMALL, "--alphas", "0.1,0.5", "--seeds", "0-39")
    assert cli("sweep", *whole, "--out", "plain").code == 0
    assert cli("sweep", *SMALL, "--seeds", "5-9", "--out", "pieced").code == 0
    for shard in "2/3", "0/3", "1/3":
        assert cli("sweep", *whole, "--out", "pieced", "--shard", shard).code == 0
    assert_same_tables(tmp_path / "plain", tmp_path / "pieced")
    assert "Nothing to do" in cli("sweep", *whole, "--out", "pieced").err
    assert cli("sweep", *whole, "--out", "pieced", "--quiet").err == ""
    assert cli("sweep", *whole, "--out", "pieced", "--bin", "5").refused("bin is 1 there and 5")


def test_an_edited_map_is_another_sweep(cli, tmp_path):
    arguments = ("sweep", *SMALL, "--env", "room.txt", "--out", "out", "--quiet")
    (tmp_path / "room.txt").write_text("S..G\n")
    assert cli(*arguments).code == 0
    (tmp_path / "room.txt").write_text("S.G.\n")
    assert cli(*arguments).refused("another sweep", "room has other rules")


def test_a_shard_without_runs_succeeds(cli):
    outcome = cli("sweep", *SMALL, "--seeds", "0", "--shard", "3/4")
    assert outcome.code == 0 and "no runs" in outcome.err


def test_a_dry_run_writes_nothing(cli, tmp_path):
    (row,) = cli("sweep", "--seeds", "0-999", "--dry-run", "--format", "json").rows
    assert row["runs"] == row["to_do"] == 2000
    assert 0 < row["disk_bytes"] < row["memory_bytes"] < 600e6
    assert re.search(r"2000 .* MB .* MB", cli("sweep", "--seeds", "0-999", "--dry-run").out)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("--seeds 0-99999999999999", ["limit"]),
        ("--alphas 0:1:1e-15", ["limit"]),
        ("--seeds 0-3999999999 --episodes 100000", ["limit", "disk", "--keep", "--bin"]),
        ("--shard 4/4", ["count from 0"]),
        ("--shard 0/2 --overwrite", ["--overwrite with --shard"]),
    ],
)
def test_what_cannot_run_is_refused_in_one_line(cli, tmp_path, arguments, words):
    assert cli("sweep", *arguments.split()).refused(*words)
    assert not list(tmp_path.iterdir())


def read_until(terminal, pattern):
    seen = b""
    while not re.search(pattern, seen):
        seen += os.read(terminal, 4096)
    return seen


@posix
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_one_endless_run_and_says_how_to_go_on(tmp_path, number):
    terminal, screen = os.openpty()
    with subprocess.Popen(
        [*COMMAND, *ENDLESS, "--out", tmp_path],
        stderr=screen,
        env=os.environ | {"TERM": "xterm", "COLUMNS": "200"},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        os.close(screen)
        try:
            read_until(terminal, rb"0/1 runs +[\d.,]+M steps/s")
            process.send_signal(number)
            read_until(terminal, rb"to resume, run the same command again")
            assert process.wait(60) == 130
        finally:
            process.kill()
            os.close(terminal)
    assert open_folder(tmp_path).missing == 1


@posix
def test_a_signal_does_not_wait_for_the_compiler(tmp_path):
    cold = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    command = [*COMMAND, *ENDLESS, "--out", tmp_path / "out"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=cold) as process:
        try:
            assert "Compiling" in process.stderr.readline()
            time.sleep(0.3)
            process.terminate()
            assert process.wait(60) == 130
            assert process.stderr.read().startswith("Interrupted.")
        finally:
            process.kill()


def test_there_is_no_bar_without_a_terminal(cli, monkeypatch):
    monkeypatch.setattr(display, "PATIENCE", 0)
    outcome = cli("sweep", *SMALL)
    assert outcome.code == 0 and "steps/s" not in outcome.err


def test_a_write_that_the_system_refuses_ends_in_one_line_and_resumes(cli, tmp_path):
    resource = pytest.importorskip("resource")
    arguments = ("--episodes", "200", "--seeds", "0-199")
    assert cli(*COMMAND[3:], *arguments, "--out", "plain").code == 0
    failed = subprocess.run(
        [*COMMAND, *arguments, "--out", "full", "--quiet"],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (60_000, 60_000)),
    )
    assert failed.returncode == 3 and re.fullmatch("error: cannot write to .*\n", failed.stderr)
    assert not list((tmp_path / "full").glob("*/*.parquet"))
    assert cli(*COMMAND[3:], *arguments, "--out", "full").code == 0
    assert_same_tables(tmp_path / "plain", tmp_path / "full")


SWALLOWED = {
    "import": "try:\n    signal.raise_signal(signal.SIGINT)\nexcept BaseException:\n    pass",
    "finaliser": "class Late:\n    def __del__(self):\n        raise KeyboardInterrupt\nLate()",
}


@pytest.mark.parametrize("place", SWALLOWED)
def test_an_interrupt_that_a_library_swallows_still_ends_the_command(tmp_path, place):
    (tmp_path / "library.py").write_text(f"import signal\n{SWALLOWED[place]}\n")
    (tmp_path / "rules.py").write_text("import library\n")
    start = (
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler); "
        "from fastcliff.cli.app import main; main()"
    )
    command = [sys.executable, "-c", start, "sweep", "--methods", f"{tmp_path / 'rules.py'}:mine"]
    ended = subprocess.run([*command, "--dry-run"], capture_output=True)
    assert (ended.returncode, ended.stderr) == (130, b"")


def test_piped_output_keeps_its_greek_under_a_legacy_code_page():
    start = "import sys; sys.stdout.reconfigure(encoding='cp1252'); import fastcliff.cli.app as a"
    plain = {name: value for name, value in os.environ.items() if name != "PYTHONIOENCODING"}
    listed = subprocess.check_output(
        [sys.executable, "-c", start + "; a.main()", "list"], env=plain
    )
    assert "probability ε" in listed.decode()


def test_a_budget_of_steps_is_not_refused_for_episodes_that_it_will_never_have(cli, monkeypatch):
    """The shortest episode has 2 steps, and the curves have room for that many."""
    asked = ("sweep", "--env", "frozen-lake", "--methods", "q", "--steps", "1e6", "--quiet")
    assert cli(*asked, "--seeds", "0-3", "--out", "few").code == 0
    each = sum(file.stat().st_size for file in Path("few").rglob("*.parquet")) / 4
    monkeypatch.setattr(resources, "free_disk", lambda path: int(3 * 10_000 * each))
    (row,) = cli(*asked, "--seeds", "0-9999", "--dry-run", "--format", "json").rows
    assert 1 < row["disk_bytes"] / (10_000 * each) < 2


def test_a_notebook_shows_notices_and_a_bar_that_then_goes(tmp_path, monkeypatch, capsys):
    shown = []
    handle = SimpleNamespace(update=lambda content, raw: shown.append(content["text/plain"]))
    ipython = SimpleNamespace(get_ipython=lambda: SimpleNamespace(kernel=None))
    monkeypatch.setitem(sys.modules, "IPython", ipython)
    output = SimpleNamespace(display=lambda *_, **__: handle)
    monkeypatch.setitem(sys.modules, "IPython.display", output)
    monkeypatch.setattr(display, "PATIENCE", 0)
    with display.bar() as report:
        report(Progress(30, 200, 0))
    assert shown == ["30/200 runs", ""]
    log = logging.getLogger("fastcliff")
    monkeypatch.setattr(log, "propagate", False)
    log.setLevel(logging.NOTSET)
    for quiet in True, True, False:
        assert capsys.readouterr().err == ""
        fastcliff.sweep(methods="q", episodes=5, out=tmp_path, quiet=quiet)
    assert "Nothing to do" in capsys.readouterr().err and not log.handlers


def test_a_dry_run_says_in_which_way_each_method_runs(capsys, tmp_path):
    job, asked = toy(), {"dry_run": True, "out": tmp_path}
    job.ways = {"plain": "in vectors."}
    for style in Format:
        run_job(job, asked, style)
        out, err = capsys.readouterr()
        if style is Format.json:
            assert json.loads(out)[0]["methods"] == job.ways
        else:
            assert (err if style is Format.csv else out).endswith("plain: in vectors.\n")
            assert "methods" not in out


def test_overwrite_keeps_the_old_results_if_an_agent_fails_at_once(tmp_path):
    class Swapped(fastcliff.Agent):
        def learn(self, step):
            self.q[step.action, step.state] += step.reward

    given = {"episodes": 5, "seeds": range(2), "out": tmp_path}
    before = fastcliff.sweep(**given).runs
    with pytest.raises(fastcliff.errors.FastcliffError, match="IndexError"):
        fastcliff.sweep(methods=["sarsa", Swapped], overwrite=True, **given)
    assert fastcliff.load(tmp_path).runs.equals(before)
