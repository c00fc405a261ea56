"""`format-1` was written by fastcliff 0.1.0. Every later version must open it: never remake it.

It is Cliff Walking for 20 episodes: Q-learning with seeds 0 and 2, then extended by SARSA and to
seeds 0 to 3.
"""

import base64
import json
import shutil
import zlib
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

import fastcliff
from tests.reference import assert_equal_to_reference

STORED = Path(__file__).with_name("format-1")


def test_the_stored_folder_opens_with_every_run_in_order():
    results = fastcliff.load(STORED)
    runs = [(method, seed) for method in ("q-learning", "sarsa") for seed in range(4)]
    assert list(zip(results.runs["method"], results.runs["seed"], strict=True)) == runs
    assert_equal_to_reference(results, episodes=20)
    assert results.run(method="q-learning", seed=2).q.shape == (48, 4)


def test_the_stored_folder_can_be_analysed_from_the_command_line(cli, tmp_path):
    shutil.copytree(STORED, tmp_path / "old")
    assert [row["n"] for row in cli("summary", "old", "--format", "json").rows] == [4, 4]


def test_footers_are_as_documented():
    name = "part-001-00000000001-00000000007.parquet"
    footer = json.loads(pq.read_metadata(STORED / "runs" / name).metadata[b"fastcliff"])
    gaps = np.frombuffer(zlib.decompress(base64.b64decode(footer["batch"].pop("gaps"))), "<i8")
    assert footer["batch"] == {"grid": 1, "first": 1, "last": 7, "count": 6}
    assert (1 + np.cumsum(gaps)).tolist() == [3, 4, 5, 6, 7]
    assert footer["sizes"] == {t: (STORED / t / name).stat().st_size for t in ("curves", "tables")}
