"""Options that several commands share."""

from collections.abc import Callable, Mapping
from functools import wraps
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

from typer import Argument, BadParameter, Option

BUDGET, EPISODES, COLUMNS = "Budget and terms", "Episodes", "Columns"

Logs = Annotated[
    list[Path],
    Argument(metavar="LOG...", help="Files, folders or patterns, read as one log.", readable=False),
]
Seed = Annotated[int, Option(help="The same seed gives the same result.")]

Budget = Annotated[float | None, Option(help="What each campaign may spend in an episode.", rich_help_panel=BUDGET)]
BudgetFraction = Annotated[
    str | None,
    Option(
        metavar="F",
        help="The budget as a share, such as 1/16, of what every auction of a training episode costs.",
        rich_help_panel=BUDGET,
    ),
]
MaxBid = Annotated[float | None, Option(help="The highest bid, in the unit of prices.", rich_help_panel=BUDGET)]
PriceUnit = Annotated[
    Literal["impression", "cpm"] | None,
    Option(help="cpm: a price is per thousand impressions.", case_sensitive=False, rich_help_panel=BUDGET),
]
Auction = Annotated[
    Literal["second", "first"] | None,
    Option(help="first: a win pays its own bid. By default second.", case_sensitive=False, rich_help_panel=BUDGET),
]
TargetCPA = Annotated[float | None, Option(help="The most to pay for an expected conversion.", rich_help_panel=BUDGET)]
TargetCPC = Annotated[float | None, Option(help="The most to pay for an expected click.", rich_help_panel=BUDGET)]
TargetROAS = Annotated[
    float | None, Option(help="The least expected revenue for each unit of money spent.", rich_help_panel=BUDGET)
]
StatedTarget = Annotated[
    bool | None,
    Option(
        "--stated-target/--no-stated-target",
        help="Hold the CPA target that the log states. By default, when its budget is used too.",
        rich_help_panel=BUDGET,
    ),
]

Jobs = Annotated[int | None, Option(help="The most processes to run campaigns in. By default one for each core.")]
Cluster = Annotated[str | None, Option(metavar="ADDRESS", help="Run campaigns on this Dask scheduler's workers.")]

TrainEpisodes = Annotated[
    str | None,
    Option(
        metavar="N|all",
        help="How many of each campaign's first episodes train. By default 70%.",
        rich_help_panel=EPISODES,
    ),
]
EpisodeSize = Annotated[
    int | None, Option(help="Cut the log into episodes of so many auctions.", rich_help_panel=EPISODES)
]
Slots = Annotated[int | None, Option(help="Slots in an episode. By default 96.", rich_help_panel=EPISODES)]
Timezone = Annotated[
    str | None, Option(help="Whose midnight ends a day, such as Asia/Tokyo. By default UTC.", rich_help_panel=EPISODES)
]
CampaignPerFile = Annotated[
    bool, Option("--campaign-per-file", help="Treat each file as a campaign of its own.", rich_help_panel=EPISODES)
]

Columns = Annotated[
    list[str] | None,
    Option(
        "--column",
        metavar="ROLE=NAME",
        help="Your name for a column, as in price=win_price, or floor= to go without. Repeat it for others.",
        rich_help_panel=COLUMNS,
    ),
]
Features = Annotated[
    str | None,
    Option(
        metavar="NAME,...|auto",
        help="Learn values from these columns. By default auto, in a log that has no value.",
        rich_help_panel=COLUMNS,
    ),
]


def column_mapping(pairs: list[str] | None) -> dict[str, str] | None:
    from bidwright.logs.names import parse_columns

    return parse_columns(pairs or ()) or None


def names(text: str | None) -> list[str] | None:
    return None if text is None else [name for part in text.split(",") if (name := part.strip())]


def feature_names(text: str | None) -> list[str] | Literal["auto"] | None:
    return "auto" if text and text.lower() == "auto" else names(text)


def episode_count(text: str | None) -> int | Literal["all"] | None:
    if text is None:
        return None
    if text.lower() == "all":
        return "all"
    if not text.isdecimal():
        raise BadParameter(f"{text!r} is neither a whole number from 0 nor `all`.", param_hint="--train-episodes")
    return int(text)


def numbers(text: str | None, flag: str) -> list[float] | None:
    try:
        return None if text is None else [float(part) for part in text.split(",")]
    except ValueError:
        raise BadParameter(f"{text!r} is not a list of numbers, such as -0.6,0.3.", param_hint=flag) from None


class Shared(NamedTuple):
    annotation: object
    default: object = None
    parse: Callable[[Any], object] = lambda given: given


READING = {
    "episode_size": Shared(EpisodeSize),
    "slots": Shared(Slots),
    "timezone": Shared(Timezone),
    "campaign_per_file": Shared(CampaignPerFile, False),
    "columns": Shared(Columns, parse=column_mapping),
    "features": Shared(Features, parse=feature_names),
}
TRAINING = {
    "budget": Shared(Budget),
    "budget_fraction": Shared(BudgetFraction),
    "max_bid": Shared(MaxBid),
    "price_unit": Shared(PriceUnit),
    "auction": Shared(Auction),
    "target_cpa": Shared(TargetCPA),
    "target_cpc": Shared(TargetCPC),
    "target_roas": Shared(TargetROAS),
    "stated_target": Shared(StatedTarget),
    "train_episodes": Shared(TrainEpisodes, parse=episode_count),
    **READING,
    "seed": Shared(Seed, 0),
    "jobs": Shared(Jobs),
    "cluster": Shared(Cluster),
}


def taking(group: Mapping[str, Shared]) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command these options in place of its `**keywords`, where they arrive as the library takes them."""

    def extend(command: Callable[..., None]) -> Callable[..., None]:
        @wraps(command)
        def run(**given: Any) -> None:
            command(**given | {name: option.parse(given[name]) for name, option in group.items()})

        *own, _ = signature(command).parameters.values()
        shared = [
            Parameter(name, Parameter.KEYWORD_ONLY, default=option.default, annotation=option.annotation)
            for name, option in group.items()
        ]
        run.__signature__ = Signature([*own, *shared])  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in (*own, *shared)}
        return run

    return extend
