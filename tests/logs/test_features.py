from datetime import date

import numpy as np
import polars as pl
import pytest

from bidwright.errors import DataError, SettingsError
from bidwright.logs.reading import read_log

LABELLED = {"price": [1, 2, 3], "click": [0, 1, 0]}


def features_of(source, **options):
    return read_log(source, episode_size=9, **options).features.to_dict(as_series=False)


def test_a_log_with_no_value_has_features_in_the_order_of_its_rows():
    log = read_log(LABELLED | {"time": ["2024-01-02", "2024-01-01", "2024-01-02"], "Site": ["a", "b", "c"]})
    first, second = log.campaigns["default"]
    assert not log.has_values
    assert np.isnan([*first.value, *second.value]).all()
    assert log.features[second.log_rows]["site"].to_list() == log.features_of(second)["site"].to_list() == ["a", "c"]


def test_outcomes_times_and_identities_are_no_features():
    names = "cost payprice bid bidprice won Conversions nclick logtype keypage total_revenue episode slot bidid IP"
    names += " user_id deviceId ifa request_id created_at clickTime id"
    cells = dict.fromkeys([*names.split(), "floor", "zip", "slotwidth", "slot_id"], (1, 1, 1))
    cells |= {"day": ["2024-01-31"] * 3, "seen": [date(2024, 1, 31)] * 3, "nested": [{"a": 1}] * 3}
    assert list(features_of(LABELLED | cells)) == ["floor", "zip", "slotwidth", "slot_id"]


def test_features_may_be_forced_and_named():
    cells = LABELLED | {"pctr": [0.1] * 3, "site": ["a"] * 3, "past_clicks": [5] * 3}
    assert read_log(cells, episode_size=9).has_values
    assert list(features_of(cells, features="auto")) == ["site"]
    assert list(features_of(cells, features=["Past_Clicks"])) == ["past_clicks"]


@pytest.mark.parametrize(
    ("cells", "options", "error", "message"),
    [
        (LABELLED, {"features": ["price"]}, SettingsError, "not known before the bid"),
        (LABELLED | {"y": [0] * 3}, {"features": ["y"], "columns": {"click": "y"}}, SettingsError, "not known before"),
        (LABELLED, {"features": ["absent"]}, DataError, "Correct --features"),
        (LABELLED, {"features": "site"}, SettingsError, "list of column names"),
        (LABELLED, {}, DataError, "no column 'value'.* learned"),
        ({"price": [1], "site": ["a"]}, {}, DataError, "no column 'value'.* 'click' or 'conversion'"),
        ({"price": [1], "site": ["a"], "conversion": [0.5]}, {}, DataError, "not a count of conversions"),
    ],
)
def test_refusals(cells, options, error, message):
    with pytest.raises(error, match=message):
        features_of(cells, **options)


@pytest.mark.parametrize("writer", ["write_csv", "write_parquet", "write_ndjson"])
def test_cells_are_the_same_from_every_format(tmp_path, writer):
    stored = {
        "count": ([1, None, 3], [1, None, 3]),
        "digits": (["01", "2", "null"], [1, 2, None]),
        "single": (np.array([0.1, np.nan, 2], np.float32), [0.1, None, 2]),
        "flag": ([True, False, None], [1, 0, None]),
        "word": ([" a ", "", "7.0"], ["a", None, "7"]),
        "tags": (["10006,10110", "10006", None], ["10006,10110", "10006", None]),
        "short tags": (["101,205", "101", None], ["101,205", "101", None]),
        "thousands": (["1,200", "300", None], [1200, 300, None]),
        "long": ([2**63 - 1, 1, None], [str(2**63 - 1), "1", None]),
        "site_id": ([1.0, None, 2.0], ["1", None, "2"]),
        "nothing": (pl.Series([None] * 3, dtype=pl.String), [None] * 3),
    }
    getattr(pl.DataFrame(LABELLED | {name: each[0] for name, each in stored.items()}), writer)(tmp_path / "log")
    assert features_of(tmp_path / "log") == {name: each[1] for name, each in stored.items()}


def test_decimal_commas(write):
    assert features_of(write("log.csv", "price;click;age\n1;0;0,5\n")) == {"age": [0.5]}


def test_a_feature_that_is_text_in_one_file_is_text_in_all():
    parts = [LABELLED | {"seen": cells} for cells in ([1, 2.5, None], ["first", "1", "2"])]
    assert features_of(parts) == {"seen": ["1", "2.5", None, "first", "1", "2"]}


def test_the_reference_pctr_is_no_feature(shared):
    log = read_log(shared("ipinyou/features/2997.train.csv.gz"), episode_size=1000, features="auto")
    assert (log.features.width, log.reading.ignored) == (15, ["pctr", "ip"])
