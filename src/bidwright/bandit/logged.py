"""Past decisions with their rewards, from a bandit's own log or from any table with named columns."""

import heapq
import math
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from bidwright.bandit import journal
from bidwright.bandit.actions import Action, ActionFeatures
from bidwright.bandit.contexts import LARGEST_NUMBER, Numbers
from bidwright.errors import DataError, SettingsError
from bidwright.files.finding import File, name_of_files, natural_order
from bidwright.files.joined import JoinedTable
from bidwright.files.labels import join_labels, parse_labels
from bidwright.files.numbers import flags_as_numbers, parse_numbers, placeholders_as_empty
from bidwright.files.sources import TableSource, may_be_empty, name_sources, open_content, open_table
from bidwright.files.table import Column, Kind, NoRowsError, Table, column_name
from bidwright.files.unpacking import unpack

# The names that each column may have, first choice first. The second ones are the Open Bandit Dataset's.
ROLES = {
    "action": ("action", "item_id", "arm", "ad"),
    "reward": ("reward", "click", "clicked"),
    "probability": ("probability", "propensity_score", "propensity", "pscore"),
}
# What was not known at the time of the choice, or says nothing of the customer.
NOT_CONTEXT = {"", "unnamed: 0", "index", "id", "decision_id", "time", "timestamp", "date", "conversion", "revenue"}
_LOOKS_LIKE_A_NUMBER = r"(?i)^[-+]?([\d.,][\d.,\s]*(e[-+]?\d+)?|nan|inf)$"

_Events = list[tuple[int, journal.Event]]


@dataclass(frozen=True, eq=False)
class LoggedDecisions:
    name: str
    contexts: Any
    """A table, or a list with a context for each decision."""
    actions: Sequence[Action]
    chosen: NDArray[np.intp]
    """Each decision's place in `actions`."""
    rewards: Numbers
    probabilities: Numbers | None
    offers: Sequence[Sequence[Action]] | None
    """The sets of actions that were allowed, where the log tells."""
    offer: NDArray[np.intp]
    """Each decision's place in `offers`."""
    notes: Sequence[str] = ()

    # The rest is known only of a bandit's own log.
    first_ids: Mapping[str, int] = field(default_factory=dict)
    """The lowest id of each bandit that wrote it."""
    action_features: Mapping[Action, ActionFeatures] = field(default_factory=dict)
    last_on_offer: Sequence[Action] = ()
    reward_range: tuple[float, float] | None = None

    def __len__(self) -> int:
        return len(self.rewards)

    def contexts_of(self, rows: NDArray[np.intp]) -> Any:
        return [self.contexts[row] for row in rows.tolist()] if isinstance(self.contexts, list) else self.contexts[rows]

    def part(self, rows: NDArray[np.intp]) -> "LoggedDecisions":
        probabilities = None if self.probabilities is None else self.probabilities[rows]
        return replace(
            self,
            contexts=self.contexts_of(rows),
            chosen=self.chosen[rows],
            rewards=self.rewards[rows],
            probabilities=probabilities,
            offer=self.offer[rows],
        )

    @property
    def feature_names(self) -> list[str]:
        if isinstance(self.contexts, list):
            named = (
                each if isinstance(each, dict) else map("x{}".format, range(len(each or ()))) for each in self.contexts
            )
            return list(dict.fromkeys(name for names in named for name in names))
        return self.contexts.columns if isinstance(self.contexts, pl.DataFrame) else []


def read_decisions(
    source: TableSource | Sequence[TableSource],
    *,
    action: str | None = None,
    reward: str | None = None,
    probability: str | None = None,
    context: Collection[str] | None = None,
    categories: Collection[str] = (),
) -> LoggedDecisions:
    """Read a bandit's own log, an Open Bandit Dataset file, or any table with a row for each decision.

    Args:
        source: A file, a folder or a pattern; a Polars, pandas or Arrow table; or a list of those.
        action: The name of that column, where it is not a usual one. So too `reward` and `probability`.
        context: The columns that make the context. By default all that are not ids, times or outcomes.
        categories: Columns that are categories although they hold numbers.
    """
    given = {"action": action, "reward": reward, "probability": probability}
    known = [
        *(each for names in ROLES.values() for each in names),
        *(column_name(each) for each in given.values() if each),
    ]
    journals, tables = _open_all(name_sources(source), known)
    if not journals:
        table = tables[0] if len(tables) == 1 else JoinedTable(tables)
        return _from_table(table, given, context, {*map(column_name, categories)})
    name = next(iter(journals))
    if tables:
        raise DataError(f"{name} is a bandit's own log, but {tables[0].name} is not. Give files of one kind.")
    if any(given.values()) or context is not None or categories:
        raise SettingsError(f"{name} is a bandit's own log, which has no columns to choose. Drop those options.")
    return _from_journals(journals)


def _open_all(sources: Mapping[str, TableSource], known: Collection[str]) -> tuple[dict[str, _Events], list[Table]]:
    journals, tables = {}, []
    for name, source in sources.items():
        if not isinstance(source, File):
            tables.append(open_table(source, name, known))
            continue
        content, head = unpack(source.path, name)
        if head.startswith(journal.OPENING):
            journals[name] = _events_of(source, content)
            continue
        with suppress(*[NoRowsError] * may_be_empty(source)):
            tables.append(open_content(source, content, head, known))
    if not (journals or tables):
        raise DataError(f"{name_of_files(sources)} is empty. Export it again, with its data.")
    return journals, tables


def _events_of(file: File, content: Path | bytes) -> _Events:
    if isinstance(content, Path):
        return list(journal.read_events(file))
    with TemporaryDirectory() as folder:
        (unpacked := Path(folder, "log")).write_bytes(content)
        return list(journal.read_events(replace(file, path=unpacked)))


def _in_time_order(journals: Mapping[str, _Events]) -> Iterator[tuple[float, str, int, journal.Event]]:
    """Each file keeps its own order. Names don't tell the files' order: rotation gives older ones higher numbers."""

    def timed(name: str, events: _Events) -> Iterator[tuple[float, str, int, journal.Event]]:
        time = next((event.time for _, event in events if hasattr(event, "time")), math.inf)
        for line, event in events:
            time = getattr(event, "time", time)
            yield time, name, line, event

    return heapq.merge(*(timed(*each) for each in journals.items()), key=lambda each: each[0])


def _from_table(
    table: Table, given: dict[str, str | None], context: Collection[str] | None, categories: set[str]
) -> LoggedDecisions:
    roles = {}
    for role, usual in ROLES.items():
        wanted = [column_name(given[role])] if given[role] else usual
        if found := next((name for name in wanted if name in table.columns), None):
            roles[role] = found
        elif given[role] or role != "probability":
            raise table.missing(f"column {' or '.join(map(repr, wanted[:2]))}", f"Name it with --{role}-column.")
    if context is None:
        ruled_out = {*NOT_CONTEXT, *roles.values(), *ROLES["reward"], *ROLES["probability"]}
        features = [name for name in table.columns if name not in ruled_out]
    elif clash := set(features := list(dict.fromkeys(map(column_name, context)))) & set(roles.values()):
        raise SettingsError(f"Column {clash.pop()!r} was not known before the choice, so it can't be context. Drop it.")
    kinds = dict.fromkeys(features, Kind.LABEL) | {
        name: Kind.LABEL if role == "action" else Kind.NUMBER for role, name in roles.items()
    }
    columns = table.load(kinds)

    columns[roles["reward"]] = flags_as_numbers(columns[roles["reward"]])
    features = [name for name in features if not columns[name].dtype.is_temporal() or context is not None]
    if unknown := categories.difference(features):
        raise table.missing(f"context column {unknown.pop()!r}", "Correct --categories.")
    amounts = [name for name in features if name not in categories and _holds_numbers(columns[name])]
    columns |= {name: placeholders_as_empty(flags_as_numbers(columns[name])) for name in amounts}
    numeric = [*amounts, *(name for role, name in roles.items() if role != "action")]
    columns |= zip(numeric, parse_numbers([columns[name] for name in numeric]), strict=True)

    labels = join_labels([parse_labels(columns[roles["action"]])], natural_order)
    rewards = _checked(columns[roles["reward"]], -LARGEST_NUMBER, LARGEST_NUMBER, "is not a reward. Give a number.")
    probabilities = None
    if "probability" in roles:
        problem = "is not a probability. Give the chance that the action had: above 0, and at most 1."
        probabilities = _checked(columns[roles["probability"]], 1e-100, 1, problem)
    written = dict(zip(table.columns, table.names_as_written, strict=True))
    contexts = {written[name]: (_amounts if name in amounts else _categories)(columns[name]) for name in features}

    chosen, are_numbers = (
        labels.codes.astype(np.intp),
        all(re.fullmatch("0|-?[1-9][0-9]{0,17}", name) for name in labels.names),
    )
    actions: Sequence[Action] = list(map(int, labels.names)) if are_numbers else labels.names
    frame = pl.DataFrame(contexts) if contexts else np.zeros((len(chosen), 0))
    return LoggedDecisions(table.name, frame, actions, chosen, rewards, probabilities, None, np.zeros_like(chosen))


def _categories(column: Column) -> pl.Series:
    """A column of ids with a gap in it is often saved as 1.0, 2.0 and so on."""
    return column.as_text().cells.str.replace(r"^(-?\d+)\.0+$", "$1")


def _holds_numbers(column: Column) -> bool:
    """Also where a few cells are not numbers, so that those are reported and not read as categories."""
    if re.search(r"(^|[ _-])id$", column.name):
        return False
    if not column.is_text() or column.table.has_types:
        return not column.is_text()  # its type says
    text = placeholders_as_empty(flags_as_numbers(column)).as_text().cells.drop_nulls()
    return not text.str.contains(r"^0\d").any() and bool(
        text.str.contains(_LOOKS_LIKE_A_NUMBER).sum() >= 0.9 * len(text)
    )


def _checked(column: Column, low: float, high: float, problem: str) -> Numbers:
    column.refuse_empty()
    numbers = column.cells.cast(pl.Float64)
    column.refuse_any(~numbers.is_between(low, high), problem)
    return numbers.to_numpy(writable=True)


def _amounts(column: Column) -> pl.Series:
    numbers = column.cells.cast(pl.Float64).fill_nan(None)
    column.refuse_any(numbers.abs() > LARGEST_NUMBER, "is too large for a feature. Correct it, or leave it empty.")
    return numbers


def _from_journals(journals: Mapping[str, _Events]) -> LoggedDecisions:
    choices: list[journal.Choice] = []
    rewards: list[float] = []
    offer: list[int] = []
    offers: dict[tuple[Action, ...], int] = {}
    open_rows: dict[tuple[str, int], int] = {}
    first_ids: dict[str, int] = {}
    features: dict[Action, ActionFeatures] = {}
    bandits: dict[str, str] = {}
    offered_in: dict[str, list[Action]] = {}
    name, reward_range, on_offer, latest = name_of_files(journals), None, [], -math.inf
    for _, path, line, event in _in_time_order(journals):
        bandit = bandits.get(path, "")
        if isinstance(event, journal.Start):
            bandits[path], reward_range = event.bandit, event.reward_range
        elif isinstance(event, journal.Actions):
            on_offer = offered_in[path] = event.actions
            features.update(zip(on_offer, event.features, strict=False))
        elif isinstance(event, journal.Choice):
            allowed = event.allowed or offered_in.get(path, [])
            if not 0 < event.probability <= 1 or event.action not in allowed:
                problem = f"action {event.action!r} with probability {event.probability} could not have been chosen"
                raise DataError(f"{path}, line {line}: {problem}. Mend the line, or delete it.")
            open_rows[bandit, event.id], latest = len(choices), max(latest, event.time)
            first_ids[bandit] = min(first_ids.get(bandit, event.id), event.id)
            choices.append(event)
            rewards.append(math.nan)
            offer.append(offers.setdefault(tuple(allowed), len(offers)))
        elif (row := open_rows.pop((bandit, event.id), None)) is not None:
            rewards[row], latest = event.reward, max(latest, event.time)

    # Among recent decisions, those with a click are settled first. Keeping only the settled would overrate them all.
    unsettled = (row for row in open_rows.values() if choices[row].deadline > latest)
    if not (count := min(unsettled, default=len(choices))):
        raise DataError(
            f"{name}: its first decision may still get a reward, so none can be used yet. Once the window has ended, "
            "call expire() on the bandit, loaded with this log."
        )
    notes = [f"The last {len(choices) - count:,} decisions are left out: rewards may still come."] * (
        count < len(choices)
    )
    actions = {
        action: place
        for place, action in enumerate(dict.fromkeys(each for offered in (*offers, on_offer) for each in offered))
    }
    return LoggedDecisions(
        name,
        [choice.context for choice in choices[:count]],
        list(actions),
        np.array([actions[choice.action] for choice in choices[:count]]),
        np.nan_to_num(rewards[:count]),
        np.array([choice.probability for choice in choices[:count]]),
        list(offers),
        np.array(offer[:count]),
        notes,
        first_ids,
        features,
        on_offer,
        reward_range,
    )
