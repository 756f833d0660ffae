"""The arena's results in a terminal."""

from bidwright.evaluation.arena.results import ArenaResults
from bidwright.report.tables import amount, new_table, plain, print_table


def print_arena(results: ArenaResults) -> None:
    headers = "Advertiser", "Buys", "Bidder", "Spend", "Of budget", "Impressions", "Clicks", "Conversions", "Value"
    table = new_table(f"Totals over {results.auctions:,} simulated auctions", [*headers, "Target", "Achieved"])
    summary = results.summary()
    for row in summary.iter_rows(named=True):
        table.add_row(
            *(plain(row[name]) for name in ("advertiser", "buy", "bidder")),
            amount(row["cost"]),
            f"{row['cost'] / row['budget']:.1%}",
            *(f"{row[name]:,}" for name in ("impressions", "clicks", "conversions")),
            amount(row["value"]),
            f"{row['target_kind'].upper()} {amount(row['target'])}" if row["target"] else "-",
            amount(row["achieved"]),
        )
    impressions = summary["impressions"].sum()
    ecpm = amount(1000 * results.revenue / float(impressions) if impressions else None)
    table.caption = (
        f"The platform's revenue: {amount(results.revenue)}, from {impressions:,} impressions at an eCPM of {ecpm}"
    )
    print_table(table)
