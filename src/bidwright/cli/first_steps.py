"""The commands that a newcomer runs first."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Option, echo

import bidwright
from bidwright.cli import options

DEMO_TITLE = "Bidwright's demo, on a simulated market"


def demo(
    report: Annotated[Path, Option(help="The HTML file to write.")] = Path("bidwright-demo.html"),
    seed: options.Seed = 0,
) -> None:
    """Train and backtest every bidder on the synthetic market, and write a report."""
    from bidwright.report.backtest import print_results
    from bidwright.report.pages import check_replaceable

    check_replaceable(report, DEMO_TITLE)
    log = bidwright.simulate(seed=seed)
    about = f"{len(log):,} simulated auctions, with a daily budget of 1/16 of what they all cost."
    echo(f"{about}\n")
    results = bidwright.backtest(
        log, "auto,drlb,rlb,pid,lp,bslb,flb", budget_fraction="1/16", price_unit="cpm", seed=seed, insights=True
    )
    print_results(results)
    note = f"These are {about} On a real market, bidders may rank otherwise."
    bidwright.write_report(replace(results, notes=[note, *results.notes]), report, title=DEMO_TITLE)
    echo(f"The report is in {report}. Open it in a browser.")
    echo("Next, on a log of your own: bidwright inspect LOG")
