"""What a live auction is worth to a campaign."""

import math
from typing import NamedTuple, Self

from bidwright.logs.auction_log import Event
from bidwright.serve.bid_log import FEATURES, Offer
from bidwright.serve.config import Campaign
from bidwright.serve.openrtb.request import Given
from bidwright.value.model import ValueModel
from bidwright.value.valuer import Valuer

Predictions = tuple[float, float, float, float]
"""Value, clicks, conversions and revenue. An event that can't be predicted has 0."""

# What other logs call the features that a request has.
_ALIASES = {
    **dict.fromkeys(("slotwidth", "slot_width", "w"), "width"),
    **dict.fromkeys(("slotheight", "slot_height", "h"), "height"),
    **dict.fromkeys(("slotprice", "bidfloor"), "floor"),
    **dict.fromkeys(("site", "bundle"), "domain"),
    "slotid": "tagid",
    "adexchange": "exchange",
    "devicetype": "device_type",
    "pos": "position",
}
_OWN_NAMES = {name: name for name in (*FEATURES, "floor")} | _ALIASES


class Valuation(NamedTuple):
    """Campaigns with equal ones share one prediction for each request."""

    click_model: ValueModel | None
    conversion_model: ValueModel | None
    click_rate: float | None
    conversion_rate: float | None
    revenue: float | None
    features: tuple[tuple[str, str | None], ...]
    """Each that the models read, and its name in an `Offer`."""
    is_unknown: bool
    """Whether the bidder's model expects values that only a request can bring."""

    @classmethod
    def of(cls, settings: Campaign, valuer: Valuer | None) -> Self:
        models = valuer.models if valuer else {}
        rates = settings.click_rate, settings.conversion_rate, settings.revenue
        features = tuple((name, _OWN_NAMES.get(name)) for name in (valuer.feature_names if valuer else ()))
        is_unknown = bool(settings.model and not valuer and not any(rates))
        return cls(models.get("click"), models.get("conversion"), *rates, features, is_unknown)

    @property
    def is_modelled(self) -> bool:
        return bool(self.click_model or self.conversion_model)

    @property
    def absent_features(self) -> list[str]:
        return [name for name, own in self.features if own is None]

    def predicts(self, event: Event) -> bool:
        if event == "revenue":
            return self.revenue is not None
        return bool(
            self.click_model or self.click_rate if event == "click" else self.conversion_model or self.conversion_rate
        )

    def predict(self, offer: Offer | None, given: Given | None = None) -> Predictions:
        """As in a log, value is the product of whichever rates and revenue there are. A model's is its own event."""
        if self.is_unknown:
            return math.nan, 0.0, 0.0, 0.0
        features = {name: getattr(offer, own) for name, own in self.features if own} if offer else {}
        if given and given.features is not None:
            features = given.features
        clicks = self.click_model.score(features) if self.click_model else self.click_rate
        conversions = self.conversion_rate and (clicks or 1) * self.conversion_rate
        if self.conversion_model:
            conversions = self.conversion_model.score(features)
        revenue = self.revenue and (conversions or clicks or 1) * self.revenue
        value = (
            conversions if self.conversion_model else clicks if self.click_model else revenue or conversions or clicks
        )
        return value or 1.0, clicks or 0.0, conversions or 0.0, revenue or 0.0


def given_predictions(given: Given | None) -> Predictions | None:
    """As in a log, the value stands for any event that isn't given."""
    if given is None or (value := given.value) is None:
        return None
    clicks, conversions, revenue = (
        value if each is None else each for each in (given.clicks, given.conversions, given.revenue)
    )
    return value, clicks, conversions, revenue
