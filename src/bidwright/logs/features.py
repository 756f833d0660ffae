"""The columns that values may be learned from: which they are, and how their cells are read."""

import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress

import polars as pl

from bidwright.errors import DataError, SettingsError
from bidwright.files.numbers import FLAGS, PLACEHOLDERS, parse_numbers
from bidwright.files.table import Column, Table, label_type
from bidwright.files.times import SPELLED_TIME
from bidwright.logs.names import LABELS, squashed, usual_role

_OUTCOME_ROLES = ("price", "bid", "won", *LABELS)
_OUTCOME_NAMES = {"cost", "nclick", "nconversation"}
_TELLING_WORD = re.compile(
    r"price|costs?|spend|spent|paid|pay|fee|e?cp[mca]|margin|profit|bids?|won|wins?|winner|winning|lost|loss|outcome"
    r"|clicks?|clicked|clk|conv|conversions?|converted|purchased?|installs?|revenue|sales|reward|label|viewed|exposed"
    r"|value|p?ctr|p?cvr|time|timestamp|ts|date|datetime|dt|at|ip|ipv[46]|ifa|idfa|idfv|gaid|aaid|cookie|email|phone"
    r"|uuid|guid|uid|buyeruid|mac"
)
_TELLING_NAME = re.compile(
    r"|id|index|row|unnamed\d+|bidwright|logtype|keypage|ipinyouid|ipaddr(ess)?|(did|dpid|mac)(sha1|md5)|(remaining)?budget"
    r"|(client|user|device)ip|pv(index|aluesigma)|xi|adslot|isend"
    r"|.*(user|device|cookie|visitor|customer|session|request|auction|impression|event|transaction|decision)id"
    r"|(bid|imp|req|row|log|trace|order)id"
)
_ID = re.compile(r"(.*[\W_]|slot|url|site|app|ad|tag|creative|campaign|publisher)id")
_LARGEST_EXACT = 2**53
_EMPTY = [*PLACEHOLDERS, "", "nan"]


def choose_features(table: Table, roles: Mapping[str, str], named: Sequence[str] | None) -> list[str]:
    """`roles` has the role of each column that has one."""

    def role_of(name: str) -> str | None:
        return roles.get(name) or usual_role(name)

    def is_outcome(name: str) -> bool:
        return role_of(name) in _OUTCOME_ROLES or squashed(name) in _OUTCOME_NAMES

    if named is not None:
        for name in named:
            if name not in table.columns:
                raise table.missing(f"column {name!r}", "Correct --features.")
            if is_outcome(name):
                raise SettingsError(f"Column {name!r} is not known before the bid, so it can't be a feature. Drop it.")
        return list(named)
    return [
        name
        for name, written in zip(table.columns, table.names_as_written, strict=True)
        if (role_of(name) in ("floor", "campaign") if role_of(name) else not (is_outcome(name) or _tells(written)))
    ]


def _tells(name: str) -> bool:
    """Whether a name suggests an outcome, a prediction, a time, or the identity of a row or a person."""
    words = re.findall(r"[A-Z]?[a-z]+[0-9]*|[A-Z]+(?![a-z])", name)
    return bool(_TELLING_NAME.fullmatch(squashed(name.casefold()))) or any(
        _TELLING_WORD.fullmatch(word.lower()) for word in words
    )


def is_unfit(column: Column) -> bool:
    """Whether a column holds times, or what is neither text nor numbers."""
    if not column.is_text():
        return column.dtype.is_temporal() or _is_opaque(column.dtype)
    first = column.cells.drop_nulls().head(1).cast(pl.String)
    return bool(first.str.contains(SPELLED_TIME).any() and first.str.contains("[0-9]{4}").any())


def read_feature(column: Column, marks: set[str]) -> pl.Series:
    """Numbers if all cells are, else categories. The cells decide, not the type that a file gives them."""
    cells, is_id = column.cells, _ID.fullmatch(column.name)
    if cells.dtype == pl.Boolean or cells.dtype.is_numeric():
        # By way of its digits, a single-precision 0.1 is the 0.1 of a text file.
        numbers = (cells.cast(pl.String) if cells.dtype == pl.Float32 else cells).cast(pl.Float64).fill_nan(None)
        if not is_id and _are_exact(numbers):
            return numbers
    elif _is_opaque(cells.dtype):
        column.refuse_type("text or numbers")
    elif isinstance(cells.dtype, pl.List):
        cells = cells.cast(pl.List(pl.String)).list.join(",")
    elif column.is_text() and not is_id and not _has_decimal_commas(column, marks):
        numbers = cells.cast(pl.String).cast(pl.Float64, strict=False)
        if numbers.null_count() == cells.null_count() and _are_exact(numbers):
            return numbers
    cells = cells if isinstance(cells.dtype, pl.Categorical) else cells.cast(pl.String).cast(label_type())

    # Each distinct cell is read once.
    distinct = cells.unique().drop_nulls()
    text = distinct.cast(pl.String).str.strip_chars()
    text = text.set(text.str.to_lowercase().is_in(_EMPTY), None)
    meanings = None if is_id else _as_numbers(column.holding(text), marks)
    meanings = as_categories(text) if meanings is None else meanings
    if distinct.is_empty():
        return meanings.clear(len(cells))
    position = cells.to_physical().replace_strict(distinct.to_physical(), pl.int_range(len(distinct), eager=True))
    return meanings.gather(position)


def as_categories(cells: pl.Series) -> pl.Series:
    """A column of whole numbers with a gap in it is often saved as 1.0, 2.0 and so on."""
    return cells.cast(pl.String).str.replace(r"^(-?[0-9]+)\.0+$", "$1").cast(label_type())


def join_features(parts: Sequence[pl.DataFrame], names: Sequence[str], categories: Collection[str]) -> pl.DataFrame:
    """A feature that is a category in any part is one in all."""

    def join(name: str) -> pl.Series:
        pieces = [part[name] for part in parts]
        if name not in categories:
            return pl.concat(pieces)
        pieces = [as_categories(cells) if cells.dtype.is_float() else cells for cells in pieces]
        if len(pieces) == 1:
            return pieces[0]
        shared = label_type()
        return pl.concat([cells.cast(pl.String).cast(shared) for cells in pieces])

    return pl.DataFrame({name: join(name) for name in names})


def _is_opaque(dtype: pl.DataType) -> bool:
    """A list of tags is read as text, with commas between them."""
    inner = dtype.inner if isinstance(dtype, pl.List) else dtype
    return inner.is_nested() or inner in (pl.Binary, pl.Object, pl.Duration)


def _as_numbers(column: Column, marks: set[str]) -> pl.Series | None:
    text = column.cells.str.to_lowercase().replace({word: FLAGS[word] for word in ("true", "false")})
    if not _has_decimal_commas(column, marks):
        # 10006,10110 and 101,205 are more likely tags than numbers, unlike 1,205 and 101,205.5.
        if text.str.contains(",", literal=True).any() and not text.str.contains(r"^[-+]?\d\d?,\d{3}\b|\d\.\d").any():
            return None
        marks = {"."}
    with suppress(DataError):
        numbers = parse_numbers([column.holding(text)], set(marks))[0].cells
        return numbers if _are_exact(numbers) else None
    return None


def _has_decimal_commas(column: Column, marks: set[str]) -> bool:
    return column.table.decimal_comma_is_likely or "," in marks


def _are_exact(numbers: pl.Series) -> bool:
    """Longer numbers are ids, of which a float would drop digits."""
    return bool((numbers.abs() < _LARGEST_EXACT).all())
