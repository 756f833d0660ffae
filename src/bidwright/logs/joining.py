"""Reading several tables as one run of auctions."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import Literal

import numpy as np

from bidwright.errors import DataError, SettingsError
from bidwright.files.labels import Labels, tidy
from bidwright.files.sources import TableSource, may_be_empty, open_table
from bidwright.files.table import NoRowsError, Table
from bidwright.logs import ipinyou
from bidwright.logs.auction_log import Reading
from bidwright.logs.auctions import Auctions, Facts
from bidwright.logs.columns import read_auctions
from bidwright.logs.names import KNOWN, LABELS
from bidwright.logs.options import Options
from bidwright.logs.published import IPINYOU, ipinyou_layout
from bidwright.logs.roles import Roles, choose_roles

_HEADERLESS = ("click", "price", "value")


@dataclass(eq=False)
class Outline:
    """All about a log but its auctions."""

    files: dict[str, int]
    facts: Facts
    format: str
    price_unit: Literal["cpm"] | None
    reading: Reading
    features: list[str] | None


class Reader:
    """Reads a log's tables in turn, and checks that they belong together."""

    def __init__(self, sources: Mapping[str, TableSource], options: Options) -> None:
        self._sources, self._options = sources, options
        self._campaigns = _campaigns_of_files(list(sources)) if options.campaign_per_file else {}
        self._events: dict[str, dict[str, ipinyou.Keys]] = defaultdict(dict)
        self._roles: dict[str, Roles] = {}
        self._columns: dict[str, None] = {}
        self._format = ""
        self._facts = Facts()
        self.empty: dict[str, NoRowsError] = {}

    def visit(self, names: Iterable[str], work: Callable[[Table, Roles], None]) -> None:
        """Open each of these sources for the work, but for a folder's empty files."""
        options = self._options
        known = {*KNOWN, *filter(None, options.mapped.values()), *(options.named_features or ())}
        for name in names:
            try:
                table = open_table(self._sources[name], name, known, _HEADERLESS, ipinyou_layout)
                work(table, choose_roles(table, options))
            except NoRowsError as error:
                if not may_be_empty(self._sources[name]):
                    raise
                self.empty[name] = error
        if len(self.empty) == len(self._sources):
            raise next(iter(self.empty.values()))

    def read(self, table: Table, roles: Roles, only: Iterable[str] | None = None) -> Auctions | None:
        """A table's auctions, with all roles or only some. None if it lists clicks or conversions instead."""
        kinds = roles.kinds(roles.columns if only is None else only)
        has_keys = roles.format is IPINYOU
        loaded = table.load((ipinyou.KEY_KINDS if has_keys else {}) | kinds)
        keys = {"key": ipinyou.keys_of(loaded["bidid"], loaded["creative"])} if has_keys else {}
        if has_keys and (event := ipinyou.event_of(loaded["logtype"])):
            self._events[event][table.name] = keys["key"]
            return None
        self._admit(table, roles)
        auctions = read_auctions(table, roles, loaded, picks_features=self._options.named_features is None)
        auctions.arrays |= keys
        if self._campaigns:
            auctions.labels["campaign"] = Labels([self._campaigns[table.name]], np.zeros(table.rows, np.uint8))
        self._facts.add(auctions.facts)
        return auctions

    def complete(self, parts: Mapping[str, Auctions]) -> list[str]:
        """Give the parts their clicks, and check their times. Returns what is worth a note."""
        example = {part.times_are_instants: name for name, part in parts.items()}
        if len(example) > 1:
            raise DataError(
                f"The times of {example[True]} are Unix times or have an offset from UTC, but those of "
                f"{example[False]} have none, so they can't be put in order. Write the times of all files alike."
            )
        return ipinyou.join_events(parts, self._events)

    def outline(self, rows: Mapping[str, int], notes: Iterable[str] = ()) -> Outline:
        """Once every source has been read, in whole or for its facts."""
        if not self._roles:
            self.complete({})
        facts, (first_name, first) = self._facts, next(iter(self._roles.items()))
        columns = {role: name for roles in self._roles.values() for role, name in roles.columns.items()}
        columns |= first.columns
        for name, roles in self._roles.items():
            given = {*roles.columns, *(self._events if roles.format is IPINYOU else ())}
            if roles.format is IPINYOU and "click" not in given and (roles.features is not None or "click" in columns):
                raise DataError(
                    f"{name} lists iPinYou's impressions, with no clicks to learn their values from. "
                    "Give the click files (clk.*) together with it."
                )
            for role in {*columns, *self._events} - given - {"bid", "won"}:
                problem = f"{name} has no column {columns.get(role, role)!r}, unlike other files of the log. Add it."
                facts.unreadable.setdefault(role, problem)
        if problem := facts.unreadable.get("conversion", ""):
            facts.notes.append(f"Conversions are not counted. {problem}")
        features = None if first.features is None else [name for name in first.features if name not in facts.unfit]
        if features == []:
            raise DataError(f"{first_name} has no text or numbers to learn values from. Add some, or a 'value'.")

        unused = {*facts.unreadable, *(() if facts.is_censored else ("bid", "won"))}
        columns = {role: name for role, name in columns.items() if role not in unused}
        used = {*columns.values(), *(features or ()), *(ipinyou.KEY_KINDS if self._events else ())}
        ignored = [name for name in self._columns if name not in used]
        reading = Reading(columns, ignored, [*facts.notes, *notes])
        files = {name: rows.get(name, 0) for name in self._sources}
        price_unit = first.format.price_unit if first.format else None
        return Outline(files, facts, self._format, price_unit, reading, features)

    def _admit(self, table: Table, roles: Roles) -> None:
        self._roles[table.name] = roles
        first_name, first = next(iter(self._roles.items()))
        mine, theirs = _shared_columns(roles), _shared_columns(first)
        if {*mine} != {*theirs}:
            raise DataError(
                f"{table.name} has the columns {', '.join(mine)}, but {first_name} has {', '.join(theirs)}. "
                "Give all files of a log the same ones."
            )
        self._format = self._format or (roles.format.name if roles.format else table.format)
        self._columns |= dict.fromkeys(table.columns)
        self._facts.add(Facts(notes=roles.notes))


def _shared_columns(roles: Roles) -> list[str]:
    """Those that all files of a log must have. iPinYou's clicks may come from other files instead."""
    needed = [role for role in roles.needed if roles.format is not IPINYOU or role not in LABELS]
    return [*needed, *(name for name in roles.features or () if name not in needed)]


def _campaigns_of_files(files: Sequence[str]) -> dict[str, str]:
    file_of: dict[str, str] = {}
    for file in files:
        campaign = tidy(PurePath(file).name.lstrip(".").partition(".")[0])
        if campaign in file_of:
            raise SettingsError(
                f"With --campaign-per-file, {file_of[campaign]} and {file} would both be campaign {campaign!r}. "
                "Rename one, so that they differ before the first dot."
            )
        file_of[campaign] = file
    return {file: campaign for campaign, file in file_of.items()}
