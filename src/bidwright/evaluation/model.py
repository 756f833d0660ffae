"""A trained bidder for each campaign of a log, with what it was trained under, in memory and on disk."""

import copy
import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import msgspec
import numpy as np

from bidwright.bidders.catalogue import KINDS
from bidwright.bidders.equipping import equip
from bidwright.bidders.wrapper import innermost
from bidwright.errors import BidwrightError, ModelError
from bidwright.evaluation.sources import Whole
from bidwright.evaluation.splits import CUT_ALIKE, same_campaign
from bidwright.files.atomic import StrPath
from bidwright.files.models import Arrays, damaged, read_model, write_model
from bidwright.logs.auction_log import Cut
from bidwright.logs.options import Options
from bidwright.market.budgeting import Budgeting
from bidwright.market.protocol import Bidder
from bidwright.value.valuer import Valuer, ValuerDescription

KIND = "bidder"
VALUER = "value-{}"  # where a campaign's value model has its arrays
FAULTS = (ArithmeticError, LookupError, TypeError, ValueError)  # what arrays of the wrong shape or size lead to


class History(msgspec.Struct, frozen=True):
    """What a model remembers of one campaign's training episodes."""

    fingerprints: list[str]
    """So that a backtest can keep these episodes out of its test."""
    mean_cost: float | None
    last_lambda: float | None
    last_date: str | None = None
    """Of its last episode, where the log has times."""
    stated: dict[str, float] = {}
    """The terms that were taken from its log, which stand for a later log that states none."""
    busiest_slot: float = 0.0
    """The most auctions in one slot, by which the server notices traffic that the model isn't fit for."""


class _Description(msgspec.Struct):
    bidder: str
    settings: dict[str, Any]
    cut: Cut
    budgeting: Budgeting
    campaigns: list[tuple[str, History]]
    valuers: dict[str, ValuerDescription] = {}
    columns: dict[str, str | None] = {}
    failures: dict[str, str] = {}


@dataclass(frozen=True)
class Model:
    bidders: Mapping[str, Bidder]
    """The trained bidder of each campaign."""
    histories: Mapping[str, History]
    cut: Cut
    budgeting: Budgeting
    valuers: Mapping[str, Valuer] = field(default_factory=dict)
    """The value model of each campaign. There are none where the log had values."""
    columns: Mapping[str, str | None] = field(default_factory=dict)
    """The names that `train` was given for the log's columns."""
    failures: Mapping[str, str] = field(default_factory=dict)
    """Why each campaign that has no bidder failed."""
    notes: Sequence[str] = field(default=(), compare=False)
    """What `train` took from the log or assumed. They are not saved."""

    @property
    def name(self) -> str:
        return next(iter(self.bidders.values())).name

    @cached_property
    def _campaigns(self) -> set[str]:
        return {*self.bidders, *self.failures}

    def under(self, budgeting: Budgeting) -> "Model":
        """The model, fit to bid under other options than it was trained with."""
        if budgeting.auction != self.budgeting.auction:
            raise ModelError(
                f"The model was trained for {self.budgeting.auction} price, and what it knows of costs doesn't hold "
                f"under {budgeting.auction} price. Train one with --auction {budgeting.auction}."
            )
        terms = budgeting.typical_terms()
        return replace(self, bidders={campaign: equip(bidder, terms) for campaign, bidder in self.bidders.items()})

    def campaign_for(self, log: Whole, campaign: str) -> str:
        """Which of the model's campaigns stands for one of the log's. It may be among the failures."""
        if mismatch := self.cut.mismatch(log.cut):
            raise ModelError(f"The model was trained on {mismatch[0]}, and {log.name} has {mismatch[1]}. {CUT_ALIKE}")
        if (twin := same_campaign(campaign, log, self._campaigns)) is None:
            raise ModelError(
                f"The model has no campaign {campaign!r}, which {log.name} has. Train one that includes it, or if it "
                "was trained with --campaign-per-file, give that here too."
            )
        return twin

    def save(self, path: StrPath) -> None:
        """Write the model to one file, atomically."""
        arrays = {
            f"{number}/{name}": array
            for number, bidder in enumerate(self.bidders.values())
            for name, array in bidder.learned().items()
        }
        arrays |= {
            f"{VALUER.format(number)}/{name}": array
            for number, valuer in enumerate(self.valuers.values())
            for name, array in valuer.learned().items()
        }
        first = innermost(next(iter(self.bidders.values())))
        kind = next((name for name, known in KINDS.items() if known is type(first)), None)
        if type(first).fit is not Bidder.fit and type(first).learned is Bidder.learned:
            logging.getLogger("bidwright").warning(
                "%s has no `learned` and `restore`, so %s keeps nothing that its `fit` found.", first.name, path
            )
        settings: dict[str, Any] = msgspec.to_builtins(first) if kind else {}
        campaigns = [(campaign, self.histories[campaign]) for campaign in self.bidders]
        description = _Description(
            kind or f"custom:{first.name}",
            settings,
            self.cut,
            self.budgeting,
            campaigns,
            {campaign: valuer.describe() for campaign, valuer in self.valuers.items()},
            dict(self.columns),
            dict(self.failures),
        )
        write_model(path, KIND, description, arrays)


@contextmanager
def blamed_on_model(bidder: Bidder) -> Iterator[None]:
    """Around the work of a model's bidder. A fault in a user's own class keeps its traceback."""
    try:
        yield
    except FAULTS as error:
        if isinstance(error, BidwrightError) or type(innermost(bidder)) not in KINDS.values():
            raise
        raise damaged("The model", f"{bidder.name} can't bid with it: {error!r}") from error


def load(path: StrPath, bidder: Bidder | None = None) -> Model:
    """Open a saved model. For a bidder class of your own, pass an untrained instance as `bidder`."""
    description, arrays = read_model(path, KIND, _Description)
    name, built_in = description.bidder.removeprefix("custom:"), KINDS.get(description.bidder)
    if bidder is not None and (built_in or bidder.name != name):
        mend = "It is built in, so pass none." if built_in else "Pass the one that was trained."
        raise ModelError(f"{path} holds the bidder {name!r}, not {bidder.name!r}. {mend}")
    if bidder is None and built_in is None:
        raise ModelError(f"{path} holds {name!r}, which isn't built in. Open it with bidwright.load(path, bidder=...).")

    learned: dict[str, dict[str, Any]] = {}
    for key, array in arrays.items():
        number, _, array_name = key.partition("/")
        learned.setdefault(number, {})[array_name] = array
    try:
        _check_saved(description, arrays if built_in else {})
        plain: Any = bidder or msgspec.convert(description.settings, built_in)
        untrained = equip(plain, description.budgeting.typical_terms())
        bidders = {campaign: copy.deepcopy(untrained) for campaign, _ in description.campaigns}
        for position, trained in enumerate(bidders.values()):
            trained.restore(learned.get(str(position), {}))
        valuers = {
            campaign: Valuer.restore(valuer, learned.get(VALUER.format(position), {}))
            for position, (campaign, valuer) in enumerate(description.valuers.items())
        }
    except FAULTS as error:
        raise damaged(path, f"{name} can't be restored from it: {error!r}") from error
    histories, columns, failures = dict(description.campaigns), description.columns, description.failures
    return Model(bidders, histories, description.cut, description.budgeting, valuers, columns, failures)


def _check_saved(description: _Description, arrays: Arrays) -> None:
    """The checksum shows that a file is as it was written, but not that `train` wrote it."""
    if not description.campaigns:
        raise ValueError("it has no campaign")
    Options(description.cut.episode_size, description.cut.slots)
    for campaign, history in description.campaigns:
        if min(history.mean_cost or 0, history.last_lambda or 0) < 0:
            raise ValueError(f"campaign {campaign!r} has a negative cost or lambda")
    for name, array in arrays.items():
        if np.isnan(array).any():
            raise ValueError(f"{name} holds NaN")
