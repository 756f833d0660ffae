from datetime import date, datetime

import polars as pl
import pytest

from bidwright.errors import DataError
from bidwright.files.finding import natural_order
from bidwright.files.labels import join_labels, parse_labels


@pytest.mark.parametrize(
    ("cells", "texts"),
    [
        (["007", "7", " 007 "], ["007", "7", "007"]),
        (["cafe\u0301", "caf\u00e9"], ["caf\u00e9"] * 2),
        ([10, -1, 10], ["10", "-1", "10"]),
        ([1.0, 2.5], ["1", "2.5"]),
        ([date(2024, 1, 31)], ["2024-01-31"]),
        ([datetime(2024, 1, 31)], ["2024-01-31"]),
        (pl.Series(["b", "a"], dtype=pl.Enum(["z", "b", "a"])), ["b", "a"]),
        (list(range(300)), list(map(str, range(300)))),
    ],
)
def test_cells_become_text_with_each_name_once(column, cells, texts):
    labels = join_labels([parse_labels(column(cells))], natural_order)
    assert [labels.names[code] for code in labels.codes] == texts
    assert sorted(labels.names) == sorted(set(texts))


@pytest.mark.parametrize("cells", [["a", None], ["a", "  "], [1.0, float("nan")], pl.Series([0, 2**30]).cast(pl.Date)])
def test_every_row_needs_a_name(column, cells):
    with pytest.raises(DataError, match="row 1"):
        parse_labels(column(cells))


def test_natural_order():
    names = ["2", "007", "7", "10", "9" * 5000, "a", "Brand 2", "brand 10", "brand 10b"]
    assert sorted(names[4:] + names[3::-1], key=natural_order) == names
