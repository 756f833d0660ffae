"""What the HTML report shows of one bidder in one trial, beyond its rows."""

from dataclasses import dataclass

from bidwright.evaluation.trial import Trial
from bidwright.market.protocol import Bidder


@dataclass(frozen=True)
class Insight:
    bidder: str
    campaign: str


def gather_insight(trial: Trial, trained: Bidder) -> Insight:
    return Insight(trained.name, trial.split.campaign)
