"""Logs played at real servers."""

import polars as pl
import pytest

import bidwright
from bidwright.errors import SettingsError
from tests.serve.service import KEY, campaign, write_config

CPM = {"price_unit": "cpm"}


@pytest.fixture(scope="module")
def log():
    return bidwright.simulate(days=6, auctions_per_day=2000, seed=3)


@pytest.mark.parametrize("terms", [{}, {"auction": "first", "target_cpc": 22}], ids=str)
def test_a_rehearsed_day_is_worth_what_the_backtest_says(log, terms, start_server, tmp_path):
    options = {"budget": 12, "max_bid": 300, "train_episodes": 5, **CPM, **terms}
    bidwright.train(log, **options).save(tmp_path / "bidder.model")
    config = write_config(tmp_path / "serve.toml", campaign(budget=12, bidder=None, model="bidder.model"))
    server = start_server(config, "--rehearsal", "--state", tmp_path)
    (expected,) = bidwright.backtest(log, **options).rows

    auction = terms.get("auction", "second")
    (row,) = bidwright.rehearse(log, server.ready().url, KEY, train_episodes=5, auction=auction, **CPM)
    assert (row["date"], row["auctions"]) == (expected.episode, expected.auctions)
    assert row["value"] == pytest.approx(expected.value, rel=0.01)
    state = server.state()
    assert [state["spent"], state["wins"], state["value"]] == pytest.approx([row["cost"], row["wins"], row["value"]])
    assert state["clicks"] == row["clicks"]


def test_a_cold_campaign_learns_from_its_days_and_its_logs_feed_a_backtest(log, start_server, tmp_path):
    config = write_config(tmp_path / "serve.toml", campaign(budget=12, bidder=None, max_bid=300))
    server = start_server(config, "--rehearsal", "--state", tmp_path).ready()
    rows = bidwright.rehearse(log, server.url, KEY, train_episodes=3, faults=0.1, **CPM)
    optima = [row.optimum for row in bidwright.backtest(log, budget=12, train_episodes=3, **CPM).rows]
    assert all(row["cost"] <= 12 for row in rows)
    assert rows[-1]["value"] / optima[-1] > 0.9

    server.process.terminate()
    server.process.wait()
    folder = tmp_path / "rehearsal" / "logs" / "bids"
    served = bidwright.read_log(folder).campaigns["shoes"]
    assert [len(episode) for episode in served] == [row["auctions"] for row in rows]
    for episode, truth in zip(served, bidwright.read_log(log).campaigns["sim-0001"][3:], strict=True):
        least, most = episode.price_range
        assert ((least <= truth.price) & (truth.price <= most)).all()
        assert (most < float("inf")).sum() == next(row["wins"] for row in rows if row["date"] == episode.name)
    (tested,) = bidwright.backtest(folder, budget=12).rows
    assert tested.value_low <= tested.value <= tested.value_high
    assert tested.value == pytest.approx(rows[-1]["value"], rel=0.1)
    assert bidwright.train(folder, budget=12).name == "auto"


def test_a_live_server_is_not_rehearsed(log, start_server, tmp_path):
    server = start_server("--demo", "--state", tmp_path).ready()
    with pytest.raises(SettingsError, match="--rehearsal"):
        bidwright.rehearse(log, server.url, KEY)


def test_a_value_model_scores_each_request_and_no_address_is_kept(serve, tmp_path):
    table = bidwright.simulate(days=3, auctions_per_day=4000).drop("value")
    good = pl.int_range(pl.len()) % 2 == 0
    table = table.with_columns(site=pl.when(good).then(pl.lit("good.example")).otherwise(pl.lit("poor.example")))
    table = table.with_columns(click=pl.int_range(pl.len()) % pl.when(good).then(10).otherwise(101) == 0)
    bidwright.train(table, "cpc=0.1", budget=30, **CPM).save(tmp_path / "bidder.model")
    service = serve(campaign(bidder=None, model="bidder.model"), mode="live")
    device = {"ip": "192.0.2.7", "ifa": "DEVICE-ID", "ua": "AGENT"}
    prices = [
        service.bid(site={"domain": f"{site}.example"}, device=device, user={"id": "USER-ID"})["price"]
        for site in ("good", "poor")
    ]
    assert prices == pytest.approx([100 / 5, 100 / 101], rel=0.25)
    service.wait(0.3)
    kept = b"".join(path.read_bytes() for path in (tmp_path / "state").rglob("*") if path.is_file())
    assert b"good.example" in kept
    assert not any(secret.encode() in kept for secret in [*device.values(), "USER-ID"])
