"""The commands that train and backtest bidders."""

import signal
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import BadParameter, Exit, Option, echo

import bidwright
from bidwright.cli import options
from bidwright.files.atomic import check_output
from bidwright.files.finding import as_text


@contextmanager
def _cleaning_up_when_terminated() -> Iterator[None]:
    """By default these signals would leave a log's temporary copies behind. Here they act as Ctrl-C does."""
    ends = [each for each in signal.Signals if each.name in ("SIGTERM", "SIGHUP")]
    caught = [each for each in ends if signal.getsignal(each) == signal.SIG_DFL]  # so that `nohup` still works
    for each in caught:
        signal.signal(each, signal.default_int_handler)
    try:
        yield
    finally:
        for each in caught:
            signal.signal(each, signal.SIG_DFL)


@options.taking(options.TRAINING)
@_cleaning_up_when_terminated()
def backtest(
    logs: options.Logs,
    bidder: Annotated[
        str | None,
        Option(help="Between commas: auto (the default), drlb, rlb, pid, lp, bslb, flb, ocpm, ocpc, cpm=BID, cpc=BID."),
    ] = None,
    model: Annotated[Path | None, Option(help="A file from `train`. Its options stand where none are given.")] = None,
    train: Annotated[
        list[Path] | None,
        Option(help="A log to train on, once for each file. All of LOG is tested.", rich_help_panel=options.EPISODES),
    ] = None,
    rolling: Annotated[
        bool,
        Option(
            "--rolling", help="Test each episode in turn, trained on all before it.", rich_help_panel=options.EPISODES
        ),
    ] = False,
    lambda_error: Annotated[
        str | None, Option(metavar="E,...", help="Start each test episode at its own lambda* x (1 + E).")
    ] = None,
    score: Annotated[
        Literal["value", "clicks"], Option(help="What to rank bidders by.", case_sensitive=False)
    ] = "value",
    json: Annotated[bool, Option("--json", help="Print a row for each bidder and test episode, as JSON.")] = False,
    trace: Annotated[Path | None, Option(help="Write every bid to this Parquet file.")] = None,
    report: Annotated[Path | None, Option(help="Write a report to this HTML file.")] = None,
    csv: Annotated[Path | None, Option(help="Write the rows of --json to this CSV file.")] = None,
    **shared: Any,
) -> None:
    """Train on a log's first episodes, and score bidders on the rest against the hindsight optimum."""
    from bidwright.report.backtest import print_results

    _check_outputs([trace, report, csv], [*logs, *(train or ()), *([model] if model else ())])
    results = bidwright.backtest(
        logs,
        bidder,
        model=model,
        train=train or None,
        rolling=rolling,
        lambda_error=options.numbers(lambda_error, "--lambda-error"),
        score=score,
        trace=trace,
        insights=report is not None,
        **shared,
    )
    if json:
        echo(results.to_json().encode())
    else:
        print_results(results)
    if csv is not None:
        from bidwright.report.spreadsheet import write_csv

        write_csv(results.to_polars(), csv)
    if report is not None:
        bidwright.write_report(results, report)
    _conclude(results.notes, results.failures)


def _conclude(notes: Sequence[str], failures: Mapping[str, str]) -> None:
    for note in notes:
        echo(f"Note: {note}", err=True)
    for failure in failures.values():
        echo(f"Error: {failure}", err=True)
    if failures:
        raise Exit(1)


def _check_outputs(outputs: list[Path | None], inputs: list[Path]) -> None:
    given = [output for output in outputs if output is not None]
    for output in given:
        check_output(output, inputs)
    if len({output.resolve() for output in given}) < len(given):
        raise BadParameter("Two of --trace, --report and --csv name one file. Give each its own.")


@options.taking(options.TRAINING)
@_cleaning_up_when_terminated()
def train(
    logs: options.Logs,
    output: Annotated[Path, Option(help="The model file to write.")],
    bidder: Annotated[str, Option(help="The bidder to train.")] = "auto",
    **shared: Any,
) -> None:
    """Train a bidder for each campaign of a log, and save them as one model."""
    check_output(output, logs)
    model = bidwright.train(logs, bidder, **shared)
    model.save(output)
    episodes = sum(len(history.fingerprints) for history in model.histories.values())
    echo(
        f"Saved {model.name} to {as_text(output)}. Campaigns: {len(model.bidders):,}. Training episodes: {episodes:,}."
    )
    if shared["train_episodes"] is None:
        echo("The last 30% of episodes were kept for a backtest. To train on those too, add --train-episodes all.")
    _conclude(model.notes, model.failures)
