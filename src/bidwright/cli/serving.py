"""The commands of the live service."""

from datetime import datetime
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option, echo

import bidwright
from bidwright.cli import options


def serve(
    config: Annotated[Path | None, Argument(help="A TOML file of exchanges, campaigns and bandits.")] = None,
    demo: Annotated[bool, Option("--demo", help="Serve ready-made campaigns in place of a file's.")] = False,
    host: Annotated[str, Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free one.")] = 8080,
    state: Annotated[Path, Option(help="The folder for the ledger and the logs.")] = Path("bidwright-state"),
    redis: Annotated[
        str | None, Option(metavar="URL", help="Keep the ledger in Valkey or Redis, which hosts can share.")
    ] = None,
    workers: Annotated[int, Option(min=1, max=256, help="Processes that answer requests.")] = 1,
    shadow: Annotated[bool, Option("--shadow", help="Log the bids that it would make, and make none.")] = False,
    rehearsal: Annotated[bool, Option("--rehearsal", help="Run on the clock of `bidwright exchange`.")] = False,
) -> None:
    """Answer OpenRTB bid requests, and choose ads, over HTTP."""
    if demo == (config is not None):
        raise BadParameter("Give either a settings file or --demo.", param_hint="CONFIG")
    if shadow and rehearsal:
        raise BadParameter("A rehearsal needs bids. Give one or the other.", param_hint="--shadow")
    from bidwright.serve.web.server import run_server
    from bidwright.serve.worker import Launch, Mode

    mode: Mode = "shadow" if shadow else "rehearsal" if rehearsal else "live"
    run_server(Launch(str(config) if config else None, "", str(state), redis, mode, workers), host, port, echo)


def exchange(
    logs: options.Logs,
    key: Annotated[str, Option(envvar="BIDWRIGHT_TOKEN", help="The secret of one of the server's exchanges.")],
    url: Annotated[str, Option(help="A server that was started with --rehearsal.")] = "http://127.0.0.1:8080",
    price_unit: options.PriceUnit = None,
    auction: options.Auction = None,
    train_episodes: Annotated[
        str | None, Option(metavar="N", help="How many first episodes to skip. By default 70%, as in a backtest.")
    ] = None,
    start: Annotated[datetime | None, Option(formats=["%Y-%m-%d"], help="The first day's date.")] = None,
    connections: Annotated[int, Option(help="How many auctions may be open at once.")] = 1,
    faults: Annotated[float, Option(help="The share of notices to drop, to repeat, and to delay.")] = 0.0,
    episode_size: options.EpisodeSize = None,
    timezone: options.Timezone = None,
    campaign_per_file: options.CampaignPerFile = False,
    column: options.Columns = None,
    features: options.Features = None,
    seed: options.Seed = 0,
    json: Annotated[bool, Option("--json", help="Print a row for each campaign and day, as JSON.")] = False,
) -> None:
    """Play a log at a running server as an exchange would, notices included, on a fast clock."""
    import msgspec

    from bidwright.report.rehearsal import print_rehearsal

    rows = bidwright.rehearse(
        logs,
        url,
        key,
        price_unit=price_unit,
        auction=auction or "second",
        train_episodes=options.episode_count(train_episodes),
        start=start.date() if start else None,
        connections=connections,
        faults=faults,
        seed=seed,
        episode_size=episode_size,
        timezone=timezone,
        campaign_per_file=campaign_per_file,
        columns=options.column_mapping(column),
        features=options.feature_names(features),
    )
    if json:
        echo(msgspec.json.encode({"results": rows}))
    else:
        print_rehearsal(rows)
    if not any(row["bids"] for row in rows):
        echo("Note: the server never bid. Check its flight dates against --start, and --price-unit.", err=True)
