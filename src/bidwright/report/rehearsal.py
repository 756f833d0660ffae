"""A rehearsal's results in a terminal."""

from collections.abc import Mapping, Sequence
from typing import Any

from bidwright.report.tables import amount, new_table, plain, print_table

COUNTS = "auctions", "bids", "wins", "clicks", "conversions"


def print_rehearsal(rows: Sequence[Mapping[str, Any]]) -> None:
    table = new_table("By the exchange's books", ["Campaign", "Date", *map(str.capitalize, COUNTS), "Spend", "Value"])
    for row in rows:
        counts = (f"{row[name]:,}" for name in COUNTS)
        table.add_row(plain(row["campaign"]), row["date"], *counts, amount(row["cost"]), amount(row["value"]))
    print_table(table)
