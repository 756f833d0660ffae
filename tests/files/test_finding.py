from contextlib import nullcontext
from pathlib import Path

import pytest

from bidwright.errors import DataError, OutputError
from bidwright.files.atomic import check_output
from bidwright.files.finding import find_files
from bidwright.files.sources import name_sources

FOUND = ["log/day 2/a.csv", "log/day 10/a.csv", "log/z.csv"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in map(Path, [*FOUND, "log/_SUCCESS", "log/.z.csv.crc", "log/_temporary/a.csv", "none/.keep"]):
        name.parent.mkdir(parents=True, exist_ok=True)
        name.touch()


@pytest.mark.parametrize("source", ["log", "log/", "log/*", "log/**", "log/**/*.csv", "l?g"])
def test_files_come_in_natural_order_without_bookkeeping(source):
    assert list(map(Path, name_sources(source))) == list(map(Path, FOUND))


def test_an_empty_folder_and_a_delta_table_are_refused():
    with pytest.raises(DataError, match="none has no files"):
        name_sources("none")
    Path("log/_delta_log").mkdir()
    with pytest.raises(DataError, match="Delta table"):
        name_sources("log")


@pytest.mark.parametrize("source", ["log", "log/*.csv"])
def test_an_output_may_not_replace_a_file_that_was_found(source):
    with pytest.raises(OutputError, match="also an input"):
        check_output("log/z.csv", [source])


@pytest.mark.parametrize(
    "source", ["log", ".", "log/*", "log/**", "log/**/*.csv", "l?g", "log/day*/*", "*.csv", "none"]
)
@pytest.mark.parametrize(
    "output", ["o.csv", "log/o.csv", "log/o.html", "log/day 2/o.csv", "log/_o", "log/_temporary/o"]
)
def test_an_output_is_refused_just_where_the_next_run_would_read_it(source, output):
    Path(output).touch()
    would_be_read = Path(output) in map(Path, find_files(source))
    Path(output).unlink()
    with pytest.raises(OutputError, match="as part of") if would_be_read else nullcontext():
        check_output(output, [source])
