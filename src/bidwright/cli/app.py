"""The commands. Each imports what it needs when it runs, so that `--help` is quick."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

from typer import Exit, Option, Typer, echo

import bidwright
from bidwright.cli import bandit, options
from bidwright.errors import BidwrightError
from bidwright.files.atomic import check_output

app = Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
app.add_typer(bandit.app, name="bandit")


def main(arguments: Sequence[str] | None = None) -> None:
    try:
        app(arguments, prog_name="bidwright")
    except BidwrightError as error:
        echo(f"Error: {error}", err=True)
        sys.exit(1)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        echo(version("bidwright"))
        raise Exit


@app.callback()
def _root(
    version: Annotated[bool, Option("--version", callback=_print_version, help="Show the version and exit.")] = False,
) -> None:
    """Learn how much to bid within a budget, and which ad to show."""


@app.command()
def backtest(
    logs: options.Logs,
    bidder: Annotated[
        str | None, Option(help="Names between commas: auto (the default), drlb, rlb, pid, lp, bslb, flb.")
    ] = None,
    model: Annotated[Path | None, Option(help="A file from `train`. Its options stand where none are given.")] = None,
    budget: options.Budget = None,
    budget_fraction: options.BudgetFraction = None,
    max_bid: options.MaxBid = None,
    price_unit: options.PriceUnit = None,
    train: Annotated[
        list[Path] | None,
        Option(help="A log to train on, once for each file. All of LOG is tested.", rich_help_panel=options.EPISODES),
    ] = None,
    train_episodes: options.TrainEpisodes = None,
    rolling: Annotated[
        bool,
        Option(
            "--rolling", help="Test each episode in turn, trained on all before it.", rich_help_panel=options.EPISODES
        ),
    ] = False,
    episode_size: options.EpisodeSize = None,
    slots: options.Slots = None,
    timezone: options.Timezone = None,
    campaign_per_file: options.CampaignPerFile = False,
    lambda_error: Annotated[
        str | None, Option(metavar="E,...", help="Start each test episode at its own lambda* x (1 + E).")
    ] = None,
    score: Annotated[
        Literal["value", "clicks"], Option(help="What to rank bidders by.", case_sensitive=False)
    ] = "value",
    seed: options.Seed = 0,
    json: Annotated[bool, Option("--json", help="Print a row for each bidder and test episode, as JSON.")] = False,
    trace: Annotated[Path | None, Option(help="Write every bid to this Parquet file.")] = None,
) -> None:
    """Train on a log's first episodes, and score bidders on the rest against the hindsight optimum."""
    from bidwright.report.backtest import print_results

    results = bidwright.backtest(
        logs,
        bidder,
        model=model,
        budget=budget,
        budget_fraction=budget_fraction,
        max_bid=max_bid,
        price_unit=price_unit,
        train=train or None,
        train_episodes=options.episode_count(train_episodes),
        rolling=rolling,
        lambda_error=options.numbers(lambda_error, "--lambda-error"),
        score=score,
        seed=seed,
        trace=trace,
        episode_size=episode_size,
        slots=slots,
        timezone=timezone,
        campaign_per_file=campaign_per_file,
    )
    if json:
        echo(results.to_json().encode())
    else:
        print_results(results)
    for note in results.notes:
        echo(f"Note: {note}", err=True)


@app.command()
def train(
    logs: options.Logs,
    output: Annotated[Path, Option(help="The model file to write.")],
    bidder: Annotated[str, Option(help="The bidder to train.")] = "auto",
    budget: options.Budget = None,
    budget_fraction: options.BudgetFraction = None,
    max_bid: options.MaxBid = None,
    price_unit: options.PriceUnit = None,
    train_episodes: options.TrainEpisodes = None,
    episode_size: options.EpisodeSize = None,
    slots: options.Slots = None,
    timezone: options.Timezone = None,
    campaign_per_file: options.CampaignPerFile = False,
    seed: options.Seed = 0,
) -> None:
    """Train a bidder for each campaign of a log, and save them as one model."""
    check_output(output, logs)
    model = bidwright.train(
        logs,
        bidder,
        budget=budget,
        budget_fraction=budget_fraction,
        max_bid=max_bid,
        price_unit=price_unit or "impression",
        train_episodes=options.episode_count(train_episodes),
        seed=seed,
        episode_size=episode_size,
        slots=slots,
        timezone=timezone,
        campaign_per_file=campaign_per_file,
    )
    model.save(output)
    episodes = sum(len(history.fingerprints) for history in model.histories.values())
    echo(f"Saved {model.name} to {output}. Campaigns: {len(model.bidders):,}. Training episodes: {episodes:,}.")
    if train_episodes is None:
        echo("The last 30% of episodes were kept for a backtest. To train on those too, add --train-episodes all.")


@app.command()
def simulate(
    output: Annotated[Path, Option(help="The log to write: .parquet, .csv or .tsv.")],
    days: Annotated[int, Option(help="Days in each campaign.")] = 14,
    auctions_per_day: Annotated[int, Option(help="The mean; days differ.")] = 50_000,
    campaigns: Annotated[int, Option(help="Campaigns, each with a market of its own.")] = 1,
    seed: options.Seed = 0,
) -> None:
    """Write a log from the synthetic market."""
    from bidwright.files.writing import table_writer

    write = table_writer(output)
    log = bidwright.simulate(days, auctions_per_day, campaigns, seed)
    write(log)
    echo(f"Wrote {len(log):,} simulated auctions to {output}.")


@app.command()
def demo(seed: options.Seed = 0) -> None:
    """Train and backtest every bidder on the synthetic market."""
    from bidwright.report.backtest import print_results

    log = bidwright.simulate(seed=seed)
    echo(f"{len(log):,} simulated auctions, with a daily budget of 1/16 of what they all cost.\n")
    print_results(
        bidwright.backtest(log, "auto,drlb,rlb,pid,lp,bslb,flb", budget_fraction="1/16", price_unit="cpm", seed=seed)
    )
    echo("Next, on a log of your own: bidwright backtest LOG --budget-fraction 1/16")
