import pickle
from dataclasses import fields
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from bidwright.errors import DataError, SettingsError
from bidwright.files import parquet
from bidwright.logs import survey as surveying
from bidwright.logs import threads
from bidwright.logs.reading import read_log
from bidwright.logs.survey import survey_log

ROWS = 60


@pytest.fixture(autouse=True)
def as_if_long(monkeypatch):
    monkeypatch.setattr(parquet, "_ROWS_IN_A_WINDOW", 16)
    monkeypatch.setattr(parquet, "_ROWS_READ_TOGETHER", 8)
    monkeypatch.setattr(surveying, "_RUNS_OF_A_MIXED_CAMPAIGN", 1)
    monkeypatch.setattr(threads, "_FEWEST_ROWS", 8)


def table(kind):
    """In each kind, only campaign 10 has what settles something for the whole log."""
    rng = np.random.default_rng(0)
    campaign = rng.choice([2, 10, 7], ROWS)
    is_odd = campaign == 10
    cells = {"campaign": campaign, "price": rng.integers(1, 99, ROWS), "value": rng.random(ROWS)}
    times = {"time": 1_700_000_000 + rng.integers(200_000, size=ROWS)}
    cells |= {
        "slots": {"episode": np.where(is_odd, "last", "1"), "slot": rng.integers(3, size=ROWS) + 5 * is_odd},
        "factors": times | {"pctr": rng.random(ROWS), "pcvr": 0.5 + is_odd, "conversion": is_odd / 2},
        "bids": times | {"price": np.where(is_odd, np.nan, 3), "bid": np.full(ROWS, 4), "won": ~is_odd},
        "marks": times | {"price": np.where(is_odd, "0,5", "1.234")},
        "dates": {"time": np.where(is_odd, "31/01/2024", "01/02/2024"), "campaign": campaign.astype(str)},
        "features": times | {"click": is_odd, "seen": np.where(is_odd, "first", campaign.astype(str))},
    }[kind]
    return pl.DataFrame(cells).drop(["value"] * (kind == "features"))


def plain(log, campaign):
    def listed(each):
        if isinstance(each, dict):
            return {key: listed(item) for key, item in each.items()}
        return np.nan_to_num(np.array(each), nan=-1).tolist() if isinstance(each, np.ndarray | range | tuple) else each

    return [
        {each.name: listed(getattr(episode, each.name)) for each in fields(episode)}
        | {"features": log.has_values or log.features_of(episode).rows()}
        for episode in log.campaigns[campaign]
    ]


@pytest.mark.parametrize("kind", ["slots", "factors", "bids", "marks", "dates", "features"])
@pytest.mark.parametrize("layout", ["mixed", "grouped", "text", "partitioned"])
def test_a_part_has_the_episodes_of_the_whole(tmp_path, tmp_path_factory, kind, layout):
    frame = table(kind)
    if layout == "partitioned":
        frame = frame.with_columns(pl.col("campaign").alias("key"))
        for (name,), part in frame.partition_by("key", as_dict=True, include_key=False).items():
            (folder := tmp_path / f"campaign={name}").mkdir()
            (frame.drop("key") if kind in ("marks", "dates") else part).drop("campaign").write_parquet(folder / "0")
    else:
        frame = frame.sort("campaign") if layout == "grouped" else frame
        for name, part in enumerate((frame, frame.reverse())):
            (part.write_csv if layout == "text" else part.write_parquet)(tmp_path / str(name))
    whole, survey = read_log(tmp_path), pickle.loads(pickle.dumps(survey_log(tmp_path)))
    assert list(survey.campaigns.items()) == [(name, sum(map(len, each))) for name, each in whole.campaigns.items()]
    assert survey.cut == whole.cut
    runs = [["7"], ["2", "10"]]
    copies = survey.deal(runs, tmp_path_factory.mktemp("copies"))
    assert all(copies) == (layout == "mixed" and kind not in ("marks", "dates"))
    for names, own in [*zip(runs, copies, strict=True), *((names, None) for names in runs)]:
        part = survey.read(names, own)
        assert (list(part.campaigns), part.files, part.reading.columns) == (names, whole.files, whole.reading.columns)
        assert [plain(part, name) for name in names] == [plain(whole, name) for name in names]


def test_a_bad_row_fails_only_its_own_campaign_and_keeps_its_number(tmp_path):
    pl.DataFrame({"campaign": list("abab"), "price": [1, 2, 3, -4], "value": 1}).write_parquet(tmp_path / "log")
    survey = survey_log(tmp_path / "log", episode_size=9)
    assert survey.read(["a"]).campaigns["a"][0].price.tolist() == [1, 3]
    with pytest.raises(DataError, match=r"row 3 .* is negative"):
        survey.read(["b"])
    with pytest.raises(SettingsError, match=r"not \['c'\]"):
        survey.read(["c"])


@pytest.mark.parametrize(
    "campaigns",
    [
        pl.Series(["b", " a", "a", "c"]),
        pl.Series(["b", "a", "a", "c"], dtype=pl.Categorical),
        pl.Series(["b", "a", "a", "c"], dtype=pl.Enum(["c", "b", "a"])),
        pl.Series([0.2, 0.1, 0.1, 3], dtype=pl.Float32),
        pl.Series([2, -1, -1, 3], dtype=pl.Int8),
        pl.Series([2, 1, 1, 3]).cast(pl.Decimal(9, 2)),
        pl.Series([2, 1, 1, 3]).cast(pl.Date),
        pl.Series([2, 1, 1, 3]).cast(pl.Datetime("ms", "Asia/Tokyo")),
    ],
    ids=lambda campaigns: str(campaigns.dtype.base_type()),
)
def test_dealt_rows_keep_their_campaign_and_number(tmp_path, campaigns):
    cells = {"unused": 0, "campaign": pl.concat([campaigns] * 10), "price": range(40), "value": 1}
    pl.DataFrame(cells).with_columns(pl.col("price").replace(37, -1)).write_parquet(tmp_path / "log")
    survey = survey_log(tmp_path / "log", episode_size=99)
    twice = max(survey.campaigns, key=survey.campaigns.get)
    once = next(name for name in survey.campaigns if name != twice)
    copies = survey.deal([[once], [twice]], tmp_path)
    assert survey.read([once], copies[0]).campaigns[once][0].price.tolist() == list(range(0, 40, 4))
    with pytest.raises(DataError, match=r"log, row 37 .* is negative"):
        survey.read([twice], copies[1])


def test_a_file_with_a_column_from_its_folder_is_dealt_to_a_relative_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("log/device=phone").mkdir(parents=True)
    table("features").write_parquet("log/device=phone/0")
    survey = survey_log("log")
    (copies,) = survey.deal([["7"]], Path())
    assert copies
    assert plain(survey.read(["7"], copies), "7") == plain(read_log("log"), "7")


def test_files_without_the_campaigns_are_not_opened(write):
    survey = survey_log([write("a.csv"), write("b.csv")], episode_size=9, campaign_per_file=True)
    Path("a.csv").unlink()
    assert list(survey.read(["b"]).campaigns["b"][0].log_rows) == [1]


def test_a_file_may_grow_after_the_survey_but_not_shrink(write):
    row = '{"price":1,"value":2}\n'
    survey = survey_log(write("log.jsonl", row * 2), episode_size=9)
    write("log.jsonl", row * 3)
    assert len(survey.read(["default"]).campaigns["default"][0]) == 2
    write("log.jsonl", row)
    with pytest.raises(DataError, match="changed while"):
        survey.read(["default"])
