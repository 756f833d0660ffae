"""Choosing which of a table's columns play which role in the log."""

from collections.abc import Iterable
from dataclasses import dataclass

from bidwright.errors import DataError, SettingsError
from bidwright.files.table import Kind, Table
from bidwright.logs.features import choose_features
from bidwright.logs.names import EACH_WORTH_ONE, FACTORS, KINDS, LABELS, usual_role
from bidwright.logs.options import Options
from bidwright.logs.published import IPINYOU, SERVED, Format, format_of

STATED = ("budget", "target_cpa")
_VALUES = ("value", *FACTORS)


class NoValuesError(DataError):
    """A table has neither values nor anything to learn them from."""


@dataclass(eq=False)
class Roles:
    format: Format | None
    needed: dict[str, str]
    """The column of each role that must be readable, and that all files must have."""
    spare: dict[str, str]
    """The same for roles that the log can do without."""
    features: list[str] | None
    """None for a log with values."""
    notes: list[str]

    @property
    def columns(self) -> dict[str, str]:
        return self.needed | self.spare

    def kinds(self, roles: Iterable[str]) -> dict[str, Kind]:
        """What to load for these roles and the features."""
        kinds = dict.fromkeys(self.features or (), Kind.LABEL)
        return kinds | {self.columns[role]: KINDS.get(role, Kind.NUMBER) for role in roles}


def choose_roles(table: Table, options: Options) -> Roles:
    """`value` wins over its factors, and slots over times."""
    if options.mapped.get("value") == EACH_WORTH_ONE:
        table.add_constants({EACH_WORTH_ONE: "1"})
    published, found, notes = _candidates(table, options)
    if "price" not in found:
        raise table.missing("column 'price'", "Name the column of market prices, as in --column price=win_price.")
    values = ["value"] if "value" in found else [role for role in FACTORS if role in found]
    learns = options.features is not None or not values
    position = ["episode", "slot"] if {"episode", "slot"} <= found.keys() else ["time"]
    # With no clicks, conversions are all that a value can be learned from.
    label = "conversion" if learns and "click" not in found and published is not IPINYOU else "click"
    wanted = ["price", *(() if learns else values), label, "floor", "campaign", *position]
    needed = {role: _only(table, role, found[role]) for role in wanted if role in found}

    optional = [*(() if learns else FACTORS), "conversion", *STATED, *(("bid", "won") if "won" in found else ())]
    spare = {}
    for role in (role for role in optional if role in found and role not in needed):
        try:
            spare[role] = _only(table, role, found[role])
        except DataError as error:
            notes.append(str(error))

    features = None
    if learns:
        taken = {name: role for role, names in found.items() for name in names}
        features = choose_features(table, taken, options.named_features)
        has_labels = published is IPINYOU or bool(found.keys() & LABELS)
        _refuse_nothing_to_learn(table, options, has_labels, {*features} - {needed.get("campaign")})
    if options.episode_size is None and position[0] not in needed:
        raise table.missing(
            "column 'time', nor 'episode' with 'slot', to cut it into episodes by",
            "Add them, name one as in --column time=logged_at, or give --episode-size N to cut it into episodes of N "
            "auctions.",
        )
    if options.campaign_per_file and "campaign" in needed:
        raise SettingsError(
            f"{table.name} has a {needed['campaign']!r} column. Leave out --campaign-per-file, or the column: "
            "--column campaign= does that."
        )
    for role, name in needed.items():
        if name != role and role not in options.mapped and not published:
            table.hints[name] = f" The column is read as {role!r} for its name; --column {role}=NAME chooses another."
    return Roles(published, needed, spare, features, notes)


def _candidates(table: Table, options: Options) -> tuple[Format | None, dict[str, list[str]], list[str]]:
    """The columns that may play each role: the one that the user names, else the exact name, else usual names."""
    for role, name in options.mapped.items():
        if name and name not in table.columns:
            raise table.missing(f"column {name!r}", f"Correct --column {role}={name}.")
    is_plain = _has_exact_names(table, options)
    published = SERVED if {*SERVED.signature} <= {*table.columns} else None if is_plain else format_of(table.columns)
    free = [name for name in table.columns if name not in options.mapped.values()]
    if options.campaign_per_file:
        free = [name for name in free if name not in table.constants or usual_role(name) != "campaign"]

    found: dict[str, list[str]] = {}
    for name in free:
        if name in KINDS:
            found.setdefault(name, []).append(name)
    settled, notes = {*found, *options.mapped}, []
    if published:
        found |= {role: [name] for role, name in published.roles.items() if name in free and role not in settled}
        settled |= {*found, "bid", "won"}
    for name in free:
        if (usual := usual_role(name)) is None or usual in settled:
            continue
        if not is_plain or name in table.constants:
            found.setdefault(usual, []).append(name)
        elif usual in ("campaign", "floor", "click", "time") and name not in (options.named_features or ()):
            notes.append(
                f"Column {name!r} is not read as {usual!r}. Give --column '{usual}={name}' if it should be, "
                f"or --column {usual}= if not."
            )
    found |= {role: [name] for role, name in options.mapped.items()}
    # A column that the user names must not lose to one that merely happens to be there.
    if options.mapped.get("time"):
        found = {role: names for role, names in found.items() if role != "slot" or role in options.mapped}
    if any(map(options.mapped.get, FACTORS)) and "value" not in table.columns and "value" not in options.mapped:
        found.pop("value", None)
    return published, {role: names for role, names in found.items() if options.mapped.get(role) != ""}, notes


def _has_exact_names(table: Table, options: Options) -> bool:
    """Whether they make a whole log. Its other columns may then be anything, so no meaning is guessed for them."""
    names = set(table.columns)
    has_position = options.episode_size is not None or "time" in names or {"episode", "slot"} <= names
    values = [name for name in names if usual_role(name) in _VALUES]
    return "price" in names and has_position and (not values or any(name in _VALUES for name in values))


def _only(table: Table, role: str, names: list[str]) -> str:
    if len(set(names)) > 1:
        raise DataError(
            f"{table.name}: the columns {' and '.join(map(repr, names))} could each be the {role}. "
            f"Choose one, as in --column '{role}={names[0]}'."
        )
    table.refuse_repeated(names[0])
    return names[0]


def _refuse_nothing_to_learn(table: Table, options: Options, has_labels: bool, features: set[str]) -> None:
    if has_labels and (features or options.named_features):
        return
    if options.features is None:
        missing = table.missing(
            "column 'value', nor any of its factors 'pctr', 'pcvr' and 'revenue'",
            "Add one that says what each auction is worth, or name it as in --column pctr=score. Or add 'click' or "
            "'conversion' and columns that describe the auction, and values are learned from those. To buy the most "
            "impressions, give --column value=1.",
        )
        raise NoValuesError(str(missing))
    what = "column that may be a feature" if has_labels else "column 'click' or 'conversion' to learn values from"
    raise table.missing(what, "Add one, or leave out --features.")
