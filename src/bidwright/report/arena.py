"""The arena's results in a terminal."""

from bidwright.evaluation.arena.results import ArenaResults
from bidwright.report.tables import amount, print_columns

COUNTS = "impressions", "clicks", "conversions"


def print_arena(results: ArenaResults) -> None:
    summary = results.summary()
    columns = {
        "Advertiser": list(summary["advertiser"]),
        "Buys": list(summary["buy"]),
        "Bidder": list(summary["bidder"]),
        "Spend": list(map(amount, summary["cost"])),
        "Of budget": [f"{share:.1%}" for share in summary["cost"] / summary["budget"]],
        **{name.capitalize(): [f"{count:,}" for count in summary[name]] for name in COUNTS},
        "Value": list(map(amount, summary["value"])),
        "Target": [
            f"{kind.upper()} {amount(target)}" if target else "-"
            for kind, target in summary["target_kind", "target"].rows()
        ],
        "Achieved": list(map(amount, summary["achieved"])),
    }
    impressions = summary["impressions"].sum()
    ecpm = amount(1000 * results.revenue / float(impressions) if impressions else None)
    caption = (
        f"The platform's revenue: {amount(results.revenue)}, from {impressions:,} impressions at an eCPM of {ecpm}"
    )
    print_columns(f"Totals over {results.auctions:,} simulated auctions", columns, caption)
