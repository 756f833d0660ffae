import os
import subprocess
import sys
from datetime import datetime
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from bidwright.errors import DataError
from bidwright.files.sources import name_sources, open_table
from bidwright.files.table import Kind

KINDS = {"item": Kind.LABEL, "reward": Kind.NUMBER}
CELLS = {"item": ["a", "b"], "reward": [1, 2.5]}


def cells_of(source, kinds=KINDS):
    ((name, source),) = name_sources(source).items()
    return {name: column.cells.to_list() for name, column in open_table(source, name, kinds).load(kinds).items()}


@pytest.mark.parametrize(
    "frame",
    [
        CELLS | {"unused": object()},
        {name: np.array(cells) for name, cells in CELLS.items()},
        {name: np.array(cells, object) for name, cells in CELLS.items()},
        pl.DataFrame(CELLS, strict=False).select("reward", "item"),
        pl.LazyFrame(CELLS, strict=False).with_columns(unused=pl.col("item").cast(pl.Int8)),
        pd.DataFrame(CELLS | {0: [object(), 1]}, index=[7, 3]),
        pd.DataFrame(CELLS).astype({"item": "category", "reward": "Float64"}),
        pd.DataFrame(CELLS, dtype=object),
        pa.table(CELLS),
        pa.record_batch(CELLS),
    ],
    ids=lambda frame: type(frame).__name__,
)
def test_frames_of_any_library(frame):
    assert cells_of(frame) == CELLS


def test_numpy_times_in_seconds():
    frame = {"time": np.array(["2024-01-31T14:30"], "datetime64[s]")}
    assert cells_of(frame, {"time": Kind.TIME}) == {"time": [datetime(2024, 1, 31, 14, 30)]}


def test_pandas_needs_no_pyarrow():
    program = """
import sys
from importlib.machinery import PathFinder
find = PathFinder.find_spec
PathFinder.find_spec = lambda name, *rest: None if name == "pyarrow" else find(name, *rest)
from bidwright.files.sources import open_table
from bidwright.files.table import Kind
assert "pandas" not in sys.modules
import pandas
table = open_table(pandas.DataFrame({"item": ["a", None]}), "t", ())
assert table.load({"item": Kind.LABEL})["item"].cells.to_list() == ["a", None]
"""
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize("name", ["log[1].x", "*.x", "~", "reward=9/log.x", "file:/log.x"])
@pytest.mark.parametrize("write", [pl.DataFrame.write_csv, pl.DataFrame.write_parquet])
def test_names_are_plain_and_the_format_comes_from_the_content(tmp_path, monkeypatch, name, write):
    monkeypatch.chdir(tmp_path)
    Path("log1.x").write_text("item,reward\nz,9\n")
    Path(name).parent.mkdir(exist_ok=True)
    with Path(name).open("wb") as file:
        write(pl.DataFrame(CELLS, strict=False), file)
    assert cells_of(name) == CELLS


@pytest.mark.skipif(not Path("/dev/fd").exists(), reason="this system has no paths for pipes")
def test_a_pipe():
    reader, writer = os.pipe()
    os.write(writer, b"item,reward\na,1\nb,2.5\n")
    os.close(writer)
    assert cells_of(f"/dev/fd/{reader}") == CELLS
    os.close(reader)


@pytest.mark.parametrize(
    "damage", [lambda data: data[:-20], lambda data: b"x", lambda data: b"PAR1" + bytes(60) + data[64:]]
)
def test_damaged_parquet(tmp_path, damage):
    path = tmp_path / "t.parquet"
    pl.DataFrame(CELLS, strict=False).write_parquet(path)
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(DataError, match=r"t\.parquet can't be read .* damaged"):
        cells_of(path)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("absent.csv", "absent.csv doesn't exist"),
        ("file:///absent.csv", "Only local files"),
        ("*.tsv", "matches no file"),
        ("a\0b", "Can't read"),
        (["t.csv", "./t.csv"], "./t.csv is the same file as t.csv"),
        ([], "list of tables is empty"),
        (None, "type NoneType is not a table"),
        ({"item": ["a"], "reward": [1, 2]}, "differ in length"),
        ({"item": "a", "reward": [1]}, "'item': it is not a list"),
        ({"item": [], "reward": []}, "no rows"),
        (pd.DataFrame([["a", 1, 2]], columns=["item", "reward", "reward"]), "more than one column"),
        (pl.LazyFrame({"item": ["a"]}).with_columns(reward=pl.col("item").cast(pl.Int8)), "Check the query"),
    ],
)
def test_refusals(tmp_path, monkeypatch, source, message):
    monkeypatch.chdir(tmp_path)
    Path("t.csv").touch()
    with pytest.raises(DataError, match=message):
        cells_of(source)
