"""From what a user knows of a request to two arrays: a code for each category, and the numbers."""

import math
from collections.abc import Iterable, Mapping, Sequence
from hashlib import blake2b
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from bidwright.errors import DataError
from bidwright.files.frames import open_frame
from bidwright.files.table import Kind

Context = Mapping[str, Any] | Sequence[float] | NDArray[Any] | None
Codes = NDArray[np.int64]
Numbers = NDArray[np.float64]

MOST_CATEGORIES, MOST_NUMBERS = 256, 2048
LARGEST_NUMBER = 1e30
_MOST_REMEMBERED = 100_000  # features, over all the contexts whose encoding is kept
_MOST_REPEATING = 8  # numbers. Contexts with more seldom come twice
_NO_CODES = np.zeros(0, np.int64)


class Features(NamedTuple):
    """One context, or with a first axis, many. Each name has its place, and 0 stands for what is absent."""

    codes: Codes
    numbers: Numbers

    def rows(self, which: NDArray[Any]) -> "Features":
        return Features(self.codes[which], self.numbers[which])


def category_code(name: str, category: str) -> int:
    """The same in every process, unlike `hash`, and never 0."""
    text = f"{len(name)}:{name}{category}".encode(errors="surrogatepass")
    return int.from_bytes(blake2b(text, digest_size=8).digest(), signed=True) or 1


def check_feature(owner: str, name: object, item: object) -> str | float | None:
    """A feature as text or a float, or None where it is absent."""
    if not isinstance(name, str):
        raise DataError(f"{owner} has a feature named {name!r}. Name features with text.")
    if item is None or isinstance(item, str):
        return item if item is None else str(item)
    if not isinstance(item, Real | np.bool_):
        raise DataError(f"{owner}, feature {name!r}: it is a {type(item).__name__}. Give text, a number or None.")
    if not -LARGEST_NUMBER <= item <= LARGEST_NUMBER:  # type: ignore[operator]
        raise DataError(f"{owner}, feature {name!r}: {item} is not a usable number. If it is unknown, give None.")
    return float(item)


class Encoder:
    """Gives each name a place as it is first seen. The items of an array are named x0, x1 and so on."""

    def __init__(self, categories: Sequence[str] = (), numbers: Sequence[str] = (), array_size: int = 0) -> None:
        self.categories = {name: place for place, name in enumerate(categories)}
        self.numbers = {name: place for place, name in enumerate(numbers)}
        self.array_size = array_size
        self._remembered: dict[object, Features] = {}

    def encode(self, context: Context) -> Features:
        if isinstance(context, np.ndarray | list | tuple):
            return self._encode_array(context, dimensions=1)
        if len(self.numbers) > _MOST_REPEATING and isinstance(context, dict):
            return self._encode_named(context)
        try:
            return self._remembered[key := tuple(context.items())]  # type: ignore[union-attr]
        except KeyError:
            if len(self._remembered) * (len(self.categories) + len(self.numbers)) >= _MOST_REMEMBERED:
                self._remembered.clear()
            features = self._remembered[key] = self._encode_named(context)
            return features
        except (AttributeError, TypeError):  # not a mapping, or a feature that is not even hashable
            return self._encode_named({} if context is None else context)

    def encode_many(self, contexts: Any) -> Features:
        """Takes a 2-D array, a table, or a list of contexts."""
        if isinstance(contexts, np.ndarray):
            return self._encode_array(contexts, dimensions=2)
        if isinstance(contexts, list | tuple):
            before = len(self.categories), len(self.numbers), self.array_size
            try:
                return stack([self.encode(context) for context in contexts])
            except DataError:  # the sound contexts before the fault must leave no names behind
                Encoder.__init__(self, list(self.categories)[: before[0]], list(self.numbers)[: before[1]], before[2])
                raise
        return self._encode_table(_as_frame(contexts))

    def _encode_plain(self, context: Mapping[Any, Any]) -> Features | None:
        """None unless all have their places, and need no conversion. That is usual, and several times as fast."""
        categories, places = self.categories, self.numbers
        codes, numbers = np.zeros(len(categories), np.int64), np.zeros(len(places))
        cells = numbers.data  # which sets an item in half the time
        for name, item in context.items():
            kind = type(item)
            if (kind is float or kind is int) and name in places and abs(item) <= LARGEST_NUMBER:
                cells[places[name]] = item
            elif kind is str and name in categories:
                codes[categories[name]] = category_code(name, item)
            else:
                return None
        return Features(codes, numbers)

    def _encode_named(self, context: Any) -> Features:
        if not isinstance(context, Mapping):
            raise DataError(f"The context is a {type(context).__name__}. Give a dict of features or a 1-D array.")
        if features := self._encode_plain(context):
            return features
        checked = {
            str(name): self._in_kind(name, check_feature("The context", name, item)) for name, item in context.items()
        }
        texts = {name: item for name, item in checked.items() if isinstance(item, str)}
        amounts = {name: item for name, item in checked.items() if isinstance(item, float)}
        codes, numbers = self._blank((), list(texts), list(amounts))
        for name, text in texts.items():
            codes[self.categories[name]] = category_code(name, text)
        for name, amount in amounts.items():
            numbers[self.numbers[name]] = amount
        return Features(codes, numbers)

    def _in_kind(self, name: str, item: str | float | None) -> str | float | None:
        """A name stays the kind that it first was, or a zone trained as 3 and asked for as "3" would be a stranger."""
        if isinstance(item, float) and name in self.categories:
            return repr(item).removesuffix(".0")
        if isinstance(item, str) and name in self.numbers:
            try:
                return check_feature("The context", name, float(item))
            except ValueError:
                raise DataError(
                    f"Feature {name!r} has been a number so far, and {item!r} is none. Keep to one kind."
                ) from None
        return item

    def _encode_array(self, context: Any, dimensions: int) -> Features:
        try:
            numbers = np.array(context, np.float64, order="C")  # a copy, since the reward may come after a change
        except (TypeError, ValueError):
            raise DataError("The context's array holds more than numbers. Give categories in a dict.") from None
        if numbers.ndim != dimensions:
            raise DataError(f"The context's array has {numbers.ndim} dimensions. Give one with {dimensions}.")
        if not math.sqrt(np.vdot(numbers, numbers)) <= LARGEST_NUMBER:
            place = np.unravel_index(np.argmax(np.nan_to_num(abs(numbers), nan=np.inf)), numbers.shape)
            raise DataError(f"The context has {numbers[place]} at {list(map(int, place))}. Give ordinary numbers.")
        if (size := numbers.shape[-1]) != self.array_size:
            names = [f"x{place}" for place in range(size)]
            if self.array_size or list(self.numbers)[:size] != names[: len(self.numbers)]:
                before = f"{self.array_size} numbers" if self.array_size else "named features"
                raise DataError(f"The context has {size} numbers, and earlier ones had {before}. Keep to one form.")
            self._blank((0,), [], names)
            self.array_size = size
        return Features(_NO_CODES if dimensions == 1 else np.zeros((len(numbers), 0), np.int64), numbers)

    def _encode_table(self, table: pl.DataFrame) -> Features:
        texts, amounts = [], []
        for column in table:
            if column.name in (
                self.categories if column.dtype.is_numeric() or column.dtype == pl.Boolean else self.numbers
            ):
                column = pl.Series(
                    column.name,
                    [self._in_kind(column.name, check_feature("A context", column.name, item)) for item in column],
                )
            if isinstance(column.dtype, pl.String | pl.Categorical | pl.Enum):
                texts.append(column)
            elif column.dtype.is_numeric() or column.dtype == pl.Boolean:
                amounts.append(column := column.cast(pl.Float64).fill_null(0))
                for row in (~(column.abs() <= LARGEST_NUMBER)).arg_true()[:1]:
                    check_feature(f"Context {row}", column.name, column[row])
            elif column.dtype != pl.Null:
                raise DataError(f"The contexts' column {column.name!r} holds {column.dtype}. Give text or numbers.")
        codes, numbers = self._blank((len(table),), [each.name for each in texts], [each.name for each in amounts])
        for column in texts:
            seen = column.unique().drop_nulls()
            new = pl.Series([category_code(column.name, text) for text in seen], dtype=pl.Int64)
            codes[:, self.categories[column.name]] = column.replace_strict(seen, new, default=0).cast(pl.Int64)
        for column in amounts:
            numbers[:, self.numbers[column.name]] = column
        return Features(codes, numbers)

    def _blank(self, rows: tuple[int, ...], categories: list[str], numbers: list[str]) -> Features:
        """Give these names their places, and make room for every name."""
        kinds = (self.categories, categories, MOST_CATEGORIES), (self.numbers, numbers, MOST_NUMBERS)
        for places, names, most in kinds:
            if len(places) + sum(name not in places for name in names) > most:
                raise DataError(
                    f"Contexts may have up to {MOST_CATEGORIES} names of categories and {MOST_NUMBERS:,} of numbers. "
                    "Put what varies in a feature's value, not in its name."
                )
        for places, names, _ in kinds:
            for name in names:
                places.setdefault(name, len(places))
        return Features(np.zeros((*rows, len(self.categories)), np.int64), np.zeros((*rows, len(self.numbers))))


class BlindEncoder(Encoder):
    """Checks contexts, and passes nothing of them on."""

    def encode(self, context: Context) -> Features:
        super().encode(context)
        return Features(_NO_CODES, np.zeros(0))

    def encode_many(self, contexts: Any) -> Features:
        rows = len(super().encode_many(contexts).codes)
        return Features(np.zeros((rows, 0), np.int64), np.zeros((rows, 0)))


def stack(contexts: Sequence[Features]) -> Features:
    """Single contexts as a batch. Earlier ones may lack the places of later names."""
    widths = [max((len(context[part]) for context in contexts), default=0) for part in range(2)]
    codes, numbers = np.zeros((len(contexts), widths[0]), np.int64), np.zeros((len(contexts), widths[1]))
    for row, context in enumerate(contexts):
        codes[row, : len(context.codes)], numbers[row, : len(context.numbers)] = context
    return Features(codes, numbers)


def _as_frame(table: Any) -> pl.DataFrame:
    if isinstance(table, pl.DataFrame):
        return table
    opened = open_frame(table, "the contexts")
    if hasattr(table, "shape") and not table.shape[0]:
        return pl.DataFrame()
    columns = opened.load(dict.fromkeys(opened.columns, Kind.LABEL))
    return pl.DataFrame(dict(zip(opened.names_as_written, (column.cells for column in columns.values()), strict=True)))


def context_rows(contexts: Any) -> Iterable[Context]:
    """A batch's contexts, one by one."""
    return contexts if isinstance(contexts, np.ndarray | list | tuple) else _as_frame(contexts).iter_rows(named=True)
