import numpy as np
import polars as pl
import pytest

import bidwright
from bidwright.errors import BidderError, DataError, ModelError, SettingsError
from bidwright.market.protocol import Countdown, Orders
from tests.markets import Scripted, random_table


@pytest.fixture(scope="module")
def table():
    """Simulated, with prices per thousand."""
    log, rng = bidwright.simulate(days=7, auctions_per_day=8000, seed=1), np.random.default_rng(0)
    factors = {"pcvr": rng.lognormal(-3, 0.6, len(log)), "revenue": rng.lognormal(7, 0.5, len(log))}
    return log.rename({"value": "pctr"}).with_columns(**factors).drop("click")


@pytest.mark.parametrize("auction", ["second", "first"])
@pytest.mark.parametrize(("kind", "amount"), [("cpa", 300), ("cpc", 20), ("roas", 4)])
def test_a_binding_target_is_met_and_used(table, kind, amount, auction, tmp_path):
    terms = {"budget": 1e4, "price_unit": "cpm", "auction": auction, f"target_{kind}": amount}
    results = bidwright.backtest(table, "auto,pid,lp,ocpm", **terms, trace=tmp_path / "trace")
    won = (
        pl.read_parquet(tmp_path / "trace")
        .filter("won")
        .join(table.with_row_index("row"), on="row", maintain_order="left")
    )
    events = {"cpc": pl.col("pctr"), "cpa": pl.col("pctr") * pl.col("pcvr")}
    events["roas"] = events["cpa"] * pl.col("revenue")
    cost = pl.col("bid" if auction == "first" else "price").sum() / 1000
    figure = events[kind].sum() / cost if kind == "roas" else cost / events[kind].sum()
    days = won.group_by("bidder", pl.col("time").dt.date(), maintain_order=True).agg(figure=figure)
    assert [row.achieved for row in results.rows] == pytest.approx(days["figure"].to_list())
    assert days["figure"].to_numpy() == pytest.approx(amount, rel=0.05)
    best = results.summary()["monotone_ratio" if auction == "first" else "ratio"][0]
    assert best > 0.9


def test_a_loose_target_costs_little_of_the_budgets_value(table):
    terms = {"budget_fraction": "1/16", "price_unit": "cpm"}
    plain, loose = (bidwright.backtest(table, **terms, target_cpa=target) for target in (None, 1e6))
    assert [row.optimum for row in loose.rows] == [row.optimum for row in plain.rows]
    assert loose.score("auto") > plain.score("auto") - 0.01


def test_ocpm_starts_at_the_target_times_both_rates_and_paces_a_small_budget(table, tmp_path):
    terms = {"budget": 20, "price_unit": "cpm", "target_cpa": 3000, "train_episodes": 0}
    results = bidwright.backtest(table, "ocpm,ocpc", **terms, trace=tmp_path / "trace")
    trace = (
        pl.read_parquet(tmp_path / "trace")
        .filter(bidder="ocpm")
        .join(table.with_row_index("row"), on="row")
        .sort("row")
    )
    assert trace["bid"][0] == pytest.approx(1000 * 3000 * table["pctr"][0] * table["pcvr"][0])
    last_wins = trace.filter("won").group_by(pl.col("time").dt.date()).agg(hour=pl.col("time").max().dt.hour())
    assert last_wins["hour"].min() >= 20
    assert results.score("ocpm") == results.score("ocpc")


def test_a_target_that_nothing_meets_buys_nothing(table):
    row = bidwright.backtest(table, budget=100, price_unit="cpm", target_cpc=1e-6).rows[0]
    assert (row.cost, row.optimum, row.ratio, row.achieved) == (0, 0, None, None)


def test_manual_bids_are_flat_or_follow_the_click_rate(table, tmp_path):
    bidwright.backtest(table, "cpm=40,CPC = 50", budget=1e6, price_unit="cpm", trace=tmp_path / "trace")
    trace = pl.read_parquet(tmp_path / "trace").join(table.with_row_index("row"), on="row")
    assert trace.filter(bidder="cpm=40")["bid"].unique().to_list() == [40]
    clicks = trace.filter(bidder="cpc=50")
    assert clicks["bid"].to_numpy() == pytest.approx(50_000 * clicks["pctr"].to_numpy())


class Own(Scripted):
    starts_cold = takes_target_cap = True

    def __init__(self, orders):
        super().__init__(lambda now: orders)


@pytest.mark.parametrize("lambda_", [np.inf, 1e-3])
def test_a_users_rate_is_lowered_to_hold_the_target(table, lambda_):
    bidder = Own(Orders(lambda_, rate=200_000, per="click"))
    rows = bidwright.backtest(table, bidder, budget=1e4, price_unit="cpm", target_cpc=20).rows
    assert [row.achieved for row in rows] == pytest.approx([20] * len(rows), rel=0.05)


def test_a_users_rate_below_the_target_is_bid_as_given(table, tmp_path):
    bidder = Own(Orders(rate=15_000, per="click"))
    bidwright.backtest(table, bidder, budget=1e4, price_unit="cpm", target_cpc=20, trace=tmp_path / "trace")
    trace = pl.read_parquet(tmp_path / "trace").join(table.with_row_index("row"), on="row")
    assert trace["bid"].to_numpy() == pytest.approx(15_000 * trace["pctr"].to_numpy())


@pytest.mark.parametrize("auction", ["second", "first"])
@pytest.mark.parametrize(
    ("orders", "message"),
    [
        (None, "returned None"),
        (Orders(0.0), "set lambda_ to 0"),
        (Orders(1e-3, rate=-1, per="click"), "set a rate of -1"),
        (Orders(1e-3, rate=5), "must be per click"),
        (Orders(countdown=Countdown(np.zeros((9, 9)), 1, 8)), "gave a countdown"),
    ],
)
def test_orders_that_cannot_be_capped_are_refused(orders, message, auction):
    with pytest.raises(BidderError, match=f"own.decide .*{message}"):
        bidwright.backtest(random_table(), Own(orders), budget=900, target_cpc=5000, auction=auction)


def test_a_model_takes_a_new_target_but_not_another_auction(table):
    model = bidwright.train(table, budget=1e4, price_unit="cpm")
    assert bidwright.backtest(table, model=model, target_cpc=20).summary()["achieved"][0] == pytest.approx(20, rel=0.05)
    with pytest.raises(ModelError, match="trained for second price"):
        bidwright.backtest(table, model=model, auction="first")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target_cpa": 1, "target_roas": 2}, "--target-cpa and --target-roas"),
        ({"target_cpa": 0}, "above 0"),
        ({"target_cpc": float("nan")}, "above 0"),
        ({"auction": "third"}, "second or first"),
        ({"bidder": "ocpm"}, "Give --target-cpa"),
        ({"bidder": "cpm"}, "needs its bid"),
        ({"bidder": "cpc=-1"}, "above 0"),
    ],
)
def test_terms_that_make_no_sense_are_refused(options, message):
    with pytest.raises(SettingsError, match=message):
        bidwright.backtest(random_table(), budget=9, **options)


def test_a_target_needs_its_predictions():
    table = random_table()
    assert "taken as the expected conversion" in bidwright.backtest(table, budget=9, target_cpa=1).notes[0]
    with pytest.raises(DataError, match="can't be the chance of a click"):
        bidwright.backtest(table.with_columns(value=pl.col("value") * 1e4), budget=9, target_cpc=1)
    with pytest.raises(DataError, match="pcvr"):
        bidwright.backtest(table.rename({"value": "pctr"}), budget=9, target_cpa=1)


@pytest.mark.parametrize("budget", [0.5, 5])
def test_a_cold_search_for_first_prices_keeps_to_the_target(budget):
    terms = {"budget": budget, "price_unit": "cpm", "auction": "first", "target_cpc": 20}
    rows = bidwright.backtest(bidwright.simulate(1, 1000, 8, seed=4), train_episodes=0, **terms).rows
    assert max(row.achieved or 0 for row in rows) < 21
    assert np.mean([row.monotone_ratio for row in rows]) > 0.35


def test_ocpm_remembers_that_its_budget_affords_far_less_than_the_target():
    log = bidwright.simulate(8, 10_000, 4, seed=4)
    results = bidwright.backtest(log, "ocpm", budget_fraction="1/32", price_unit="cpm", target_cpc=1000)
    assert results.score("ocpm") > 0.95
