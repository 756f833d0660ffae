import numpy as np
import pytest
from scipy.stats import ttest_rel

from bidwright.evaluation.results import Results, Row
from bidwright.report.verdict import paired_lead, verdict

DAYS = np.array([0.5, 0.9, 0.6, 0.8, 0.7, 0.95])
NOISE = np.array([1, -1, 2, -2, 1, 0]) / 1000


def results_of(campaigns=("one",), ranked_by="value", **ratios):
    rows = [
        Row(bidder, campaign, day, None, 1, 1, 1, round(100 * (1 - ratio)), 1, ratio, 1, float(ratio))
        for bidder, own in ratios.items()
        for campaign in campaigns
        for day, ratio in enumerate(own)
    ]
    return Results(rows, ranked_by=ranked_by)


def said(results):
    return " ".join(verdict(results, results.summary()))


@pytest.mark.parametrize("campaigns", [["one"], ["one", "its twin"]])
def test_the_lead_is_a_paired_t_test_in_which_a_day_counts_once(campaigns):
    lead = paired_lead(results_of(campaigns, a=DAYS + NOISE, b=DAYS), "a", "b")
    expected = ttest_rel(DAYS + NOISE, DAYS).confidence_interval()
    assert (lead.mean - lead.margin, lead.mean + lead.margin) == pytest.approx(tuple(expected))
    assert (lead.ahead, lead.draws) == (3, 6)


@pytest.mark.parametrize(
    ("ratios", "words"),
    [
        ({"b": DAYS, "a": DAYS + 0.01 + NOISE}, ["a did best", "over b is 1.0 points", "more than chance"]),
        ({"a": DAYS + NOISE, "b": DAYS}, ["95% interval", "could be chance"]),
        ({"a": DAYS[:4] + 0.05, "b": DAYS[:4]}, ["no interval", "4 of 4 episodes: too few"]),
        ({"a": DAYS, "b": DAYS}, ["b did just as well"]),
        ({"a": DAYS}, ["a won 74.2%", "No other bidder"]),
    ],
)
def test_the_verdict_says_how_sure_it_is(ratios, words):
    text = said(results_of(**ratios))
    assert [each for each in words if each not in text] == []


def test_ranking_by_clicks_compares_clicks():
    text = said(results_of(ranked_by="clicks", a=DAYS, b=DAYS - 0.02))
    assert "b won the most clicks" in text
    assert "2.0 clicks an episode" in text
