"""A rehearsal's results in a terminal."""

from collections.abc import Mapping, Sequence
from typing import Any

from bidwright.report.tables import amount, print_columns

COUNTS = "auctions", "bids", "wins", "clicks", "conversions"


def print_rehearsal(rows: Sequence[Mapping[str, Any]]) -> None:
    columns = {
        "Campaign": [row["campaign"] for row in rows],
        "Date": [row["date"] for row in rows],
        **{name.capitalize(): [f"{row[name]:,}" for row in rows] for name in COUNTS},
        "Spend": [amount(row["cost"]) for row in rows],
        "Value": [amount(row["value"]) for row in rows],
    }
    print_columns("By the exchange's books", columns)
