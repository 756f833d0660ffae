"""Reading a log a few campaigns at a time, so that no process need hold all of it."""

import tempfile
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from pathlib import Path
from typing import Any, Literal, TypeGuard

import numpy as np
import polars as pl

from bidwright.errors import DataError, SettingsError
from bidwright.files.finding import name_of_files, natural_order
from bidwright.files.labels import Labels
from bidwright.files.parquet import ParquetTable
from bidwright.files.sources import TableSource, name_sources
from bidwright.files.table import Kind, Table
from bidwright.logs.auction_log import DEFAULT_CAMPAIGN, AuctionLog, Cut, as_array
from bidwright.logs.auctions import Auctions
from bidwright.logs.columns import PRICE_ROLES
from bidwright.logs.episodes import count_slots
from bidwright.logs.joining import Outline, Reader
from bidwright.logs.names import KINDS
from bidwright.logs.options import Options
from bidwright.logs.published import IPINYOU
from bidwright.logs.reading import LogSource, announce, assemble
from bidwright.logs.roles import STATED, Roles
from bidwright.logs.served import with_served_logs_merged

_RUNS_OF_A_MIXED_CAMPAIGN = 10  # in a window. With fewer, a pass decodes little but the rows that it wants


@dataclass(eq=False)
class _Census:
    """One file's campaigns."""

    rows: Counter[str] = field(default_factory=Counter)
    cells: dict[str, set[object]] = field(default_factory=lambda: defaultdict(set))
    """How the file spells each."""
    is_mixed: bool = False
    """Whether their rows take turns, as in a log in time order."""

    def count(self, campaign: Labels[str] | None, rows: int) -> None:
        if campaign is None:
            self.rows[DEFAULT_CAMPAIGN] += rows
            return
        runs = np.count_nonzero(campaign.codes[1:] != campaign.codes[:-1])
        self.is_mixed |= bool(runs > _RUNS_OF_A_MIXED_CAMPAIGN * len(campaign.names))
        self.rows.update(dict(zip(campaign.names, campaign.counts(), strict=True)))
        for cell, name in campaign.spellings.items():
            self.cells[name].add(cell)


@dataclass(frozen=True, eq=False)
class Survey:
    """What a log holds, and all that its parts have in common. It is small, and can be sent to another process."""

    campaigns: Mapping[str, int]
    """Each campaign's number of rows, in the log's order."""
    cut: Cut
    outline: Outline
    _sources: Mapping[str, TableSource]
    _options: Options
    _censuses: Mapping[str, _Census | None]
    """None for a file of clicks or conversions."""

    @property
    def files(self) -> Mapping[str, int]:
        return self.outline.files

    @property
    def name(self) -> str:
        return name_of_files(self.files)

    @property
    def price_unit(self) -> Literal["cpm"] | None:
        return self.outline.price_unit

    @property
    def stated_terms(self) -> set[str]:
        return {*self.outline.reading.columns, *self.outline.facts.unreadable} & {*STATED}

    def deal(self, parts: Sequence[Collection[str]], folder: Path) -> list[dict[str, Path]]:
        """Copy each part's rows out of the files that it would have to pass over whole. Gives each part's `copies`.

        No campaign may be in two parts.
        """
        copies: list[dict[str, Path]] = [{} for _ in parts]
        mixed = {name: census for name, census in self._censuses.items() if census and census.is_mixed}

        def copy_out(table: Table, roles: Roles) -> None:
            cells = mixed[table.name].cells
            piles = [[cell for name in campaigns for cell in cells.get(name, ())] for campaigns in parts]
            if any(piles) and _can_split(table, roles):
                own_folder = Path(tempfile.mkdtemp(dir=folder)).resolve()
                paths = table.deal(roles.kinds(roles.columns), roles.needed["campaign"], piles, own_folder)
                for own, path in zip(copies, paths, strict=True):
                    own[table.name] = path

        Reader(self._sources, self._options).visit(mixed, copy_out)
        return copies

    def read(self, campaigns: Collection[str], copies: Mapping[str, Path] | None = None) -> AuctionLog:
        """These campaigns, with the episodes that `read_log` gives them. Rows added since the survey are left out."""
        wanted = set(campaigns)
        if not wanted or not wanted <= self.campaigns.keys():
            raise SettingsError(f"Give some of the campaigns of {self.name}, not {sorted(wanted - {*self.campaigns})}.")
        reader = Reader(self._sources, self._options)
        first_rows = dict(zip(self.files, accumulate(self.files.values(), initial=0), strict=False))
        parts: dict[str, Auctions] = {}

        def read(table: Table, roles: Roles) -> None:
            if (census := self._censuses[table.name]) is None:
                reader.read(table, roles)
                return
            parts[table.name] = part = _read_some(reader, table, roles, census, wanted, (copies or {}).get(table.name))
            part.arrays["row"] += first_rows[table.name]

        names = [name for name, each in self._censuses.items() if each is None or not wanted.isdisjoint(each.rows)]
        reader.visit(names, read)
        if emptied := next(iter(reader.empty), None):
            raise _changed(emptied)
        reader.complete(parts)
        return assemble(list(parts.values()), self.outline, self._options)


def survey_log(source: LogSource, **options: Any) -> Survey:
    """Count each campaign's rows, from as few columns as will do. The options are those of `read_log`."""
    checked = Options(**options)
    # A query's rows may come in another order each time that it runs.
    sources = {
        name: each.collect() if isinstance(each, pl.LazyFrame) else each
        for name, each in with_served_logs_merged(name_sources(source)).items()
    }
    reader = Reader(sources, checked)
    censuses: dict[str, _Census | None] = {}

    def count(table: Table, roles: Roles) -> None:
        census = _Census()
        windows = table.windows() if _can_split(table, roles) else None
        for window in windows or [table]:
            if (auctions := reader.read(window, roles, _telling_roles(roles, can_split=bool(windows)))) is None:
                censuses[table.name] = None
                return
            census.count(auctions.labels.get("campaign"), auctions.rows)
        censuses[table.name] = census

    reader.visit(sources, count)
    counts = {name: census.rows for name, census in censuses.items() if census}
    outline = reader.outline({name: rows.total() for name, rows in counts.items()})
    totals: Counter[str] = Counter()
    for rows in counts.values():
        totals.update(rows)
    last_slot = outline.facts.last_slot if "slot" in outline.reading.columns else None
    cut = Cut(checked.episode_size, count_slots(last_slot, checked, name_of_files(outline.files)), str(checked.zone))
    announce(outline)
    campaigns = {name: totals[name] for name in sorted(totals, key=natural_order)}
    return Survey(campaigns, cut, outline, sources, checked, censuses)


def _telling_roles(roles: Roles, can_split: bool) -> list[str]:
    """Those whose cells in one campaign bear on how another is read."""
    telling = {"campaign", "episode", "slot", *roles.spare, *(PRICE_ROLES if "won" in roles.spare else ())}
    if not can_split and (roles.spare or roles.features):
        # They may settle the decimal mark.
        telling |= {role for role in roles.needed if KINDS[role] is Kind.NUMBER}
    return [role for role in roles.columns if role in telling] or ["price"]


def _can_split(table: Table, roles: Roles) -> TypeGuard[ParquetTable]:
    """Whether some rows can be read without the rest, which may be needed to tell what 1.234 or 01/02/2024 means."""
    if not isinstance(table, ParquetTable) or not table.rows or roles.format is IPINYOU:
        return False
    first_row = table.part(range(1)).load(roles.kinds(roles.columns))
    for role, name in roles.columns.items():
        column = first_row[name]
        if role == "campaign" or name in table.constants or not column.is_text() or column.dtype == pl.Null:
            continue
        if role not in ("time", "episode") or column.as_text().cells.str.contains(r"^\d\d?[-/. ]").any():
            return False
    return True


def _read_some(
    reader: Reader, table: Table, roles: Roles, census: _Census, wanted: set[str], copy: Path | None
) -> Auctions:
    """A file's auctions of the wanted campaigns, with each one's row in the file."""
    has_others = not wanted >= census.rows.keys()
    if has_others and _can_split(table, roles):
        cells = [cell for name in wanted for cell in census.cells.get(name, ())]
        table, has_others = table.dealt_to(copy) if copy else table.where(roles.needed["campaign"], cells), False
    if (part := reader.read(table, roles)) is None:
        raise _changed(table.name)
    rows = table.file_rows if isinstance(table, ParquetTable) else range(part.rows)
    part.arrays["row"] = as_array(rows)
    if has_others or rows[-1] >= census.rows.total():
        is_kept = part.arrays["row"] < census.rows.total()
        if campaign := part.labels.get("campaign"):
            is_kept &= np.array([name in wanted for name in campaign.names])[campaign.codes]
        part.keep(np.flatnonzero(is_kept))
    if part.rows != sum(census.rows[name] for name in wanted):
        raise _changed(table.name)
    return part


def _changed(name: str) -> DataError:
    return DataError(f"{name} changed while the log was being read. Run this again, on files that stay as they are.")
