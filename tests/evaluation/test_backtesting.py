import polars as pl
import pytest

import bidwright
from bidwright import Orders
from bidwright.errors import DataError, OutputError, SettingsError
from tests.markets import random_table

# With a budget of 10, lambda* is 1 in the first episode, 2 in the second and 4 in the third.
THREE_DAYS = pl.DataFrame(
    {
        "episode": [0, 0, 1, 1, 2, 2],
        "slot": [0, 1] * 3,
        "price": [6, 8, 6, 8, 6, 8],
        "value": [12, 8, 18, 16, 30, 32],
    }
)


def first_bids(tmp_path, log=THREE_DAYS, **options):
    bidwright.backtest(log, "flb", budget=100, max_bid=99, trace=tmp_path / "trace", **options)
    return pl.read_parquet(tmp_path / "trace")["bid"].gather_every(2).to_list()


def test_a_row_holds_the_episodes_totals():
    (row,) = bidwright.backtest(THREE_DAYS, "flb", budget=10).rows
    assert (row.episode, row.budget, row.auctions, row.wins, row.clicks, row.cost) == (2, 10, 2, 1, None, 6)
    assert (row.value, row.optimum, row.ratio) == (30, 46, 30 / 46)


def test_lambda_0_is_the_previous_episodes_best(tmp_path):
    assert first_bids(tmp_path, train_episodes=1) == [18 / 1, 30 / 2]


def test_lambda_0_reaches_past_an_episode_that_has_none(tmp_path):
    log = THREE_DAYS.with_columns(value=pl.col("value") * (pl.col("episode") != 1))
    assert first_bids(tmp_path, log, train_episodes=1) == [0, 30 / 1]


def test_a_lambda_error_starts_from_the_episodes_own_best_and_needs_no_training(tmp_path):
    assert first_bids(tmp_path, train_episodes=0, lambda_error=[-0.5, 1]) == [24, 6, 18, 4.5, 15, 3.75]


def test_rows_come_by_bidder_campaign_episode_and_error():
    rows = bidwright.backtest(random_table(campaigns="ab"), "rlb,flb", budget=500, lambda_error=[0.3, -0.6]).rows
    expected = [(b, c, e, x) for b in ("rlb", "flb") for c in "ab" for e in (3, 4) for x in (0.3, -0.6)]
    assert [(row.bidder, row.campaign, row.episode, row.lambda_error) for row in rows] == expected


def test_a_campaign_scores_the_same_alone_as_among_others():
    table = random_table(campaigns="ab")
    together = bidwright.backtest(table, "bslb,rlb", budget_fraction=0.1).rows
    alone = bidwright.backtest(table.filter(campaign="b"), "bslb,rlb", budget_fraction=0.1).rows
    assert [row for row in together if row.campaign == "b"] == alone


@pytest.mark.parametrize("fraction", ["1/4", "0.25", " 25% ", 0.25])
def test_a_budget_fraction_is_of_the_training_episodes_alone(fraction):
    log = THREE_DAYS.with_columns(price=pl.col("price") * (pl.col("episode") + 1))
    assert bidwright.backtest(log, "flb", budget_fraction=fraction).rows[0].budget == (14 + 28) / 2 / 4


def test_cpm_prices_cost_a_thousandth():
    (plain,) = bidwright.backtest(THREE_DAYS, "flb", budget=10).rows
    (cpm,) = bidwright.backtest(THREE_DAYS, "flb", budget=0.01, price_unit="cpm").rows
    assert (cpm.budget, cpm.cost, cpm.ratio) == (0.01, 0.006, plain.ratio)


def test_a_separate_training_log_equals_a_split():
    table = random_table()
    apart = bidwright.backtest(table[600:], "bslb,rlb", train=table[:600], budget_fraction=0.1)
    assert apart == bidwright.backtest(table, "bslb,rlb", train_episodes=3, budget_fraction=0.1)
    assert "were trained on" in bidwright.backtest(table, "flb", train=table, budget=9).notes[0]


def test_a_training_log_is_cut_as_the_test_log_is():
    table, options = random_table(), {"bidder": "lp", "budget_fraction": 0.1}
    apart = bidwright.backtest(bidwright.read_log(table[600:], episode_size=100), train=table[:600], **options)
    together = bidwright.backtest(table, episode_size=100, train_episodes=6, **options)
    assert [row.value for row in apart.rows] == [row.value for row in together.rows]


def test_training_on_later_days_and_a_cut_off_episode_are_noted():
    log = bidwright.simulate(4, 500)
    late = pl.col("time").dt.day() > 2
    assert (
        "not before the test" in bidwright.backtest(log.filter(~late), "flb", train=log.filter(late), budget=9).notes[0]
    )
    assert "last test episode has 10 auctions" in bidwright.backtest(random_table()[:810], "flb", budget=9).notes[0]


def test_a_bid_at_the_best_lambda_wins_the_marginal_auction():
    assert 0.001 / (0.001 / 61) < 61
    log = {"price": [61] * 20, "value": [0.001] * 20}
    assert bidwright.backtest(log, "flb", budget_fraction=2, episode_size=5).score("flb") == 1


def test_the_trace_points_at_each_auctions_file_and_row(tmp_path):
    shuffled = random_table(campaigns="ab").sample(fraction=1, shuffle=True, seed=0)
    parts = {str(tmp_path / "one.csv"): shuffled[:700], str(tmp_path / "two.csv"): shuffled[700:]}
    for file, part in parts.items():
        part.write_csv(file)
    results = bidwright.backtest(list(parts), "flb,rlb", budget=900, lambda_error=[0, 1], trace=tmp_path / "trace")

    trace = pl.read_parquet(tmp_path / "trace")
    assert trace.columns == ["bidder", "lambda_error", "file", "row", "bid", "won"]
    rows = pl.concat(part.with_row_index("row").with_columns(file=pl.lit(file)) for file, part in parts.items())
    joined = trace.join(rows.cast({"row": pl.Int64}), on=["file", "row"])
    assert len(joined) == len(trace) == 2 * 2 * 2 * 400
    assert (joined["won"] == (joined["bid"] >= joined["price"])).all()
    costs = joined.filter("won").group_by("bidder", "campaign", "episode", "lambda_error").agg(pl.col("price").sum())
    assert set(costs.iter_rows()) == {(r.bidder, r.campaign, r.episode, r.lambda_error, r.cost) for r in results.rows}


def test_the_trace_never_replaces_the_log(tmp_path):
    THREE_DAYS.write_parquet(tmp_path / "log.parquet")
    with pytest.raises(OutputError, match="also an input"):
        bidwright.backtest(tmp_path / "log.parquet", "flb", budget=9, trace=tmp_path / "log.parquet")


class Counting(bidwright.Bidder):
    """Bids the number of episodes that it has seen."""

    def fit(self, training):
        self.seen = len(training.episodes)

    def finish(self, episode, terms):
        self.seen += 1

    def decide(self, now):
        return Orders(self.opening.lambda_0 if self.seen == 2 else 1e9)


def test_a_users_bidder_learns_from_finished_episodes_afresh_for_each_error():
    bidder = Counting()
    rows = bidwright.backtest(THREE_DAYS, bidder, budget=10, train_episodes=1, lambda_error=[0, -0.1]).rows
    assert [(row.bidder, row.wins) for row in rows] == [("counting", 0)] * 2 + [("counting", 1)] * 2
    assert not hasattr(bidder, "seen")


def test_the_summary_ranks_by_the_score_asked_for():
    log = THREE_DAYS.with_columns(click=pl.Series([0, 0, 0, 0, 0, 1]), value=pl.Series([12, 8, 18, 16, 30, 20]))

    class Late(bidwright.Bidder):
        def decide(self, now):
            return Orders(1e-9 if now.slot else 1e9)

    for score, order in (("value", ["flb", "late"]), ("clicks", ["late", "flb"])):
        assert bidwright.backtest(log, [Late(), "flb"], budget=10, score=score).summary()["bidder"].to_list() == order


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"budget": None}, SettingsError, "either --budget or --budget-fraction"),
        ({"budget_fraction": 0.5}, SettingsError, "either --budget or --budget-fraction"),
        ({"budget": -1}, SettingsError, "--budget is -1"),
        ({"budget": float("nan")}, SettingsError, "--budget is nan"),
        ({"budget": None, "budget_fraction": "1/0"}, SettingsError, "like 1/16"),
        ({"max_bid": 0}, SettingsError, "--max-bid is 0"),
        ({"price_unit": "cpc"}, SettingsError, "--price-unit"),
        ({"bidder": "flb,magic"}, SettingsError, "no bidder 'magic'"),
        ({"bidder": "flb,FLB"}, SettingsError, "Two bidders"),
        ({"bidder": Counting}, SettingsError, "an instance"),
        ({"lambda_error": -1}, SettingsError, "above -1"),
        ({"seed": -1}, SettingsError, "--seed"),
        ({"score": "clicks"}, SettingsError, "no `click` column"),
        ({"train": THREE_DAYS, "train_episodes": 1}, SettingsError, "Give one of them"),
        ({"train_episodes": 9}, DataError, "too few episodes. It has 3"),
        ({"train_episodes": 3}, DataError, "none is left to test"),
        (
            {"train_episodes": 0, "bidder": "auto", "budget": None, "budget_fraction": 1},
            DataError,
            "fraction needs one",
        ),
        ({"trace": "bids.csv"}, SettingsError, "writes Parquet"),
        ({"lambda_errors": 0.1}, TypeError, "unexpected keyword argument 'lambda_errors'"),
        ({"train_episodes": 0}, DataError, "flb needs one"),
        ({"train_episodes": 0, "lambda_error": 0, "bidder": "rlb"}, DataError, "rlb needs one"),
    ],
)
def test_bad_options_name_the_cause(options, error, message):
    with pytest.raises(error, match=message):
        bidwright.backtest(THREE_DAYS, **{"bidder": "flb", "budget": 10} | options)


def test_a_log_that_is_already_cut_refuses_another_cut():
    with pytest.raises(SettingsError, match="Pass episode_size to read_log"):
        bidwright.backtest(bidwright.read_log(THREE_DAYS), "flb", budget=10, episode_size=2)


@pytest.mark.parametrize(("first", "options"), [(1, {}), (3, {"train_episodes": 3})])
def test_rolling_equals_one_backtest_for_each_episode(first, options):
    table = random_table()
    rolled = bidwright.backtest(table, "lp", budget_fraction=0.1, rolling=True, **options).rows
    one_by_one = [
        bidwright.backtest(table[: 200 * (count + 1)], "lp", budget_fraction=0.1, train_episodes=count).rows[0]
        for count in range(first, 5)
    ]
    assert rolled == one_by_one


def test_the_default_bidder_is_auto():
    assert {row.bidder for row in bidwright.backtest(THREE_DAYS, budget=10).rows} == {"auto"}
    assert bidwright.train(THREE_DAYS, budget=10).name == "auto"
