"""Giving values to one campaign's episodes, in a log that has features and outcomes instead."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import msgspec
import numpy as np
import polars as pl

from bidwright.errors import DataError, ModelError
from bidwright.files.models import Arrays, part_of
from bidwright.logs.auction_log import AuctionLog, Episode, Event, Floats
from bidwright.value.model import ModelDescription, ValueModel

LEAST_CONVERSIONS = 100
"""With fewer, clicks are the better guide where the log has them."""

OUTCOMES: tuple[Event, ...] = ("click", "conversion")
NO_REVENUE = "The value model predicts clicks and conversions, not revenue. Give the log a 'value' column of revenue."


class ValuerDescription(msgspec.Struct, frozen=True):
    models: dict[Event, ModelDescription]
    unknown: dict[Event, str]


@dataclass(frozen=True)
class Valuer:
    """One campaign's value models."""

    models: Mapping[Event, ValueModel]
    unknown: Mapping[Event, str]
    """Why each other event can't be predicted."""

    @property
    def event(self) -> Event:
        """What an auction's value counts."""
        return "conversion" if "conversion" in self.models else "click"

    @property
    def feature_names(self) -> list[str]:
        return list(dict.fromkeys(name for model in self.models.values() for name in model.feature_names))

    def apply(self, log: AuctionLog, episodes: Sequence[Episode]) -> list[Episode]:
        """Some episodes of a log that was read with its features, now with `value` and `predictions`."""
        if log.features is None:
            raise ModelError(f"The model works out values, and {log.name} was read without features. Give --features.")
        if absent := [name for name in self.feature_names if name not in log.features.columns]:
            raise ModelError(
                f"The value model reads {', '.join(map(repr, absent))}, which {log.name} lacks, or --features "
                "leaves out. Give the features that it was trained on, or train again without them."
            )
        if not episodes:
            return []
        frame = pl.concat(map(log.features_of, episodes))
        return self._valued(episodes, {event: model.predict(frame) for event, model in self.models.items()})

    def _valued(self, episodes: Sequence[Episode], rates: Mapping[Event, Floats]) -> list[Episode]:
        valued, stop = [], 0
        for episode in episodes:
            rows = slice(stop, stop := stop + len(episode))
            own = {event: rate[rows] for event, rate in rates.items()}
            valued.append(replace(episode, value=own[self.event], predictions={**self.unknown, **own}))
        return valued

    def describe(self) -> ValuerDescription:
        return ValuerDescription({event: model.describe() for event, model in self.models.items()}, dict(self.unknown))

    def learned(self) -> Arrays:
        return {
            f"{event}/{name}": array for event, model in self.models.items() for name, array in model.learned().items()
        }

    @classmethod
    def restore(cls, description: ValuerDescription, learned: Arrays) -> Self:
        """Take back what `describe` and `learned` gave. Raises LookupError or ValueError if they don't agree."""
        predicted = description.models.keys()
        if not (
            predicted and predicted <= {*OUTCOMES} and {*OUTCOMES, "revenue"} <= {*predicted, *description.unknown}
        ):
            raise ValueError("the value model doesn't say which events it predicts")
        models = {
            event: ValueModel.restore(model, part_of(learned, f"{event}/"))
            for event, model in description.models.items()
        }
        return cls(models, description.unknown)


def fit_valuer(
    log: AuctionLog, training: Sequence[Episode], others: Sequence[Episode]
) -> tuple[Valuer, list[Episode], list[Episode]]:
    """Fit on `training` alone, and give both runs of episodes back with values, out-of-fold ones for `training`."""
    from bidwright.value.fitting import fit_value_model  # brings in Numba, which scoring doesn't need

    if not training:
        raise DataError(
            f"{log.name} has no values, and no training episode to learn them from. Raise --train-episodes."
        )
    outcomes = {
        event: np.concatenate([getattr(episode, event) for episode in training])
        for event in OUTCOMES
        if getattr(training[0], event) is not None
    }
    counts = {event: int(np.count_nonzero(outcome)) for event, outcome in outcomes.items()}
    if not any(counts.values()):
        raise DataError(
            f"The training episodes of {log.name}, {training[0].name} to {training[-1].name}, hold no click and no "
            "conversion to learn values from. Train on more episodes, or give the log a 'value' column."
        )
    unknown = _unknown_events(counts)
    frame, sizes = pl.concat(map(log.features_of, training)), [len(episode) for episode in training]
    fits = {event: fit_value_model(frame, outcomes[event], sizes) for event in outcomes if event not in unknown}
    valuer = Valuer({event: fit.model for event, fit in fits.items()}, unknown)
    valued = valuer._valued(training, {event: fit.out_of_fold for event, fit in fits.items()})
    return valuer, valued, valuer.apply(log, others)


def _unknown_events(counts: Mapping[Event, int]) -> dict[Event, str]:
    unknown: dict[Event, str] = {"revenue": NO_REVENUE}
    least: dict[Event, int] = {"click": 1, "conversion": LEAST_CONVERSIONS if counts.get("click") else 1}
    for event in OUTCOMES:
        if event not in counts:
            unknown[event] = f"The value model predicts no {event}s, as its log had no {event!r} column. Add one."
        elif counts[event] < least[event]:
            unknown[event] = (
                f"The value model predicts no {event}s: it needs {least[event]}, and its training episodes held "
                f"{counts[event]}. Train on more episodes."
            )
    return unknown
