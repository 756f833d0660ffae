"""The columns of an auction log: which of a table's are used, and what each may hold."""

import logging
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import reduce

import numpy as np
import polars as pl
from numpy.typing import NDArray

from bidwright.errors import DataError
from bidwright.files.labels import Labels, parse_labels
from bidwright.files.numbers import flags_as_numbers, parse_numbers, placeholders_as_empty, whole_numbers
from bidwright.files.table import Column, Kind, Table, to_array
from bidwright.files.times import SPELLED_TIME, parse_times
from bidwright.logs.auction_log import Event, Floats
from bidwright.logs.limits import MAX_AMOUNT, MAX_CLICKS, MAX_SLOTS
from bidwright.logs.ordering import Integers

_LARGEST_FACTOR = {"pctr": 1.0, "pcvr": 1.0, "revenue": MAX_AMOUNT}
KINDS = {
    **dict.fromkeys(["price", "value", *_LARGEST_FACTOR, "click", "conversion", "floor", "slot"], Kind.NUMBER),
    "campaign": Kind.LABEL,
    "episode": Kind.LABEL,
    "time": Kind.TIME,
}
_FACTORS_OF: dict[Event, tuple[str, ...]] = {
    "click": ("pctr",),
    "conversion": ("pctr", "pcvr"),
    "revenue": ("pctr", "pcvr", "revenue"),
}
"""An event needs the last of its factors, and takes whichever others there are."""
HEADERLESS = ("click", "price", "value")


@dataclass(eq=False)
class Auctions:
    """Checked columns, with one item an auction."""

    price: Floats
    value: Floats
    click: NDArray[np.uint8] | None = None
    campaign: Labels[str] | None = None
    episode: Labels[str] | None = None
    slot: NDArray[np.uint32] | None = None
    position: Integers | None = None
    """What orders a campaign's auctions: microseconds since 1970, or a count of slots once the log is being cut."""
    times_are_instants: bool = False
    floor: Floats | None = None
    conversion: NDArray[np.uint8] | None = None
    predictions: dict[Event, Floats | str | None] = field(default_factory=dict)
    """None where it is the value."""


def columns_used(table: Table) -> list[str]:
    """Those of a table's columns that make the log. `value` wins over its factors, and slots over times."""
    present = set(table.columns)
    if "price" not in present:
        raise table.missing("column 'price'", "Give that name to the column of market prices.")
    values = ["value"] if "value" in present else [name for name in _LARGEST_FACTOR if name in present]
    if not values:
        raise table.missing(
            "column 'value', nor any of its factors 'pctr', 'pcvr' and 'revenue'",
            "Add one that says what each auction is worth.",
        )
    position = ["episode", "slot"] if {"episode", "slot"} <= present else ["time"]
    return [name for name in ("price", *values, "click", "floor", "campaign", *position) if name in present]


def read_auctions(table: Table, used: Iterable[str]) -> Auctions:
    # Each column is popped as it is converted, so that only one is ever held twice.
    spare = [name for name in (*_LARGEST_FACTOR, "conversion") if name not in used and table.columns.count(name) == 1]
    columns = table.load({name: KINDS[name] for name in (*used, *spare)})
    extras = {name: columns.pop(name) for name in spare}
    marks: set[str] = set()
    if "click" in columns:
        columns["click"] = flags_as_numbers(columns["click"])
    if "floor" in columns:
        columns["floor"] = placeholders_as_empty(columns["floor"])
    numbers = [name for name in columns if KINDS[name] is Kind.NUMBER]
    columns.update(zip(numbers, parse_numbers([columns[name] for name in numbers], marks), strict=True))

    price, floor = _prices(columns)
    factors: dict[str, Floats | str] = {}
    for name, most in _LARGEST_FACTOR.items():
        if name in columns:
            factors[name] = _amounts(columns.pop(name), most)
        elif name in extras:
            try:
                factors[name] = _amounts(parse_numbers([extras.pop(name)], set(marks))[0], most)
            except DataError as error:
                factors[name] = str(error)
    has_value = "value" in columns
    value = _amounts(columns.pop("value")) if has_value else _product(factors.values())
    assert not isinstance(value, str)
    auctions = Auctions(price, value, floor=floor)
    for event, names in _FACTORS_OF.items():
        if names[-1] in factors:
            product = _product(factors[name] for name in names if name in factors)
            auctions.predictions[event] = product if isinstance(product, str) or (product != value).any() else None
        elif not has_value:
            auctions.predictions[event] = (
                f"{table.name} has no column {names[-1]!r}, so it doesn't predict each auction's {event}. "
                f"Add that column, or one named 'value' that holds the {event} to expect."
            )
    if "conversion" in extras:
        problem = f"is not a count of conversions. Write a whole number from 0 to {MAX_CLICKS}, or true or false."
        try:
            (counts,) = parse_numbers([flags_as_numbers(extras.pop("conversion"))], set(marks))
            auctions.conversion = whole_numbers(counts, MAX_CLICKS, problem)
        except DataError as error:
            logging.getLogger(__name__).warning("Conversions are not counted. %s", error)
    if "click" in columns:
        problem = f"is not a count of clicks. Write a whole number from 0 to {MAX_CLICKS}, or true or false."
        auctions.click = whole_numbers(columns.pop("click"), MAX_CLICKS, problem)
    if "campaign" in columns:
        auctions.campaign = parse_labels(columns.pop("campaign"))
    if "slot" in columns:
        problem = f"is not a slot. Number the slots of each episode from 0 up, to {MAX_SLOTS - 1:,} at most."
        auctions.slot = whole_numbers(columns.pop("slot"), MAX_SLOTS - 1, problem)
        auctions.episode = _episodes(columns.pop("episode"))
    if "time" in columns:
        times = parse_times(columns.pop("time"))
        auctions.position, auctions.times_are_instants = times.micros, times.are_instants
    return auctions


def _prices(columns: dict[str, Column]) -> tuple[Floats, Floats | None]:
    table = columns["price"].table
    price = _amounts(columns.pop("price"))
    _refuse_unlabelled_totals(table, price)
    if "floor" not in columns:
        return price, None
    floor = columns.pop("floor")
    # NaN is how NumPy and pandas write an empty cell.
    floors = _amounts(floor.holding(floor.cells.cast(pl.Float64).fill_nan(0).fill_null(0)))
    return np.maximum(price, floors), floors


def _product(factors: Iterable[Floats | str]) -> Floats | str:
    """Or why one of them can't be read."""
    return reduce(lambda a, b: a if isinstance(a, str) else b if isinstance(b, str) else a * b, factors)


def _amounts(column: Column, most: float = MAX_AMOUNT) -> Floats:
    column.refuse_empty()
    amounts: Floats = to_array(column.cells, np.float64)
    # As unsigned integers, floats from 0 up keep their order, and NaN and all with a minus sign come after them.
    if amounts.view(np.uint64).max() <= np.float64(most).view(np.uint64):
        return amounts
    cells = pl.Series(amounts)
    column.refuse_any(~cells.is_finite(), "is not a finite number. Correct it, or delete the row.")
    column.refuse_any(cells < 0, "is negative. Correct it, or delete the row.")
    mend = "Write a rate as a fraction, not a percentage." if most == 1 else "Correct it, or use a larger unit."
    column.refuse_any(cells > most, f"is above {most:g}. {mend}")
    # Only -0.0 is left, by which a value would divide to minus infinity.
    return np.abs(amounts)


def _refuse_unlabelled_totals(table: Table, price: Floats) -> None:
    # Among very few auctions, one price can be the sum of the others by chance.
    last, above = price[-1], price[:-1]
    if len(above) >= 10 and last > 4 * above.max() and np.isclose(last, above.sum(), rtol=1e-4, atol=0):
        raise DataError(
            f"{table.place(len(above))}, column 'price': {last:g} is the sum of the prices above it, so this looks "
            "like a row of totals. Delete the row."
        )


def _episodes(column: Column) -> Labels[str]:
    """Episodes that are dates get their ISO spelling, whose natural order is the order in time."""
    labels = parse_labels(column)
    if not column.is_text() or all(re.fullmatch(r"\d{4}-\d\d-\d\d", name) for name in labels.names):
        return labels
    if not pl.Series(labels.names).str.contains(SPELLED_TIME).all():
        return labels
    return parse_labels(column.holding(pl.Series(parse_times(column).micros).cast(pl.Datetime("us"))))
