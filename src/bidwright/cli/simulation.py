"""The commands that make simulated markets."""

from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option, echo

import bidwright
from bidwright.cli import options
from bidwright.files.finding import as_text


def simulate(
    output: Annotated[Path, Option(help="The log to write: .parquet, .csv or .tsv.")],
    days: Annotated[int, Option(help="Days in each campaign.")] = 14,
    auctions_per_day: Annotated[int, Option(help="The mean; days differ.")] = 50_000,
    campaigns: Annotated[int, Option(help="Campaigns, each with a market of its own.")] = 1,
    features: Annotated[bool, Option("--features", help="Give features and clicks in place of values.")] = False,
    seed: options.Seed = 0,
) -> None:
    """Write a log from the synthetic market."""
    from bidwright.files.writing import table_writer

    write = table_writer(output)
    log = (bidwright.simulate_features if features else bidwright.simulate)(days, auctions_per_day, campaigns, seed)
    write(log)
    echo(f"Wrote {len(log):,} simulated auctions to {as_text(output)}.")


def arena(
    config: Annotated[Path | None, Argument(help="A TOML file of advertisers, ad slots and the reserve.")] = None,
    advertisers: Annotated[int | None, Option(help="Without a file: how many to make up. By default 48.")] = None,
    days: Annotated[int, Option(help="Each has a new budget, and bidders learn from those before.")] = 3,
    auctions_per_day: Annotated[int, Option(help="Every advertiser takes part in each.")] = 100_000,
    seed: options.Seed = 0,
    output: Annotated[Path | None, Option(help="Write a log for `backtest`: .parquet, .csv or .tsv.")] = None,
    json: Annotated[bool, Option("--json", help="Print a row for each advertiser and day, as JSON.")] = False,
) -> None:
    """Let many advertisers bid against each other in a simulated generalised second-price auction."""
    from bidwright.report.arena import print_arena

    if config and advertisers is not None:
        raise BadParameter("The file says who takes part. Give one or the other.", param_hint="--advertisers")
    lineup = config or (48 if advertisers is None else advertisers)
    results = bidwright.arena(lineup, days=days, auctions_per_day=auctions_per_day, seed=seed, output=output)
    if json:
        echo(results.to_json().encode())
    else:
        print_arena(results)
