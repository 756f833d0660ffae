"""Logs of bids, in which an auction's price may be empty, and only a bound is known."""

from collections.abc import Mapping

import numpy as np
import polars as pl
from numpy.typing import NDArray

from bidwright.files.table import Column, to_array
from bidwright.logs.amounts import amounts, are_empty, or_zero
from bidwright.logs.auction_log import Floats


def upper_bounds(
    price: Floats, is_unknown: NDArray[np.bool_], floor: Floats | None, bids: Mapping[str, Column]
) -> Floats:
    """The most that each price may be. Unknown prices, which come as their floors, are raised to the least."""
    unknown = pl.Series(is_unknown)
    won, bid = bids["won"], bids["bid"]
    flags = won.cells.cast(pl.Float64)
    problem = "is neither true nor false, and the row has no price. Say whether the bid won."
    won.refuse_any(unknown & ~flags.is_in([0.0, 1.0]).fill_null(False), problem)
    has_won = is_unknown & to_array((flags == 1).fill_null(False), np.bool_)
    bid.refuse_any(pl.Series(has_won) & are_empty(bid), "is empty, though the bid won. Give the bid or the price.")
    bounds = amounts(or_zero(bid))
    if floor is not None:
        bid.refuse_any(pl.Series(has_won & (bounds < floor)), "is below the floor, so it can't have won. Correct it.")
    has_lost = is_unknown & ~has_won
    np.maximum(price, bounds, out=price, where=has_lost)
    return np.where(has_lost, np.inf, np.where(has_won, bounds, price))


def losses_seem_free(price: Floats, bids: Mapping[str, Column]) -> bool:
    """A bid can't lose to a price of 0, so that 0 stands for a price that was never seen."""
    return bool(((bids["won"].cells == 0) & (bids["bid"].cells > 0) & pl.Series(price == 0)).any())
