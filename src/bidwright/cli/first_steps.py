"""The commands that a newcomer runs first."""

from typer import echo

import bidwright
from bidwright.cli import options


def demo(seed: options.Seed = 0) -> None:
    """Train and backtest every bidder on the synthetic market."""
    from bidwright.report.backtest import print_results

    log = bidwright.simulate(seed=seed)
    echo(f"{len(log):,} simulated auctions, with a daily budget of 1/16 of what they all cost.\n")
    print_results(
        bidwright.backtest(log, "auto,drlb,rlb,pid,lp,bslb,flb", budget_fraction="1/16", price_unit="cpm", seed=seed)
    )
    echo("Next, on a log of your own: bidwright backtest LOG --budget-fraction 1/16")
