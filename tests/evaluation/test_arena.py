import json

import numpy as np
import polars as pl
import pytest

import bidwright
from bidwright import Advertiser, Lineup
from bidwright.errors import SettingsError
from bidwright.market.audience import EXPOSURE, Crowd, luck
from tests.markets import Scripted

LINEUP = Lineup(
    [
        Advertiser("flat", 4, "cpm", bid=9),
        Advertiser("twin", 40, "cpm", bid=9),
        Advertiser("clicks", 6, "cpc", bid=0.5, max_bid=14),
        Advertiser("rare clicks", 30, "cpc", bid=1.0, click_rate=0.005),
        Advertiser("low", 30, "cpm", bid=1.9),
    ],
    exposure=(0.9, 0.5),
    reserve=2,
)


def test_the_auction_equals_a_plain_one_and_its_log_holds_the_price_of_the_last_slot(tmp_path):
    results = bidwright.arena(LINEUP, days=1, auctions_per_day=2000, output=tmp_path / "log.parquet")
    logs = pl.read_parquet(tmp_path / "log.parquet").partition_by("campaign")
    field = LINEUP.advertisers
    audience = Crowd([each.click_rate for each in field], [0.05] * 5, 2, 2000, 0).day(0)
    totals = np.zeros((5, 4))
    for i, rows in enumerate(zip(*(log.iter_rows(named=True) for log in logs), strict=True)):
        per = [row["pctr"] if each.buy == "cpc" else 1e-3 for each, row in zip(field, rows, strict=True)]
        bids = [
            min(
                each.bid * share * 1000,
                each.max_bid or np.inf,
                (each.budget - spent) * 1000 * (share if each.buy == "cpc" else 1),
            )
            for each, share, spent in zip(field, per, totals[:, 0], strict=True)
        ]
        order = sorted(
            (who for who in range(5) if bids[who] >= 2), key=lambda who: (-round(bids[who], 9), (who - i) % 5)
        )
        for who, row in enumerate(rows):
            assert row["price"] == pytest.approx([*(bids[other] for other in order if other != who), 2, 2][1])
        for slot, who in enumerate(order[:2]):
            with np.errstate(over="ignore"):
                seen = luck(audience, i, who, EXPOSURE) < LINEUP.exposure[slot]
            price, row = [*(bids[other] for other in order), 2][slot + 1] / 1000, rows[who]
            charge = price / row["pctr"] * row["click"] if field[who].buy == "cpc" else price
            totals[who] += seen * np.array([charge, 1, row["click"], row["conversion"]])
    assert np.array([(r.cost, r.impressions, r.clicks, r.conversions) for r in results.rows]) == pytest.approx(totals)
    assert results.revenue == pytest.approx(totals[:, 0].sum())
    assert totals[4, 1] == 0 < totals[:4, 0].min()


def test_a_mixed_field_keeps_budgets_and_targets_and_writes_a_log_that_backtest_reads(tmp_path):
    results = bidwright.arena(10, days=3, auctions_per_day=30_000, seed=2, output=tmp_path / "log.parquet")
    assert all(0 < row.cost <= row.budget for row in results.rows)
    assert all(row.cost > 0.95 * row.budget for row in results.rows if row.buy == "budget" and row.day)
    assert [row.achieved / row.target for row in results.rows if row.buy == "ocpm"] == pytest.approx([1] * 6, 0.02)
    # One that pays for a hundred clicks or so a day is at the mercy of chance, so it gets two standard errors.
    errors = [(row.achieved / row.target - 1) * row.clicks**0.5 for row in results.rows if row.buy == "ocpc"]
    assert errors == pytest.approx([0] * 6, abs=2)
    totals = results.summary().sum()
    assert totals["impressions"][0] == pytest.approx(90_000 * 2.4, rel=0.01)
    assert totals["conversions"][0] == pytest.approx(totals["value"][0], rel=0.2)
    assert results == bidwright.arena(10, days=3, auctions_per_day=30_000, seed=2)

    tested = bidwright.backtest(tmp_path / "log.parquet", budget_fraction="1/16", price_unit="cpm", target_cpc=0.2)
    assert [(row.campaign, row.auctions) for row in tested.rows] == [(f"sim-{n:02}", 30_000) for n in range(1, 11)]


def test_a_bidder_alone_is_told_what_the_replay_would_tell_it(tmp_path):
    def orders(now):
        asked.append((now.clock, now.auctions, now.wins, now.spent, now.value_won, now.values.sum()))
        return bidwright.Orders(1e-4, after_auctions=37, after_spend=90)

    asked, bidder = [], Scripted(orders)
    bidder.starts_cold = True
    lineup = Lineup([Advertiser("own", 9, bidder=bidder)], exposure=(1,), reserve=8)
    bidwright.arena(lineup, days=1, auctions_per_day=3000, output=tmp_path / "log.parquet")
    in_arena, asked = asked, []
    (episode,) = bidwright.read_log(tmp_path / "log.parquet").campaigns["own"]
    bidwright.replay(bidder, episode, bidwright.Opening.of(episode, bidwright.Terms(9000), 1))
    assert np.array(in_arena) == pytest.approx(np.array(asked))


def test_bidders_that_need_a_past_get_one(tmp_path):
    (tmp_path / "arena.toml").write_text(
        'reserve = 3\n[[advertisers]]\nname = "a"\nbudget = 9\nbidder = "bslb"\n'
        '[[advertisers]]\nname = "b"\nbudget = 90\nbuy = "ocpm"\nbidder = "pid"\ntarget_roas = 15\nrevenue = 20\n'
    )
    printed = json.loads(bidwright.arena(tmp_path / "arena.toml", days=2, auctions_per_day=20_000).to_json())
    assert [(row["bidder"], row["day"]) for row in printed["results"]] == [
        ("bslb", 0),
        ("pid", 0),
        ("bslb", 1),
        ("pid", 1),
    ]
    assert all(row["cost"] > 0.9 * 9 for row in printed["results"][::2])
    assert all(row["achieved"] == pytest.approx(15, rel=0.05) for row in printed["results"][1::2])


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ('buy = "cpm"', "need a `bid`"),
        ("bid = 3", "take no `bid`"),
        ('buy = "ocpc"', "need a cost target"),
        ('buy = "cpc"\nbid = 1\ntarget_cpa = 3', "take none"),
        ('buy = "ocpm"\ntarget_cpa = 3\nbidder = "flb"', "can't hold"),
        ('buy = "ocpm"\ntarget_roas = 3', "needs `revenue`"),
        ('bidder = "rlb"', "steers a lambda"),
        ("budgett = 3", "unknown field `budgett`"),
        ('[[advertisers]]\nname = "a"\nbudget = 1', "2 advertisers are called 'a'"),
        ("= 3", "line 4"),
    ],
)
def test_a_bad_file_is_refused_with_its_place(lines, message, tmp_path):
    (tmp_path / "arena.toml").write_text(f'[[advertisers]]\nname = "a"\nbudget = 9\n{lines}\n')
    with pytest.raises(SettingsError, match=f"arena.toml: .*{message}"):
        bidwright.arena(tmp_path / "arena.toml")


def test_rivals_that_all_start_cold_do_not_bid_their_budgets_away():
    lineup = Lineup([Advertiser(f"rival {number}", 50) for number in range(24)])
    rows = bidwright.arena(lineup, days=2, auctions_per_day=100_000).rows
    cold, warm = (sum(row.value for row in rows if row.day == day) for day in (0, 1))
    assert cold > 0.6 * warm


def test_two_lp_bidders_with_money_to_spare_do_not_charge_each_other_their_budgets():
    lineup = Lineup([Advertiser("one", 60, bidder="lp"), Advertiser("other", 40, bidder="lp")])
    assert sum(row.impressions for row in bidwright.arena(lineup, days=1, auctions_per_day=20_000).rows) > 15_000
