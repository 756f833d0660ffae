import polars as pl
import pytest

from bidwright.files.sources import open_table
from bidwright.files.table import Kind


@pytest.fixture
def load_text(tmp_path):
    """Loads the label `item` and the number `reward` from a file with this content."""

    def load(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        kinds = {"item": Kind.LABEL, "reward": Kind.NUMBER}
        return open_table(path, name, kinds).load(kinds)

    return load


@pytest.fixture(scope="session")
def column():
    """Makes a column of these cells."""

    def make(cells, name="x"):
        return open_table(pl.DataFrame({name: cells}), "t", ()).load({name: Kind.NUMBER})[name]

    return make
