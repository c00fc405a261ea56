"""A real cluster: worker processes on loopback."""

import itertools
import socket
import time

import psutil
import pytest
from distributed import Client, LocalCluster

import fastcliff
from fastcliff.errors import InputError
from fastcliff.execution import cluster
from fastcliff.execution.execute import execute
from tests.execution.toy import TABLES, assert_holds, assert_same_tables, expected, stored, toy

pytestmark = pytest.mark.xdist_group("dask")


@pytest.fixture(scope="module")
def shared():
    where = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": None}
    where["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, silence_logs=50, **where) as local,
        Client(local, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def client(shared):
    shared.wait_for_workers(2, timeout=60)
    return shared


def test_an_address_fills_a_folder_in_grid_order_with_bounded_work(client, tmp_path):
    job, waiting = toy(batch=3, seeds="0-49"), []

    def count(progress):
        states = [task.state for task in list(client.cluster.scheduler.tasks.values())]
        waiting.append(sum(state in ("waiting", "queued", "processing") for state in states))

    execute(job, out=tmp_path, scheduler=client.scheduler.address, progress=count)
    assert job.computed == [] and max(waiting) <= 2 * cluster.TASKS_PER_THREAD[1] + 1
    for table in TABLES:
        assert stored(tmp_path, table) == expected(job.grid, table)


def test_an_adaptive_cluster_sees_enough_work_to_grow(client):
    def look(progress):
        if client.cluster.scheduler.adaptive_target(target_duration="1s") > 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        execute(toy(batch=1, seeds="0-14", pause=0.1), scheduler=client, progress=look)


def test_losing_the_last_worker_is_said_once(client, monkeypatch, caplog):
    workers, counts = client.nthreads(), itertools.count()
    monkeypatch.setattr(client, "nthreads", lambda: {} if next(counts) else workers)
    assert execute(toy(batch=3), scheduler=client).missing == 0
    assert caplog.text.count("has no workers") == 1


def test_a_client_serves_results_in_memory_and_stays_open(client):
    job = toy(batch=7)
    assert execute(job, scheduler=client).read("curves").to_pylist() == expected(job.grid, "curves")
    assert client.submit(abs, -1).result() == 1


def test_an_error_on_a_worker_reaches_the_caller(client, tmp_path):
    with pytest.raises(RuntimeError, match="the toy broke"):
        execute(toy(batch=3, fail_after=2), out=tmp_path, scheduler=client)
    execute(toy(), out=tmp_path)
    assert_holds(tmp_path, toy().grid)


def test_an_interrupt_frees_the_workers(client):
    def busy():
        return any(client.run(lambda dask_worker: dask_worker.state.executing_count).values())

    def interrupt(progress):
        if all(client.run(lambda dask_worker: dask_worker.state.executing_count).values()):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        execute(toy(batch=3, pause=3600), scheduler=client, progress=interrupt)
    deadline = time.monotonic() + 60
    while busy():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.parametrize("joins_late", [False, True])
def test_a_worker_with_another_version_is_refused(client, tmp_path, monkeypatch, joins_late):
    def claim(version):
        __import__("fastcliff").__version__ = version

    if joins_late:
        monkeypatch.setattr(cluster, "_check_workers", lambda client: None)
    client.run(claim, "0.0.1")
    try:
        with pytest.raises(InputError, match=r"0.0.1 on the Dask worker tcp://127.0.0.1"):
            execute(toy(), out=tmp_path / "out", scheduler=client)
    finally:
        client.run(claim, fastcliff.__version__)
    assert not list(tmp_path.rglob("*.parquet"))
    assert (tmp_path / "out").exists() == joins_late


def test_a_worker_that_would_give_other_numbers_is_refused(client, tmp_path, monkeypatch):
    monkeypatch.setattr("fastcliff.training.job.SEMANTICS", 0)
    with pytest.raises(InputError, match=r"worker tcp://.* semantics is \d+ there and 0 here"):
        fastcliff.sweep(episodes=3, out=tmp_path, scheduler=client)
    assert not list(tmp_path.rglob("*.parquet"))


def test_an_unreachable_scheduler_is_bad_input_and_overwrites_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
    execute(toy(), out=tmp_path)
    with socket.socket() as unused, pytest.raises(InputError, match="cannot reach"):
        unused.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unused.getsockname()[1]}"
        execute(toy(), out=tmp_path, scheduler=address, overwrite=True)
    assert_holds(tmp_path, toy().grid)


def test_real_sweeps_match_local_ones(client, tmp_path):
    options = {"methods": "q", "alphas": [0.1, 0.5], "seeds": range(100), "episodes": 30}
    fastcliff.sweep(**options, out=tmp_path / "here")
    fastcliff.sweep(**options, out=tmp_path / "there", scheduler=client)
    assert_same_tables(tmp_path / "here", tmp_path / "there")


def test_a_whole_experiment_needs_no_file_on_the_workers(client, tmp_path):
    (tmp_path / "mine.py").write_text("def most(visits):\n    return visits.max(axis=(1, 2))")
    options = {"methods": "q", "alphas": "0.1:1:0.1", "sample": 2, "seeds": "0-4", "episodes": 9}
    options |= {"env_axis": {"size": ["4x12", "3x5"]}, "checkpoints": 3}
    options["measure"] = ["regret", f"{tmp_path / 'mine.py'}:most"]
    here, there = (fastcliff.sweep(**options, scheduler=at).source for at in (None, client))
    assert all(here.read(table).equals(there.read(table)) for table in ("runs", "checkpoints"))


def test_a_worker_killed_midway_loses_nothing(client, tmp_path):
    victims = [client.cluster.workers[0].process.process]

    def kill(progress):
        if progress.done > progress.total / 3 and victims:
            psutil.Process(victims.pop().pid).kill()

    job = toy(batch=4, seeds="0-29", pause=0.02)
    execute(job, out=tmp_path, scheduler=client, progress=kill)
    assert not victims
    assert_holds(tmp_path, job.grid)
