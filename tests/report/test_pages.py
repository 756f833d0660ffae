import html
import re
from dataclasses import replace

import polars as pl
import pytest

import bidwright
from bidwright.bandit.shop import simulate
from bidwright.report.backtest import print_results
from bidwright.report.shop_page import write_shop_page
from tests.markets import quick, random_table

NAMES = ["<script>alert(1)</script>", r"$\oops{$ {{ 7 * 7 }}", "東京" + "x" * 80]


class Odd(bidwright.FLB):
    name = r"<b>$\odd$</b>"


@pytest.fixture
def text_of(tmp_path):
    def written(results):
        bidwright.write_report(results, page := tmp_path / "report.html")
        return " ".join(html.unescape(re.sub("<[^>]*>", " ", page.read_text(encoding="utf-8"))).split())

    return written


def studied(bidder, table=None, **options):
    options = options if "model" in options else {"budget": 900, **options}
    return bidwright.backtest(random_table() if table is None else table, bidder, insights=True, **options)


def test_on_a_phone_the_page_fits_with_its_charts_and_names_stay_text(browse, tmp_path):
    results = studied(["bslb", Odd(), "cpm=20"], random_table(campaigns=NAMES))
    results = replace(results, notes=["<i>a note</i>"], failures={"lost": "campaign lost: <u>broke</u>"})
    bidwright.write_report(results, page := tmp_path / "report.html")
    shown = browse(page, 360)
    assert shown["overflow"] == 0
    assert all(words in shown["text"] for words in [*NAMES, Odd.name, "<i>a note</i>", "<u>broke</u>"])
    assert not {"script", "link", "b", "i", "u"} & set(shown["tags"])
    assert [(width > 0, len(alt) > 30, source) for width, alt, source in shown["images"]] == [(True, True, "data:")] * 3


def test_the_shops_page_shares_the_frame(browse, tmp_path):
    write_shop_page(page := tmp_path / "shop.html", simulate("linucb", runs=2, steps=50, states=2, actions=2))
    shown = browse(page, 1000)
    assert "linucb had the lowest regret" in shown["text"]
    assert [width > 0 for width, *_ in shown["images"]] == [True] * 3


def test_the_error_table_holds_the_nine_errors_or_the_users(text_of):
    errors = [-0.9, -0.6, -0.3, -0.1, 0.1, 0.3, 0.6, 1.2, 2.0]
    scores = [bidwright.backtest(random_table(), "flb", budget=900, lambda_error=each).score("flb") for each in errors]
    assert "+1.2 +2 Mean flb " + " ".join(f"{score:.3f}" for score in scores) in text_of(studied("flb"))
    assert f"Bidder -0.6 +0.3 Mean flb {scores[1]:.3f} {scores[5]:.3f}" in text_of(
        studied("flb", lambda_error=[-0.6, 0.3])
    )


def test_budgets_are_in_money_and_twice_the_budget_is_a_real_replay(text_of):
    same, double = (
        sum(row.value for row in bidwright.backtest(random_table(), "bslb", budget=budget).rows)
        for budget in (900, 1800)
    )
    text = text_of(studied("bslb", budget=0.9, price_unit="cpm"))
    assert "Budget 0.225 0.45 0.9 1.8 3.6" in text
    assert f"With twice the budget, bslb won {double / same - 1:.0%} more value" in text


@pytest.mark.parametrize(
    ("bidder", "options", "words"),
    [
        ("pid,ocpm", {"target_cpa": 2000}, ["a target CPA of 2,000", "ocpm has no lambda", "Within 5%"]),
        ("pid", {"auction": "first"}, ["first price", "Of best rising bid", "after any shading"]),
        ("cpm=20,cpm=30", {}, ["None of these bidders has a lambda", "No curve for cpm="]),
        ("bslb", {"rolling": True}, ["4 test episodes", "mean over 4 episodes"]),
        ("bslb", {"max_bid": 0.5}, ["There is no verdict"]),
    ],
)
def test_the_page_follows_the_terms(text_of, bidder, options, words):
    text = text_of(studied(bidder, **options))
    assert [each for each in words if each not in text] == []
    assert not re.search(r"\b(nan|inf)\b", text)


def test_drlb_has_a_training_curve_unless_it_comes_from_a_file(text_of, tmp_path):
    model = bidwright.train(random_table(), quick(bidwright.DRLB()), budget=900)
    assert "The best network along the way is kept" in text_of(studied(None, model=model))
    model.save(tmp_path / "model")
    assert "No curve for drlb: it came from a model file" in text_of(studied(None, model=tmp_path / "model"))


def test_many_campaigns_are_sampled_for_charts_and_the_page_says_so(text_of):
    text = text_of(studied("flb", random_table(auctions=16, campaigns=[f"c{number}" for number in range(52)])))
    assert "From 16 of the 104 test episodes" in text
    assert "The other 2 are in --csv" in text


def test_results_without_insights_still_get_a_verdict(text_of):
    results = bidwright.backtest(random_table(), "flb", budget=900)
    text = text_of(results)
    assert f"flb won {results.score('flb'):.1%}" in text
    assert "insights=True" in text


def test_unknown_prices_and_failures_show_in_the_terminal_and_on_the_page(text_of, capsys):
    won = pl.col("price") <= 30
    table = random_table().with_columns(bid=30, won=won, price=pl.when(won).then("price"))
    results = replace(studied("bslb", table, budget=3000), failures={"lost": "campaign lost: broke"})
    (best,) = results.summary().iter_rows(named=True)
    print_results(results)
    for text in (capsys.readouterr().out, text_of(results)):
        assert f"{best['value_low']:.4g} to {best['value_high']:.4g}" in text
        assert f" {best['estimated_share']:.0%} " in text
        assert "lost" in text
