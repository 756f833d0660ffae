"""Turning one table's columns into checked arrays."""

import re
from collections.abc import Mapping
from contextlib import suppress

import numpy as np
import polars as pl
from numpy.typing import NDArray

from bidwright.errors import DataError
from bidwright.files.labels import Labels, parse_labels
from bidwright.files.numbers import flags_as_numbers, parse_numbers, placeholders_as_empty, whole_numbers
from bidwright.files.table import Column, Kind, Table
from bidwright.files.times import MICROS_PER_SECOND, SPELLED_TIME, parse_times
from bidwright.logs.amounts import amounts, are_empty, or_zero, refuse_unlabelled_totals
from bidwright.logs.auctions import Auctions
from bidwright.logs.censoring import losses_seem_free, upper_bounds
from bidwright.logs.cutting import FEWEST_SPREAD
from bidwright.logs.features import is_unfit, read_feature
from bidwright.logs.limits import LEAST_PRICE, MAX_AMOUNT, MAX_CLICKS, MAX_SLOTS
from bidwright.logs.names import KINDS, LABELS
from bidwright.logs.published import AUCTIONNET, IPINYOU, MAKE_IPINYOU_DATA
from bidwright.logs.roles import Roles
from bidwright.logs.threads import for_each

PRICE_ROLES = ("price", "floor", "bid", "won")


def read_auctions(table: Table, roles: Roles, loaded: dict[str, Column], picks_features: bool) -> Auctions:
    """Convert whichever of the roles' columns are loaded. This empties `loaded`, so that each is freed once done."""
    features = {name: loaded[name] for name in roles.features or ()}
    converter = _Converter(table, roles, {role: loaded[name] for role, name in roles.columns.items() if name in loaded})
    loaded.clear()
    auctions = converter.convert()
    if roles.features is not None:
        auctions.facts.unfit = {name for name, column in features.items() if picks_features and is_unfit(column)}
        auctions.features = pl.DataFrame(
            {
                name: read_feature(features.pop(name), converter.marks)
                for name in roles.features
                if name not in auctions.facts.unfit
            }
        )
        auctions.facts.categories = {cells.name for cells in auctions.features if not cells.dtype.is_float()}
    return auctions


class _Converter:
    def __init__(self, table: Table, roles: Roles, columns: dict[str, Column]) -> None:
        self._roles, self._columns, self._auctions = roles, columns, Auctions(table.rows)
        self._has_bids = {"bid", "won"} <= columns.keys()
        self.marks: set[str] = set()
        numbers = [role for role in roles.needed if role in columns and KINDS[role] is Kind.NUMBER]
        parsed = parse_numbers([self._respelled(role) for role in numbers], self.marks)
        columns.update(zip(numbers, parsed, strict=True))

    def convert(self) -> Auctions:
        roles = [role for role in self._columns if role not in PRICE_ROLES[1:]]
        if self._has_bids:
            # The others need to know which auctions were lost.
            self._convert(roles.pop(roles.index("price")))
        for_each(self._convert, roles, self._auctions.rows)
        return self._auctions

    def _respelled(self, role: str) -> Column:
        column = self._columns[role]
        column = flags_as_numbers(column) if role in (*LABELS, "won") else column
        may_be_empty = role == "floor" or (self._has_bids and role in (*PRICE_ROLES, *LABELS))
        return placeholders_as_empty(column) if may_be_empty else column

    def _take(self, role: str) -> Column:
        """A spare column follows the others' decimal mark, and has no say in it."""
        if role in self._roles.spare:
            self._columns[role] = parse_numbers([self._respelled(role)], set(self.marks))[0]
        return self._columns.pop(role)

    def _convert(self, role: str) -> None:
        try:
            self._store(role, self._take(role))
        except DataError as error:
            if role not in self._roles.spare:
                raise
            self._auctions.facts.unreadable[role] = str(error)

    def _store(self, role: str, column: Column) -> None:
        auctions = self._auctions
        if role == "price":
            self._store_prices(column)
        elif role in LABELS:
            self._store_counts(role, column)
        elif role == "campaign":
            auctions.labels[role] = labels = parse_labels(column)
            if self._roles.format is AUCTIONNET:
                # It writes every number as a float.
                auctions.labels[role] = labels.renamed(lambda name: name.removesuffix(".0"))
        elif role == "episode":
            auctions.labels[role] = _episodes(column)
            auctions.facts.episodes = set(auctions.labels[role].names)
        elif role == "slot":
            problem = f"is not a slot. Number the slots of each episode from 0 up, to {MAX_SLOTS - 1:,} at most."
            auctions.arrays[role] = whole_numbers(column, MAX_SLOTS - 1, problem)
            auctions.facts.last_slot = int(auctions.arrays[role].max())
        elif role == "time":
            times = parse_times(column)
            auctions.arrays[role], auctions.times_are_instants = times.micros, times.are_instants
            if not times.are_instants and _are_dates(times.micros):
                auctions.facts.notes.append(
                    f"Column {column.name!r} has dates with no times, so the rows of a day with {FEWEST_SPREAD} or "
                    "more are spread evenly over it, in the file's order."
                )
        else:
            auctions.arrays[role] = amounts(column, 1.0 if role in ("pctr", "pcvr") else MAX_AMOUNT)

    def _store_prices(self, column: Column) -> None:
        arrays, facts = self._auctions.arrays, self._auctions.facts
        if self._has_bids:
            facts.is_censored = bool(are_empty(column).any())
        elif column.cells.has_nulls():
            problem = "is empty. Fill it in, or delete the row. If the bid lost, add the columns 'bid' and 'won'."
            column.refuse_any(column.cells.is_null(), problem)
        arrays["price"] = price = amounts(or_zero(column) if facts.is_censored else column)
        if column.table.is_whole:
            refuse_unlabelled_totals(column, price)
        has_zeros = self._has_bids and not facts.is_censored and not price.all()
        with suppress(DataError):
            if has_zeros and losses_seem_free(price, self._bids()):
                facts.notes.append("Some lost bids have a price of 0, and count as free. Leave an unknown price empty.")
        if "floor" in self._columns:
            arrays["floor"] = amounts(or_zero(self._take("floor")))
            np.maximum(price, arrays["floor"], out=price)
        np.copyto(price, 0, where=price < LEAST_PRICE)
        if facts.is_censored:
            arrays["most"] = upper_bounds(price, are_empty(column).to_numpy(), arrays.get("floor"), self._bids())

    def _bids(self) -> Mapping[str, Column]:
        return {role: self._take(role) for role in ("bid", "won")}

    def _store_counts(self, role: str, column: Column) -> None:
        arrays = self._auctions.arrays
        if "most" in arrays:
            was_never_shown = are_empty(column) & pl.Series(np.isinf(arrays["most"]))
            column = column.holding(column.cells.set(was_never_shown, 0))
        problem = f"is not a count of {role}s. Write a whole number from 0 to {MAX_CLICKS}, or true or false."
        if self._roles.format in (IPINYOU, MAKE_IPINYOU_DATA):
            # Its test files count repeats, which its training files don't.
            column = column.holding(column.cells.clip(upper_bound=1))
        arrays[role] = whole_numbers(column, MAX_CLICKS, problem)


def _are_dates(micros: NDArray[np.int64]) -> bool:
    day = 86_400 * MICROS_PER_SECOND
    if len(micros) < FEWEST_SPREAD or (micros[:FEWEST_SPREAD] % day).any():  # which spares most logs the full pass
        return False
    return not (micros % day).any()


def _episodes(column: Column) -> Labels[str]:
    """Episodes that are dates get their ISO spelling, whose natural order is the order in time."""
    labels = parse_labels(column)
    if not column.is_text() or all(re.fullmatch(r"\d{4}-\d\d-\d\d", name) for name in labels.names):
        return labels
    if not pl.Series(labels.names).str.contains(SPELLED_TIME).all():
        return labels
    return parse_labels(column.holding(pl.Series(parse_times(column).micros).cast(pl.Datetime("us"))))
