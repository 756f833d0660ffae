import numpy as np
import pytest

from bidwright.errors import DataError
from bidwright.logs.reading import read_log


def episode_of(**columns):
    return read_log({"price": [1, 2], **columns}, episode_size=100).campaigns["default"][0]


@pytest.mark.parametrize(
    ("columns", "value"),
    [
        ({"value": [0, 30], "pctr": ["not", "read"]}, [0, 30]),
        ({"pctr": [0.5, 1]}, [0.5, 1]),
        ({"pcvr": [0.5, 0.25], "revenue": [8, 4]}, [4, 1]),
        ({"pctr": [0.5, 0], "pcvr": [0.5, 1], "revenue": [8, 4]}, [2, 0]),
    ],
)
def test_value_or_the_product_of_its_factors(columns, value):
    assert episode_of(**columns).value.tolist() == value


@pytest.mark.parametrize("no_floor", [None, float("nan"), "", "NA", "\\N", 0, 1.5])
def test_the_price_is_at_least_the_floor(no_floor):
    assert episode_of(value=[1, 1], floor=[4, no_floor]).price.tolist() == [4, 2]


@pytest.mark.parametrize("click", [[1, 0], [1.0, 0.0], [True, False], ["TRUE", " false"], ["yes", "0"]])
def test_clicks(click):
    episode = episode_of(value=[1, 1], click=click)
    assert episode.click.tolist() == [1, 0]
    assert episode.click.dtype == np.uint8


def test_minus_zero_is_zero():
    assert not np.signbit(episode_of(price=[-0.0, 1.0], value=[1, 1]).price).any()


@pytest.mark.parametrize(
    ("name", "cell", "message"),
    [
        ("price", -5, "-5 is negative"),
        ("price", None, "the cell is empty"),
        ("price", "free", "'free' is not a number"),
        ("price", float("inf"), "inf is not a finite"),
        ("price", 1e300, r"1e\+300 is above 1e\+15"),
        ("pctr", float("nan"), "nan is not a finite"),
        ("pctr", 2.5, "2.5 is above 1. .* percentage"),
        ("floor", -1, "-1 is negative"),
        ("click", 0.5, "0.5 is not a count"),
        ("click", 256, "256 is not a count"),
        ("click", -1, "-1 is not a count"),
        ("click", float("nan"), "nan is not a count"),
        ("slot", 10**12, "1000000000000 is not a slot"),
        ("slot", 1.5, "1.5 is not a slot"),
        ("campaign", None, "the cell is empty"),
    ],
)
def test_a_bad_cell_is_named_with_its_place(name, cell, message):
    columns = {"pctr": [1, 1], "episode": [0, 0], "slot": [0, 0]} | {name: [1, cell]}
    with pytest.raises(DataError, match=rf"<table>, row 1 \(counted from 0\), column '{name}': {message}"):
        episode_of(**columns)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"cost": [1], "value": [1]}, "no column 'price'. Its columns are: 'cost', 'value'"),
        ({"price": [1]}, "no column 'value', nor any of its factors"),
        ({"price": [1], "value": [1], "episode": [1]}, "--episode-size"),
    ],
)
def test_missing_columns(columns, message):
    with pytest.raises(DataError, match=message):
        read_log(columns)


def test_a_row_of_totals_with_no_label_is_not_an_auction():
    with pytest.raises(DataError, match=r"row 20 .* row of totals"):
        episode_of(price=[*range(20), 190], value=[1] * 21)
