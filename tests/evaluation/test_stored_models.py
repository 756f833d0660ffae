"""Files that a release wrote must open in every later one. Add files for a new format; never replace these."""

from pathlib import Path

import polars as pl
import pytest

import bidwright

STORED = Path(__file__).with_name("stored")


def steady_log():
    """Made by arithmetic alone, since NumPy doesn't promise that a seed draws the same numbers for ever."""
    row = pl.int_range(4000)
    return pl.select(episode=row // 1000, slot=row % 1000 // 250, price=row * 37 % 89 + 1, value=(row * 53 % 97) / 1000)


@pytest.mark.parametrize(
    ("name", "wins"),
    [
        ("flb", [301, 298]),
        ("bslb", [301, 298]),
        ("rlb", [298, 298]),
        ("pid", [301, 298]),
        ("lp", [301, 300]),
        ("drlb", [300, 300]),
    ],
)
def test_format_1_bids_as_it_did(name, wins):
    results = bidwright.backtest(steady_log(), model=STORED / f"format-1-{name}.model")
    assert [row.wins for row in results.rows] == wins


def test_format_1_auto_keeps_its_episodes():
    """Its bids follow the installed network, so only what it stored is fixed."""
    model = bidwright.load(STORED / "format-1-auto.model")
    assert model.bidders["default"].learned()["auctions"].tolist() == [[250] * 4] * 2
    assert bidwright.backtest(steady_log(), model=model).score("auto") > 0.97
