"""The commands that a newcomer runs first."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from typer import Option, echo

import bidwright
from bidwright.cli import options
from bidwright.files.finding import as_text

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
    echo(f"The report is in {as_text(report)}. Open it in a browser.")
    echo("Next, on a log of your own: bidwright inspect LOG")


@options.taking(options.READING)
def inspect(
    logs: options.Logs,
    price_unit: options.PriceUnit = None,
    json: Annotated[bool, Option("--json", help="Print all of it, with every campaign and gap, as JSON.")] = False,
    **reading: Any,
) -> None:
    """Say what a log holds and how it was read, what budgets could buy in it, and what to run next."""
    from bidwright.report.inspection import print_inspection

    found = bidwright.inspect(logs, price_unit=price_unit, **reading)
    if json:
        echo(found.to_json().encode())
    else:
        print_inspection(found)
