from pathlib import Path

import pytest

from bidwright.errors import DataError, OutputError
from bidwright.files.atomic import check_output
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
