"""Checking columns of money, rates and counts."""

import numpy as np
import polars as pl

from bidwright.errors import DataError
from bidwright.files.table import Column, to_array
from bidwright.logs.auction_log import Floats
from bidwright.logs.limits import MAX_AMOUNT


def amounts(column: Column, most: float = MAX_AMOUNT) -> Floats:
    column.refuse_empty()
    numbers: Floats = to_array(column.cells, np.float64)
    # As unsigned integers, floats from 0 up keep their order, and NaN and all with a minus sign come after them.
    if numbers.view(np.uint64).max() <= np.float64(most).view(np.uint64):
        return numbers
    cells = pl.Series(numbers)
    column.refuse_any(~cells.is_finite(), "is not a finite number. Correct it, or delete the row.")
    column.refuse_any(cells < 0, "is negative. Correct it, or delete the row.")
    mend = "Write a rate as a fraction, not a percentage." if most == 1 else "Correct it, or use a larger unit."
    column.refuse_any(cells > most, f"is above {most:g}. {mend}")
    # Only -0.0 is left, by which a value would divide to minus infinity.
    return np.abs(numbers)


def are_empty(column: Column) -> pl.Series:
    """NaN is how NumPy and pandas write an empty cell."""
    return column.cells.is_nan().fill_null(True) if column.dtype.is_float() else column.cells.is_null()


def or_zero(column: Column) -> Column:
    return column.holding(column.cells.cast(pl.Float64).fill_nan(0).fill_null(0))


def refuse_unlabelled_totals(column: Column, price: Floats) -> None:
    # Among very few auctions, one price can be the sum of the others by chance.
    last, above = price[-1], price[:-1]
    if len(above) < 10 or last <= 4 * above[:1000].max() or last <= 4 * above.max():
        return
    if np.isclose(last, above.sum(), rtol=1e-4, atol=0):
        raise DataError(
            f"{column.table.place(len(above))}, column {column.name!r}: {last:g} is the sum of the prices above it, so "
            "this looks like a row of totals. Delete the row."
        )
