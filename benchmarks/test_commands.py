"""Every command at an everyday size: cold, warm, and called again and again from Python."""

import timeit

import pytest

import fastcliff
from benchmarks.contenders import cold_and_warm, command, process
from fastcliff import arena

BARE = """
import numba, pyarrow.parquet
@numba.njit(cache=True)
def kernel(x): return x + 1
kernel(1)
"""
HEADLINE = "--alphas 0.1,0.5 --seeds 0-99"
A, B = "method=sarsa,alpha=0.1", "method=sarsa,alpha=0.5"
COMMANDS = {
    f"sweep {HEADLINE} --overwrite": lambda *_: fastcliff.sweep(alphas="0.1,0.5", seeds="0-99"),
    "sweep --env Taxi-v4 --overwrite": lambda *_: fastcliff.sweep(env="Taxi-v4"),
    "solve": lambda *_: fastcliff.solve(),
    "solve --env FrozenLake8x8-v1": lambda *_: fastcliff.solve("FrozenLake8x8-v1"),
    "summary RUNS": lambda runs, _: fastcliff.load(runs).summary(),
    f"compare RUNS {A} {B}": lambda runs, _: fastcliff.load(runs).compare(A, B),
    "best RUNS": lambda runs, _: fastcliff.load(runs).best(),
    "plot RUNS --kind curves": lambda runs, _: fastcliff.load(runs).plot("curves")._repr_png_(),
    f"show RUNS --where {A} --seed 7": lambda runs, _: str(
        fastcliff.load(runs).run(method="sarsa", alpha=0.1, seed=7)
    ),
    "arena train --game blackjack --games 1000000 --overwrite": lambda *_: arena.train(
        game="blackjack", games=10**6
    ),
    "arena gate TABLE --against random": lambda _, table: arena.gate(table, against="random"),
    "arena league TABLE random greedy": lambda _, table: arena.league(table, "random", "greedy"),
    "arena audit TABLE": lambda _, table: arena.audit(table),
}


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    """7,000 runs of Cliff Walking, and one table for duel."""
    runs, table = (tmp_path_factory.mktemp(name) / name for name in ("runs", "table"))
    fastcliff.sweep(alphas="0.1:0.7:0.1", seeds=range(500), out=runs)
    arena.train(game="duel", games=100_000, out=table)
    return {"RUNS": runs, "TABLE": table}


@pytest.mark.long
@pytest.mark.parametrize("line", COMMANDS)
def test_command(report, folders, tmp_path, line):
    cold, warm = cold_and_warm(tmp_path, *(folders.get(word, word) for word in line.split()))
    called = min(timeit.repeat(lambda: COMMANDS[line](*folders.values()), number=1, repeat=4))
    report(f"{line}: cold {cold:.1f} s, warm {warm:.2f} s, in Python {1000 * called:.0f} ms")


def test_warm_start(race, tmp_path):
    (tmp_path / "bare.py").write_text(BARE)
    contenders = {
        "headline command": lambda: (1, command(*HEADLINE.split())[1]),
        "imports and one cached kernel": lambda: (1, process(tmp_path / "bare.py")),
    }
    race("Warm start", contenders, unit="processes", rounds=7)
