"""From a log's value and its factors to what each auction is worth, and the events that it may bring."""

from functools import reduce

import numpy as np

from bidwright.logs.auction_log import Event, Floats
from bidwright.logs.auctions import Auctions
from bidwright.logs.names import FACTORS

# An event needs the last of its factors, and takes whichever others there are.
_FACTORS_OF: dict[Event, tuple[str, ...]] = {"click": FACTORS[:1], "conversion": FACTORS[:2], "revenue": FACTORS}


def take_values(auctions: Auctions, log_name: str) -> tuple[Floats, dict[Event, Floats | str]]:
    """The values, and the predictions. One that equals the values is the same array."""
    if auctions.features is not None:
        return np.full(auctions.rows, np.nan), {}
    value, unreadable = auctions.arrays.pop("value", None), auctions.facts.unreadable
    factors = {name: auctions.arrays.pop(name) for name in FACTORS if name in auctions.arrays}
    predictions: dict[Event, Floats | str] = {}
    for event, names in _FACTORS_OF.items():
        if names[-1] in factors or names[-1] in unreadable:
            problem = next(filter(None, map(unreadable.get, names)), None)
            predictions[event] = problem or reduce(np.multiply, (factors[name] for name in names if name in factors))
        elif value is None:
            predictions[event] = (
                f"{log_name} has no column {names[-1]!r}, so it doesn't predict each auction's {event}. "
                f"Add that column, or one named 'value' that holds the {event} to expect."
            )
    if value is None:
        value = [each for each in predictions.values() if not isinstance(each, str)][-1]
    return value, {event: value if _equals(each, value) else each for event, each in predictions.items()}


def _equals(prediction: Floats | str, value: Floats) -> bool:
    return not isinstance(prediction, str) and prediction[0] == value[0] and np.array_equal(prediction, value)
