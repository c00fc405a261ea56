import json
import re

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastcliff.errors import InputError
from fastcliff.execution.execute import execute
from fastcliff.store import arrays, parts
from fastcliff.store.frames import to_pandas
from fastcliff.store.source import open_folder
from tests.execution.toy import TABLES, expected, grid_of, stored, toy

GRID = grid_of()


@pytest.fixture(params=["memory", "folder", "patchwork"])
def source(request, tmp_path, monkeypatch):
    monkeypatch.setattr(parts, "ROW_GROUP_BYTES", 200)
    if request.param == "memory":
        return execute(toy(batch=16))
    if request.param == "folder":
        execute(toy(batch=16), out=tmp_path)
    else:
        execute(toy(methods="deep", alphas="0.5", seeds="2,5-6"), out=tmp_path)
        for shard in "1/2", "0/2":
            execute(toy(batch=16), out=tmp_path, shard=shard)
    return open_folder(tmp_path)


@pytest.mark.parametrize("table", TABLES)
def test_every_way_of_reading_gives_the_same_rows(source, table):
    rows = expected(GRID, table)
    assert source.read(table).to_pylist() == rows
    assert source.take(table, [59, 3, 22, 3]).to_pylist() == [rows[i] for i in (59, 3, 22, 3)]
    last = list(rows[0])[-1]
    found = {
        index: row
        for indices, piece in source.pieces(table, [last])
        for index, row in zip(indices.tolist(), piece.to_pylist(), strict=True)
    }
    assert found == {index: {last: row[last]} for index, row in enumerate(rows)}


def test_a_source_knows_its_sweep(source):
    assert (source.missing, source.manifest.grid) == (0, GRID)
    assert source.attachment("rules.txt") == b"toy rules"
    assert source.take("runs", []).schema == source.read("runs").schema
    with pytest.raises(InputError, match="did you mean 'score'"):
        source.read("runs", ["scores"])


@pytest.mark.parametrize("table", TABLES)
def test_folders_load_as_they_are_in_pandas_polars_and_duckdb(tmp_path, table):
    source, rows = execute(toy(batch=8), out=tmp_path), expected(GRID, table)
    folder = tmp_path / table
    assert stored(tmp_path, table) == rows
    assert len({str(pq.read_schema(file)) for file in folder.iterdir()}) == 1
    assert pl.read_parquet(folder).to_dicts() == rows
    found = duckdb.sql(f"from '{folder}/*.parquet'").fetchall()
    assert found == [tuple(row.values()) for row in rows]
    frame = pd.read_parquet(folder)
    assert [str(frame[name].dtype) for name in ("depth", "seed")] == ["Int64", "int64"]
    assert frame["method"].dtype == pd.Series(["text"]).dtype
    pd.testing.assert_frame_equal(frame, to_pandas(source.read(table)))
    pd.testing.assert_frame_equal(frame, to_pandas(execute(toy()).read(table)))


def test_a_table_that_was_not_kept_is_named(tmp_path):
    source = execute(toy(keep=("runs",)), out=tmp_path)
    assert not (tmp_path / "curves").exists()
    with pytest.raises(InputError, match=r"no curves.*--keep runs"):
        source.pieces("curves")


def test_an_unfinished_folder_says_how_much_is_missing(tmp_path):
    execute(toy(), out=tmp_path, shard="0/3")
    source = open_folder(tmp_path)
    assert (source.missing, len(source.read("runs"))) == (40, 20)
    with pytest.raises(InputError, match="not finished"):
        source.take("runs", [0, 1])


def test_a_flipped_bit_in_any_page_is_caught_and_can_be_repaired(tmp_path):
    execute(toy(), out=tmp_path)
    (part,) = (tmp_path / "curves").iterdir()
    content, group = part.read_bytes(), pq.read_metadata(part).row_group(0)
    for column in map(group.column, range(group.num_columns)):
        start = column.dictionary_page_offset or column.data_page_offset
        damaged = bytearray(content)
        damaged[start + column.total_compressed_size - 1] ^= 1
        part.write_bytes(damaged)
        with pytest.raises(InputError, match=re.escape(f"{part} is damaged (a checksum fails")):
            open_folder(tmp_path).read("curves")
    part.unlink()
    assert execute(toy(), out=tmp_path).read("curves").to_pylist() == expected(GRID, "curves")


def test_parts_copied_in_from_another_folder_are_not_counted_twice(tmp_path):
    execute(toy(), out=tmp_path / "a")
    execute(toy(), out=tmp_path / "b", shard="1/2")
    for part in (tmp_path / "b").glob("*/*.parquet"):
        part.rename(tmp_path / "a" / part.parent.name / part.name)
    with pytest.raises(InputError, match="other parts hold its runs too"):
        open_folder(tmp_path / "a")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 3}, "format version 3.*upgrade"),
        ({"keep": ["runs", "../elsewhere"]}, "damaged"),
        ({"grids": []}, "damaged"),
        ({"format": "other"}, "not a fastcliff manifest"),
    ],
)
def test_a_manifest_that_cannot_be_trusted_is_refused(tmp_path, change, message):
    execute(toy(), out=tmp_path)
    manifest = tmp_path / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | change))
    with pytest.raises(InputError, match=message):
        open_folder(tmp_path)


def test_a_path_without_results_is_refused(tmp_path):
    with pytest.raises(InputError, match="has no manifest"):
        open_folder(tmp_path)
    with pytest.raises(InputError, match="is not a folder"):
        open_folder(tmp_path / "absent")


@given(
    st.lists(st.none() | st.integers(0, 100), max_size=30),
    st.sampled_from(["int32", "int64", "uint8", "float32", "float64", "bool"]),
    st.integers(0, 12),
)
def test_arrays_convert_as_pyarrow_does(values, kind, cut):
    array = pa.array(values, pa.int64()).cast(kind)
    for piece in array[cut:], pa.chunked_array([array[cut:], array[:cut]]):
        wanted = [np.nan if value is None else value for value in piece.to_pylist()]
        np.testing.assert_array_equal(arrays.numpy(piece), wanted)
        assert piece.null_count or arrays.numpy(piece).dtype == kind


@pytest.mark.parametrize("given", [".", "mine/runs"])
def test_the_folder_just_above_or_below_is_suggested(tmp_path, given):
    execute(toy(), out=tmp_path / "mine")
    with pytest.raises(InputError, match=r"did you mean \S+mine\?"):
        open_folder(tmp_path / given)
