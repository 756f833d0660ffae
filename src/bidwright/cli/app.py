"""The commands. Each imports what it needs when it runs, so that `--help` is quick."""

import atexit
import gc
import sys
from collections.abc import Sequence
from typing import Annotated

from typer import Exit, Option, Typer, echo

from bidwright.cli import bandit, bidding, first_steps, serving, simulation
from bidwright.errors import BidwrightError

app = Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for command in (
    first_steps.demo,
    first_steps.inspect,
    bidding.backtest,
    bidding.train,
    simulation.simulate,
    simulation.arena,
    serving.serve,
    serving.exchange,
):
    app.command()(command)
app.add_typer(bandit.app, name="bandit")


def main(arguments: Sequence[str] | None = None) -> None:
    # Imports make a million objects that live on, and collecting among them would take a sixth of a short command.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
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
