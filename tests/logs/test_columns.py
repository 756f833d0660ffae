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


def test_floors_and_conversions_are_kept():
    episode = episode_of(value=[1, 1], floor=[4, None], conversion=["no", "2"])
    assert (episode.floor.tolist(), episode.conversion.tolist()) == ([4, 0], [0, 2])
    assert episode_of(value=[1, 1]).floor is None


def test_each_event_is_predicted_by_its_factors():
    episode = episode_of(pctr=[0.5, 1], pcvr=[0.5, 0.25], revenue=[8, 4])
    assert episode.expected("click").tolist() == [0.5, 1]
    assert episode.expected("conversion").tolist() == [0.25, 0.25]
    assert episode.predictions["revenue"] is episode.value


def test_value_stands_for_an_event_that_has_no_factor():
    episode = episode_of(value=[3, 4], pcvr=[0.5, 0.25])
    assert {event: each.tolist() for event, each in episode.predictions.items()} == {"conversion": [0.5, 0.25]}
    assert episode.expected("click") is episode.value


def test_clicks_do_not_stand_for_conversions():
    with pytest.raises(DataError, match=r"<table> has no column 'pcvr'.* Add"):
        episode_of(pctr=[0.5, 1]).expected("conversion")


def test_a_bad_factor_beside_a_value_is_refused_only_when_it_is_needed():
    episode = episode_of(value=[3, 4], pctr=[0.5, 1], pcvr=[0.5, 7])
    assert episode.expected("click").tolist() == [0.5, 1]
    with pytest.raises(DataError, match=r"row 1 .* column 'pcvr': 7 is above 1"):
        episode.expected("conversion")


def test_unreadable_conversions_are_left_out_with_a_warning(caplog):
    assert episode_of(value=[3, 4], conversion=["purchase", "none"]).conversion is None
    assert "column 'conversion': 'purchase' is not a number" in caplog.text


def test_a_price_too_small_to_divide_by_is_free():
    log = read_log({"price": [1e-320, 1e-9, 2.0], "value": [1, 1, 1]}, episode_size=3)
    assert log.campaigns["default"][0].price.tolist() == [0, 1e-9, 2]
