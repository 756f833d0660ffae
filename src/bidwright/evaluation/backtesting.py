"""The backtest: train bidders on earlier episodes, and score them on later ones against the hindsight optimum."""

from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from numbers import Real
from pathlib import Path
from typing import NamedTuple, Unpack, get_args

from bidwright.bidders.catalogue import DEFAULT_BIDDER, BidderChoice, choose_bidders
from bidwright.errors import ModelError, SettingsError
from bidwright.evaluation.completing import Estimated, count_estimated, estimation_notes
from bidwright.evaluation.insights import Insight, gather_insight
from bidwright.evaluation.log_terms import Asked
from bidwright.evaluation.model import Model, blamed_on_model, load
from bidwright.evaluation.parallel.campaigns import over_campaigns
from bidwright.evaluation.parallel.parts import open_whole
from bidwright.evaluation.parallel.workers import open_workers
from bidwright.evaluation.planning import Plan, Planner, Saved
from bidwright.evaluation.recalling import recalled
from bidwright.evaluation.results import Results, Score
from bidwright.evaluation.sources import LogOrSource, ReadOptions, paths_of
from bidwright.evaluation.splits import TrainEpisodes, campaign_to_train_on, check_train_episodes
from bidwright.evaluation.trace import Traced, write_trace
from bidwright.evaluation.training import check_seed
from bidwright.files.atomic import StrPath, check_output
from bidwright.logs.auction_log import AuctionLog
from bidwright.market.budgeting import PriceUnit, parse_fraction
from bidwright.market.protocol import Bidder
from bidwright.market.terms import Auction
from bidwright.progress import progress_bar

LARGEST_LAMBDA_ERROR = 1e6


def backtest(
    log: LogOrSource,
    bidder: BidderChoice | None = None,
    *,
    model: Model | StrPath | None = None,
    budget: float | None = None,
    budget_fraction: float | str | None = None,
    max_bid: float | None = None,
    price_unit: PriceUnit | None = None,
    auction: Auction | None = None,
    target_cpa: float | None = None,
    target_cpc: float | None = None,
    target_roas: float | None = None,
    stated_target: bool | None = None,
    train: LogOrSource | None = None,
    train_episodes: TrainEpisodes = None,
    rolling: bool = False,
    lambda_error: float | Iterable[float] | None = None,
    score: Score = "value",
    seed: int = 0,
    trace: StrPath | None = None,
    insights: bool = False,
    jobs: int | None = None,
    cluster: str | None = None,
    **reading: Unpack[ReadOptions],
) -> Results:
    """Replay each campaign's test episodes for each bidder.

    Args:
        log: What `read_log` gave, or what it takes. In the second case its options may follow as keywords.
        bidder: Names or `Bidder` objects, each of which is copied and trained for each campaign. By default `auto`.
        model: A trained model or its file. Its options stand wherever none are given here.
        budget: What each campaign may spend in an episode. By default what the log states, if it does.
        budget_fraction: The budget as a share, such as "1/16", of what every auction of a training episode costs.
        max_bid: The highest bid, in the unit of prices.
        price_unit: "cpm" if prices are per thousand impressions, as is the default for formats that say so.
        auction: "first" if a win pays its own bid. By default "second".
        target_cpa: The most that an episode may cost for each conversion that it is expected to bring.
        target_cpc: The same for each click.
        target_roas: The least expected revenue for each unit of money spent.
        stated_target: Whether to hold the CPA target that the log states. By default, along with its budget.
        train: A log to train on. All of `log` is then tested.
        train_episodes: How many of each campaign's first episodes train. By default 70%.
        rolling: Test each episode in turn, trained on all before it. By default from the second.
        lambda_error: Start each test episode at its own lambda* x (1 + error), once for each error.
        score: What ranks the bidders: "value", as R / R*, or real "clicks".
        seed: Makes training repeatable.
        trace: A Parquet file to write every bid to.
        insights: Also gather what `write_report` shows, which takes more replays.
        jobs: The most processes to run campaigns in. By default, one for each core.
        cluster: The address of a Dask scheduler to run them on instead.

    A campaign that fails is left out, and named in `Results.failures`. If all fail, the first one's error is raised.
    """
    saved = model if model is None or isinstance(model, Model) else load(model)
    bidders = [] if saved and bidder is None else choose_bidders(DEFAULT_BIDDER if bidder is None else bidder)
    names = _distinct_names(bidders, saved)
    errors = _lambda_errors(lambda_error)
    check_seed(seed)
    check_train_episodes(train_episodes)
    amounts = {"budget": budget, "fraction": parse_fraction(budget_fraction), "max_bid": max_bid}
    targets = {"target_cpa": target_cpa, "target_cpc": target_cpc, "target_roas": target_roas}
    market = {"price_unit": price_unit, "auction": auction, "stated_target": stated_target}
    asked = Asked(amounts | targets | market, bidders, saved.budgeting if saved else None)
    if train is not None and train_episodes is not None:
        raise SettingsError("--train and --train-episodes both say what to train on. Give one of them.")
    if rolling and saved:
        raise SettingsError(
            "--rolling trains anew for each episode, so it can't test a --model. Give --bidder instead."
        )
    if score not in get_args(Score):
        raise SettingsError(f"--score is {score!r}. Give value or clicks.")
    if trace is not None:
        if Path(trace).suffix.lower() in (".csv", ".tsv", ".json", ".txt"):
            raise SettingsError(f"--trace writes Parquet, which {trace} would hide. End its name in .parquet.")
        check_output(trace, [*paths_of(log), *paths_of(train), *paths_of(model)])

    with open_workers(jobs, cluster) as workers:
        whole = open_whole(log, recalled(saved, log, reading), saved.cut if saved else None, workers)
        earlier = None if train is None else open_whole(train, recalled(saved, train, reading), whole.cut, workers)
        budgeting, notes = asked.on(whole)
        plan = Plan(train_episodes, rolling, budgeting, errors, asked.equipped(budgeting))
        saved = saved and saved.under(budgeting)
        twins = {name: campaign_to_train_on(earlier, whole, name) if earlier else name for name in whole.campaigns}
        job = _Job(plan, score, seed, trace is not None, insights, shows_progress=len(twins) == 1)
        work = {
            name: partial(job.run, name, number, twin, Saved.of(saved, whole, name) if saved else None)
            for number, (name, twin) in enumerate(twins.items())
        }
        found, failures = over_campaigns(work, workers, whole, *([(earlier, twins)] if earlier else []))

    campaigns = found.values()
    plays = [play for name in names for each in campaigns for play in each.plays[name]]
    if trace is not None:
        write_trace(trace, plays, whole.files)
    notes += dict.fromkeys(note for each in campaigns for note in each.notes)
    notes += estimation_notes(whole.name, [each.estimated for each in campaigns])
    if (row := plays[0].row).value_low is not None and (row.clicks, row.conversions) != (None, None):
        notes.append("An auction that the log lost has no click or conversion, so those are undercounted.")
    target = budgeting.typical_terms().target
    gathered = [insight for each in campaigns for insight in each.insights]
    return Results([play.row for play in plays], notes, score, target.kind if target else None, gathered, failures)


class _Found(NamedTuple):
    plays: dict[str, list[Traced]]
    """By bidder."""
    insights: list[Insight]
    notes: list[str]
    estimated: Estimated


@dataclass(frozen=True)
class _Job:
    """The backtest of one campaign, which may run in another process."""

    plan: Plan
    score: Score
    seed: int
    trace: bool
    insights: bool
    shows_progress: bool

    def run(
        self,
        campaign: str,
        number: int,
        training_campaign: str,
        saved: Saved | ModelError | None,
        log: AuctionLog,
        training_log: AuctionLog | None = None,
    ) -> _Found:
        if isinstance(saved, ModelError):
            raise saved
        if self.score == "clicks" and not log.has_clicks:
            raise SettingsError(f"{log.name} has no `click` column to rank by. Add one, or drop --score clicks.")
        planner = Planner(self.plan, log, campaign, number, training_log, training_campaign, saved)
        plays: dict[str, list[Traced]] = {}
        insights = []
        steps = planner.count * (len(self.plan.bidders) + bool(saved))
        with progress_bar("Backtest", steps) if self.shows_progress else nullcontext(lambda: None) as advance:
            for trial in planner.trials():
                for position, trained in enumerate(trial.contestants(self.plan.bidders, self.seed)):
                    with blamed_on_model(trained) if saved and not position else nullcontext():
                        plays.setdefault(trained.name, []).extend(
                            Traced(play.row, play.episode.log_rows if self.trace else range(0), play.outcome)
                            for play in trial.plays(trained, self.trace)
                        )
                    if self.insights:
                        insights.append(gather_insight(trial, trained))
                    advance()
        episodes = [*planner.split.training, *planner.split.test]
        return _Found(plays, insights, planner.notes, count_estimated(episodes))


def _distinct_names(bidders: Sequence[Bidder], saved: Model | None) -> list[str]:
    names = [*([saved.name] if saved else []), *(bidder.name for bidder in bidders)]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise SettingsError(f"Two bidders are called {repeated[0]!r}. Drop one, or give its class another `name`.")
    return names


def _lambda_errors(given: float | Iterable[float] | None) -> list[float | None]:
    if given is None:
        return [None]
    errors = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    for error in errors:
        if not (isinstance(error, Real) and -1 < error <= LARGEST_LAMBDA_ERROR):
            raise SettingsError(f"--lambda-error has {error!r}. Give numbers above -1: 0.3 starts 30% too high.")
    return list(dict.fromkeys(map(float, errors))) or [None]
