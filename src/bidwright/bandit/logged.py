"""Past decisions with their rewards, from a bandit's own log or from any table with named columns."""

import math
import os
import zlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from bidwright.bandit import journal
from bidwright.bandit.actions import Action
from bidwright.bandit.contexts import LARGEST_NUMBER, Numbers
from bidwright.errors import DataError, SettingsError
from bidwright.files.labels import join_labels, natural_order, parse_labels
from bidwright.files.numbers import flags_as_numbers, parse_numbers, placeholders_as_empty
from bidwright.files.sources import TableSource, name_sources, open_table
from bidwright.files.table import Column, Kind, Table, column_name

# The names that each column may have, first choice first. The second ones are the Open Bandit Dataset's.
ROLES = {
    "action": ("action", "item_id", "arm", "ad"),
    "reward": ("reward", "click", "clicked"),
    "probability": ("probability", "propensity_score", "propensity", "pscore"),
}
# What was not known at the time of the choice, or says nothing of the customer.
NOT_CONTEXT = {"", "unnamed: 0", "index", "id", "decision_id", "time", "timestamp", "date", "conversion", "revenue"}
_LOOKS_LIKE_A_NUMBER = r"(?i)^[-+]?([\d.,][\d.,\s]*(e[-+]?\d+)?|nan|inf)$"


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
    sources: Sequence[str]
    """Marks by which a bandit knows that it has learned from this log."""
    notes: Sequence[str] = ()
    last_on_offer: Sequence[Action] = ()
    """The actions that were not retired at the log's end, where it tells."""

    def __len__(self) -> int:
        return len(self.rewards)

    def contexts_of(self, rows: NDArray[np.intp]) -> Any:
        return [self.contexts[row] for row in rows.tolist()] if isinstance(self.contexts, list) else self.contexts[rows]

    def part(self, rows: NDArray[np.intp]) -> "LoggedDecisions":
        probabilities = None if self.probabilities is None else self.probabilities[rows]
        columns = self.chosen[rows], self.rewards[rows], probabilities, self.offers, self.offer[rows]
        return LoggedDecisions(self.name, self.contexts_of(rows), self.actions, *columns, self.sources)

    @property
    def feature_names(self) -> list[str]:
        if isinstance(self.contexts, list):
            named = (
                each if isinstance(each, dict) else map("x{}".format, range(len(each or ()))) for each in self.contexts
            )
            return list(dict.fromkeys(name for names in named for name in names))
        return self.contexts.columns if isinstance(self.contexts, pl.DataFrame) else []


def read_decisions(
    source: TableSource,
    *,
    action: str | None = None,
    reward: str | None = None,
    probability: str | None = None,
    context: Collection[str] | None = None,
    categories: Collection[str] = (),
) -> LoggedDecisions:
    """Read a bandit's own log, an Open Bandit Dataset file, or any table with a row for each decision.

    Args:
        source: A path, or a Polars, pandas or Arrow table.
        action: The name of that column, where it is not a usual one. So too `reward` and `probability`.
        context: The columns that make the context. By default all that are not ids, times or outcomes.
        categories: Columns that are categories although they hold numbers.
    """
    ((name, source),) = name_sources([source]).items()
    given = {"action": action, "reward": reward, "probability": probability}
    if isinstance(source, str | os.PathLike) and journal.is_journal(source):
        if any(given.values()) or context is not None:
            raise SettingsError(f"{name} is a bandit's own log, which has no columns to choose. Drop those options.")
        return _from_journal(name)
    known = [
        *(each for names in ROLES.values() for each in names),
        *(column_name(each) for each in given.values() if each),
    ]
    return _from_table(open_table(source, name, known), given, context, {*map(column_name, categories)})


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
    amounts = [
        name
        for name in features
        if name not in categories and not name.endswith("_id") and _holds_numbers(columns[name])
    ]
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
    contexts = {
        written[name]: _amounts(columns[name]) if name in amounts else columns[name].as_text().cells
        for name in features
    }

    chosen = labels.codes.astype(np.intp)
    mark = f"{len(chosen)} {zlib.crc32(chosen.astype('<i8').tobytes() + rewards.astype('<f8').tobytes()):x}"
    frame = pl.DataFrame(contexts) if contexts else np.zeros((len(chosen), 0))
    return LoggedDecisions(
        table.name, frame, labels.names, chosen, rewards, probabilities, None, np.zeros_like(chosen), [mark]
    )


def _holds_numbers(column: Column) -> bool:
    """Also where a few cells are not numbers, so that those are reported and not read as categories."""
    if not column.is_text():
        return True
    text = placeholders_as_empty(flags_as_numbers(column)).as_text().cells.drop_nulls()
    return bool(text.str.contains(_LOOKS_LIKE_A_NUMBER).sum() >= 0.9 * len(text))


def _checked(column: Column, low: float, high: float, problem: str) -> Numbers:
    column.refuse_empty()
    numbers = column.cells.cast(pl.Float64)
    column.refuse_any(~numbers.is_between(low, high), problem)
    return numbers.to_numpy(writable=True)


def _amounts(column: Column) -> pl.Series:
    numbers = column.cells.cast(pl.Float64).fill_nan(None)
    column.refuse_any(numbers.abs() > LARGEST_NUMBER, "is too large for a feature. Correct it, or leave it empty.")
    return numbers


def _from_journal(path: str) -> LoggedDecisions:
    choices: list[journal.Choice] = []
    rewards: list[float] = []
    offer: list[int] = []
    offers: dict[tuple[Action, ...], int] = {}
    open_rows: dict[tuple[str, int], int] = {}
    bandits: dict[str, None] = {}
    bandit, on_offer, latest = "", [], -math.inf
    for line, event in journal.read_events(path):
        if isinstance(event, journal.Start):
            bandit, bandits[event.bandit] = event.bandit, None
        elif isinstance(event, journal.Actions):
            on_offer = event.actions
        elif isinstance(event, journal.Choice):
            allowed = event.allowed or on_offer
            if not 0 < event.probability <= 1 or event.action not in allowed:
                problem = f"action {event.action!r} with probability {event.probability} could not have been chosen"
                raise DataError(f"{path}, line {line}: {problem}. Mend the line, or delete it.")
            open_rows[bandit, event.id], latest = len(choices), max(latest, event.time)
            choices.append(event)
            rewards.append(math.nan)
            offer.append(offers.setdefault(tuple(allowed), len(offers)))
        elif (row := open_rows.pop((bandit, event.id), None)) is not None:
            rewards[row], latest = event.reward, max(latest, event.time)

    # Among recent decisions, those with a click are settled first. Keeping only the settled would overrate them all.
    unsettled = (row for row in open_rows.values() if choices[row].deadline > latest)
    if not (count := min(unsettled, default=len(choices))):
        raise DataError(f"{path} has no decision that is settled, with all before it. Wait for the window to end.")
    notes = [f"The last {len(choices) - count:,} decisions are left out: rewards may still come."] * (
        count < len(choices)
    )
    actions = {
        action: place
        for place, action in enumerate(dict.fromkeys(each for offered in (*offers, on_offer) for each in offered))
    }
    return LoggedDecisions(
        path,
        [choice.context for choice in choices[:count]],
        list(actions),
        np.array([actions[choice.action] for choice in choices[:count]]),
        np.nan_to_num(rewards[:count]),
        np.array([choice.probability for choice in choices[:count]]),
        list(offers),
        np.array(offer[:count]),
        list(bandits),
        notes,
        on_offer,
    )
