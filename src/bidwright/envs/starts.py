"""Which episodes the bidding environments play, under what terms, and from which lambda."""

import math
from collections.abc import Sequence
from functools import cache
from numbers import Real
from typing import Any, Literal

import numpy as np

from bidwright.envs.checks import check_options, whole_number
from bidwright.envs.observations import scale_of
from bidwright.envs.run import Start
from bidwright.envs.vector import Info
from bidwright.errors import DataError, SettingsError
from bidwright.logs.auction_log import AuctionLog, Episode
from bidwright.logs.reading import LogSource, read_log
from bidwright.market.budgeting import Budgeting, PriceUnit, mean_cost, parse_fraction
from bidwright.market.optimum import hindsight_optimum, latest_lambda
from bidwright.market.protocol import TRAINING_PERCENT, Training
from bidwright.market.synthetic import simulate

DEFAULT_FRACTION = 1 / 16
WIDEST_SPREAD = 1e6

_default_market = cache(simulate)


class Starts:
    """The bidding environments' options. Those that `backtest` also has mean the same here.

    Args:
        log: What `read_log` gave, or what it takes. By default `simulate()`.
        campaign: The one campaign to play. By default all, each with its own budget and scale.
        train_episodes: How many of each campaign's first episodes are drawn from, or "all". By default 70%.
        start_spread: A drawn episode starts within this factor of the previous episode's lambda*.
    """

    def __init__(
        self,
        log: AuctionLog | LogSource | None = None,
        *,
        campaign: str | None = None,
        budget: float | None = None,
        budget_fraction: float | str | None = None,
        max_bid: float | None = None,
        price_unit: PriceUnit = "impression",
        train_episodes: int | Literal["all"] | None = None,
        start_spread: float = 2.0,
        episode_size: int | None = None,
        slots: int | None = None,
        timezone: str | None = None,
    ) -> None:
        fraction = DEFAULT_FRACTION if budget is None and budget_fraction is None else parse_fraction(budget_fraction)
        budgeting = Budgeting(budget, fraction, max_bid, price_unit)
        if not (isinstance(start_spread, Real) and 1 <= start_spread <= WIDEST_SPREAD):
            raise SettingsError(f"start_spread is {start_spread!r}. Give a factor from 1 to {WIDEST_SPREAD:,.0f}.")
        log = _open(log, episode_size=episode_size, slots=slots, timezone=timezone)
        if campaign is not None and campaign not in log.campaigns:
            first = next(iter(log.campaigns))
            raise SettingsError(f"{log.name} has no campaign {campaign!r}. Give one that it has, such as {first!r}.")
        self._log: AuctionLog = log
        self._names: list[str] = list(log.campaigns) if campaign is None else [campaign]
        self._spread: float = float(start_spread)
        self.slots: int = log.cut.slots
        self._training: list[Start] = [
            start
            for name in self._names
            for start in _training_starts(name, _training_episodes(log.campaigns[name], train_episodes), budgeting)
        ]
        if not self._training:
            raise DataError(
                f"{log.name} has no training episode with anything worth buying. Add episodes, cut shorter ones with "
                'episode_size, raise max_bid, or give train_episodes="all".'
            )

    def draw(self, rng: np.random.Generator, options: Info | None) -> Start:
        """A training episode at a random start, but for what `reset`'s options fix."""
        check_options(options, ("episode", "lambda_0"))
        options = options or {}
        if "episode" in options:
            start = self._numbered(options["episode"])
        else:
            start = self._training[rng.integers(len(self._training))]
            start = start._replace(lambda_0=start.lambda_0 * self._spread ** rng.uniform(-1, 1))
        lambda_0 = options.get("lambda_0", start.lambda_0)
        if not (isinstance(lambda_0, Real) and 0 < float(lambda_0) < math.inf):
            raise SettingsError(f"lambda_0 is {lambda_0!r}. Give a finite number above 0.")
        return start._replace(lambda_0=float(lambda_0))

    def _numbered(self, given: Any) -> Start:
        """Any episode, held-out ones too, as a backtest would start it."""
        if len(self._names) > 1:
            raise SettingsError(f"{self._log.name} has several campaigns. To choose an episode, give campaign= too.")
        first = self._training[0]
        episodes = self._log.campaigns[first.campaign]
        number = whole_number("episode", given, 0, len(episodes) - 1)
        if not (optimum := hindsight_optimum(episodes[number], first.terms).value):
            raise DataError(f"Episode {number} of {self._log.name} has nothing worth buying. Choose another.")
        lambda_0 = latest_lambda(episodes[:number], first.terms) or first.lambda_0
        return first._replace(number=number, episode=episodes[number], optimum=optimum, lambda_0=lambda_0)


def _open(source: AuctionLog | LogSource | None, **reading: Any) -> AuctionLog:
    given = {name: option for name, option in reading.items() if option is not None}
    if not isinstance(source, AuctionLog):
        log = read_log(_default_market() if source is None else source, **given)
    elif given:
        raise SettingsError(f"{source.name} is already cut into episodes. Pass {min(given)} to read_log instead.")
    else:
        log = source
    if not log.has_values:
        raise DataError(f"{log.name} has no values to bid on. Add a `value` or `pctr` column.")
    if log.is_censored:
        raise DataError(
            f"{log.name} lacks the prices of lost auctions, so it can't tell what a higher bid would win. "
            "Give a log with every auction's price."
        )
    if log.cut.slots < 2:
        raise DataError(f"{log.name} has one slot an episode, which leaves an agent no step. Cut it into more slots.")
    return log


def _training_episodes(episodes: Sequence[Episode], count: int | str | None) -> Sequence[Episode]:
    if count is None:
        return episodes[: len(episodes) * TRAINING_PERCENT // 100]
    return episodes if count == "all" else episodes[: whole_number("train_episodes", count, 1, len(episodes))]


def _training_starts(campaign: str, episodes: Sequence[Episode], budgeting: Budgeting) -> list[Start]:
    """Each episode in which lambda matters, at the lambda* of the one before. The first takes the last one's."""
    terms = budgeting.terms(mean_cost(episodes))
    optima = enumerate(hindsight_optimum(episode, terms) for episode in episodes)
    useful = [(number, best.value, best.lambda_) for number, best in optima if best.lambda_ and best.value]
    if not useful or not terms.budget:
        return []
    typical = scale_of(Training(episodes, terms, episodes[0].slots))
    return [
        Start(campaign, number, episodes[number], terms, typical, optimum, useful[place - 1][2])
        for place, (number, optimum, _) in enumerate(useful)
    ]
