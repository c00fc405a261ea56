import errno
import json
import logging
import os
import re
import sys
from pathlib import Path
from types import SimpleNamespace

import polars as pl
import pytest

from fastcliff.errors import FastcliffError, InputError
from fastcliff.execution.execute import default_folder, execute
from fastcliff.store import arrays, disk, figures
from fastcliff.store.source import open_folder
from tests.execution.toy import TABLES, Toy, assert_holds, expected, grid_of, snapshot, stored, toy


def test_the_same_sweep_again_changes_nothing(tmp_path, caplog):
    caplog.set_level(logging.INFO, "fastcliff")
    execute(toy(), out=tmp_path)
    before = snapshot(tmp_path)
    for job in toy(), toy(methods="deep,plain"), toy(seeds="3-4", alphas="0.5"):
        caplog.clear()
        assert len(execute(job, out=tmp_path).read("runs")) == 60
        assert job.computed == [] and snapshot(tmp_path) == before
        assert "Nothing to do" in caplog.text
    assert "already contains this sweep" in caplog.text


@pytest.mark.parametrize("threads", [1, 2])
def test_a_failure_keeps_the_finished_batches(tmp_path, threads):
    with pytest.raises(RuntimeError, match="the toy broke"):
        execute(toy(batch=8, fail_after=3), out=tmp_path, threads=threads)
    assert open_folder(tmp_path).missing == 36
    job = toy(batch=5)
    execute(job, out=tmp_path, threads=3 - threads)
    assert sum(job.computed) == 36
    assert_holds(tmp_path, job.grid)


def test_each_extension_computes_only_what_is_new(tmp_path):
    axes, done = {"methods": "plain", "alphas": "0.5", "seeds": "4-6"}, 0
    for more in {}, {"seeds": "0-9,99"}, {"alphas": "0.1,0.5,1"}, {"methods": "deep,plain"}:
        axes |= more
        job = toy(batch=7, **axes)
        source = execute(job, out=tmp_path)
        assert sum(job.computed) == job.grid.size - done
        assert source.read("curves").to_pylist() == expected(job.grid, "curves")
        assert_holds(tmp_path, job.grid)
        done = job.grid.size


def test_a_smaller_sweep_in_an_unfinished_folder_does_its_own_runs(tmp_path):
    execute(toy(), out=tmp_path, shard="0/2")
    small = toy(methods="deep")
    source = execute(small, out=tmp_path)
    assert (sum(small.computed), source.missing) == (20, 10)
    execute(toy(), out=tmp_path)
    assert_holds(tmp_path, toy().grid)


def test_what_is_done_does_not_depend_on_the_shard_count(tmp_path):
    job = toy(batch=6)
    for shard in "1/4", "0/3", "2/3", "99/100", "0/2", "1/2":
        execute(job, out=tmp_path, shard=shard)
    assert sum(job.computed) == job.grid.size
    assert_holds(tmp_path, job.grid)


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"settings": {"episodes": 6}}, "episodes is 5 there and 6 here"),
        ({"keep": ("runs",)}, "keep is runs,curves,tables there and runs here"),
        ({"code": {"mine": "new"}}, "the code of mine has changed"),
        ({"alphas": "0.1,0.7"}, "only it has alpha 0.5, and only this one has alpha 0.7"),
        ({"seeds": "5-14"}, "only it has seed 0, and only this one has seed 10"),
        ({"seeds": "10-19,30"}, "give --seeds 0-19,30, which"),
    ],
)
def test_another_sweep_is_refused_by_name_unless_it_overwrites(tmp_path, change, named):
    first, job = toy(code={"mine": "old"}), toy(**{"code": {"mine": "old"}} | change)
    execute(first, out=tmp_path)
    before = snapshot(tmp_path)
    with pytest.raises(InputError, match=named):
        execute(job, out=tmp_path)
    assert snapshot(tmp_path) == before
    assert default_folder(job) != default_folder(first)
    source = execute(job, out=tmp_path, overwrite=True)
    assert source.read("runs").to_pylist() == expected(job.grid, "runs")
    assert {part.parent.name for part in tmp_path.glob("*/*.parquet")} == set(job.keep)


def test_the_default_folder_ignores_the_order_of_names():
    assert default_folder(toy()) == default_folder(toy(methods="deep,plain"))
    assert default_folder(toy()).match("results/toy-????????")


def test_overwrite_spares_what_fastcliff_did_not_write(tmp_path):
    execute(toy(), out=tmp_path)
    theirs = [tmp_path / n for n in ("plot.png", "curves/part-mine.parquet", "attachments/a.txt")]
    for file in theirs:
        file.write_text("mine")
    execute(toy(keep=("runs",)), out=tmp_path, overwrite=True)
    assert [file.read_text() for file in theirs] == ["mine"] * 3


def test_overwrite_removes_the_figures_that_are_still_as_fastcliff_drew_them(tmp_path, caplog):
    execute(toy(), out=tmp_path)
    drawn = tmp_path / "figures"
    (drawn / "drafts").mkdir(parents=True)
    for name in "curves.png", "edited.svg", "renamed.png", "../outside.png":
        (drawn / name).write_text("drawn")
        figures.record(tmp_path, drawn / name)
    (drawn / "edited.svg").write_text("mine")
    (drawn / "renamed.png").rename(drawn / "thesis.png")
    (drawn / "policy.png").write_text("mine")
    execute(toy(seeds="0-19"), out=tmp_path)
    assert (drawn / "curves.png").exists()
    execute(toy(), out=tmp_path, overwrite=True)
    kept = {"drafts", "edited.svg", "thesis.png", "policy.png"}
    assert {file.name for file in drawn.iterdir()} == kept and (tmp_path / "outside.png").exists()
    assert "keeps 4 file(s)" in caplog.text


@pytest.mark.skipif(sys.platform != "linux", reason="Only here does fsync do all the flushing.")
def test_nothing_reaches_the_disk_before_what_it_relies_on(tmp_path, monkeypatch):
    """A power cut keeps any subset of the changes that were not flushed."""
    execute(toy(batch=20), out=tmp_path)
    for table in TABLES:
        (tmp_path / table / "mine.txt").touch()  # So the folder outlives its parts.
    flushed, unflushed, renamed = set(), set(), []
    fsync, replace, unlink = os.fsync, Path.replace, Path.unlink

    def flush(descriptor):
        fsync(descriptor)
        status = os.fstat(descriptor)
        flushed.add((status.st_ino, status.st_size))
        unflushed.difference_update([f for f in unflushed if f.stat().st_ino == status.st_ino])

    def remove(path, missing_ok):
        if path.exists() and path.parent.name != ".fastcliff":
            unflushed.add(path.parent)
        unlink(path, missing_ok)

    def rename(draft, target):
        if target.parent.name == ".fastcliff":  # It is set aside, to be deleted.
            unflushed.add(draft.parent)
            return replace(draft, target)
        if target.exists() and target.read_bytes() == draft.read_bytes():
            return replace(draft, target)
        flushed.remove((draft.stat().st_ino, draft.stat().st_size))
        assert not unflushed
        if target.suffix != ".parquet":
            unflushed.add(target.parent)
        return renamed.append(replace(draft, target))

    monkeypatch.setattr(os, "fsync", flush)
    monkeypatch.setattr(Path, "unlink", remove)
    monkeypatch.setattr(Path, "replace", rename)
    execute(toy(batch=20, settings={"episodes": 6}), out=tmp_path, overwrite=True, threads=1)
    assert set(renamed) > {tmp_path / "manifest.json", *tmp_path.rglob("*.parquet")}


@pytest.fixture
def hold_open(monkeypatch):
    """As on Windows: a file that another program holds cannot be moved, for so many tries."""
    monkeypatch.setattr(disk, "RETRY_SECONDS", (0, 0, 0))
    replace = Path.replace

    def hold(file, tries):
        refusals = iter(range(tries))

        def unless_held(path, target):
            if file in (path, target) and next(refusals, None) is not None:
                raise PermissionError(errno.EACCES, "Access is denied")
            return replace(path, target)

        monkeypatch.setattr(Path, "replace", unless_held)

    return hold


@pytest.mark.parametrize("pattern", ["tables/*.parquet", "manifest.json"])
def test_overwrite_waits_for_an_open_file_and_never_stops_half_done(tmp_path, hold_open, pattern):
    execute(toy(batch=20), out=tmp_path)
    file, job = max(tmp_path.glob(pattern)), toy(seeds="7")
    hold_open(file, 3 + 2)
    with pytest.raises(InputError, match=re.escape(f"{file} is open in another program")):
        execute(job, out=tmp_path, overwrite=True)
    assert_holds(tmp_path, toy().grid)
    assert open_folder(tmp_path).missing == 0
    execute(job, out=tmp_path, overwrite=True)
    assert_holds(tmp_path, job.grid)
    assert not list(tmp_path.rglob("*.tmp"))


def test_macos_flushes_through_the_cache_of_the_drive(tmp_path, monkeypatch):
    calls = []
    fcntl = SimpleNamespace(F_FULLFSYNC=51, fcntl=lambda _, command: calls.append(command))
    monkeypatch.setitem(sys.modules, "fcntl", fcntl)
    monkeypatch.setattr(disk, "sys", SimpleNamespace(platform="darwin"))
    disk.write(tmp_path / "file", b"runs")
    assert calls == [51] and (tmp_path / "file").read_bytes() == b"runs"


@pytest.mark.parametrize("name", ["thesis.tex", "manifest.json"])
@pytest.mark.parametrize("overwrite", [False, True])
def test_a_folder_that_is_not_ours_is_left_alone(tmp_path, name, overwrite):
    (tmp_path / name).write_text("{}")
    with pytest.raises(InputError, match="not fastcliff's"):
        execute(toy(), out=tmp_path, overwrite=overwrite)
    assert [entry.name for entry in tmp_path.iterdir()] == [name]


def test_a_newer_format_is_not_overwritten(tmp_path):
    execute(toy(), out=tmp_path)
    (tmp_path / "manifest.json").write_text(
        json.dumps({"format": "fastcliff", "format_version": 9})
    )
    with pytest.raises(InputError, match="upgrade"):
        execute(toy(), out=tmp_path, overwrite=True)


def test_bad_destinations_are_refused_before_any_work(tmp_path):
    (tmp_path / "file").write_text("")
    job = toy()
    for out in tmp_path / "file", tmp_path / "file/inside", tmp_path / ("x" * 300), "", "s3://a/b":
        with pytest.raises(InputError):
            execute(job, out=out)
    with pytest.raises(InputError, match="--overwrite with --shard"):
        execute(job, out=tmp_path / "new", shard="0/2", overwrite=True)
    assert job.computed == [] and not (tmp_path / "new").exists()


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize("harm", ["deleted", "emptied", "cut", "footer"])
def test_a_batch_with_a_bad_part_is_recomputed(tmp_path, table, harm):
    execute(toy(batch=20), out=tmp_path, threads=1)
    part = sorted((tmp_path / table).iterdir())[1]
    content = part.read_bytes()
    if harm == "deleted":
        part.unlink()
        assert open_folder(tmp_path).missing == 20
    else:
        left = {"emptied": b"", "cut": content[:-100], "footer": content[:-8] + bytes(8)}
        part.write_bytes(left[harm])
        with pytest.raises(InputError, match=re.escape(f"{part} is damaged")):
            open_folder(tmp_path)
    job = toy(batch=7)
    execute(job, out=tmp_path)
    assert sum(job.computed) == 20
    assert_holds(tmp_path, job.grid)


def test_a_lost_attachment_is_restored(tmp_path):
    execute(toy(), out=tmp_path)
    (tmp_path / "attachments/rules.txt").unlink()
    assert execute(toy(), out=tmp_path).attachment("rules.txt") == b"toy rules"


@pytest.mark.parametrize("writes", [6, 7, 8])
def test_a_full_disk_leaves_only_whole_batches(tmp_path, monkeypatch, writes):
    write, allowed = disk.write, iter(range(2 + writes))  # The manifest and attachment are first.

    def until_full(path, content):
        if next(allowed, None) is None:
            write(path, content[:100])
            raise OSError(errno.ENOSPC, "No space left on device")
        return write(path, content)

    with monkeypatch.context() as patch, pytest.raises(FastcliffError, match="No space left"):
        patch.setattr(disk, "write", until_full)
        execute(toy(batch=10), out=tmp_path)
    assert open_folder(tmp_path).missing == 40
    assert len(list(tmp_path.rglob("*.parquet"))) == 6 and not list(tmp_path.rglob("*.tmp"))
    execute(toy(), out=tmp_path)
    assert_holds(tmp_path, toy().grid)


@pytest.mark.parametrize(
    ("axes", "rival"),
    [
        ({}, {"shard": "0/2"}),
        ({}, {"shard": "1/3"}),
        ({}, {}),
        ({}, {"overwrite": True}),
        ({"seeds": "0-19"}, {"shard": "1/2"}),
        ({"methods": "deep,plain"}, {"shard": "1/2"}),
    ],
)
def test_writers_whose_runs_could_overlap_are_kept_apart(tmp_path, axes, rival):
    refusals = []

    def intrude(progress):
        if not refusals:
            with pytest.raises(InputError, match="another process is writing") as refusal:
                execute(toy(**axes), out=tmp_path, **rival)
            refusals.append(refusal)
            execute(toy(), out=tmp_path, shard="1/2")

    execute(toy(batch=4), out=tmp_path, shard="0/2", progress=intrude)
    assert refusals
    assert_holds(tmp_path, toy().grid)


class Counting(Toy):
    """Its method `deep` has a table of its own."""

    @property
    def manifest_fields(self):
        own = {"deep": {"counts": {"dimensions": [1], "dtype": "int64"}}}
        return {"tables": own if "deep" in self.grid.values["method"] else {}}

    def compute(self, rows, threads, monitor):
        tables = super().compute(rows, threads, monitor)
        if "deep" in self.grid.values["method"]:
            tables["tables"]["counts"] = arrays.lists(rows.seeds.astype(float), 1)
        return tables


def test_a_method_with_its_own_table_joins_a_folder_under_one_schema(tmp_path):
    few, more = (Counting(grid_of(methods="plain", seeds=seeds)) for seeds in ("0-1", "0-2"))
    whole = Counting(grid_of(seeds="0-2"))
    execute(few, out=tmp_path)
    execute(whole, out=tmp_path, shard="0/2")
    execute(more, out=tmp_path)
    assert execute(whole, out=tmp_path).manifest.tables == whole.manifest_fields["tables"]
    rows = stored(tmp_path, "tables")
    assert len(rows) == 18 and len(pl.read_parquet(tmp_path / "tables")) == 18
    assert all(row["counts"] == [row["seed"]] for row in rows if row["method"] == "deep")
    assert all(row["counts"] is None for row in rows if row["depth"] is None and row["seed"] < 2)
