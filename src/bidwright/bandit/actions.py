"""The actions on offer, each as a weighted sum of effects that a policy can learn."""

from collections.abc import Iterable, Mapping
from copy import copy
from numbers import Integral
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from bidwright.bandit.contexts import check_feature
from bidwright.errors import DataError
from bidwright.files.models import require

Action = str | int
Columns = NDArray[np.int32]
ActionFeatures = dict[str, str | float]

MOST_COLUMNS, MOST_FEATURE_NAMES = 16_384, 62
MOST_ORPHANS = 128  # features that no action has now, kept in case one comes that does
FARTHEST = 4  # spreads from a numeric feature's centre
COMMON_COLUMN = 0
COMMON_KIND, OWN_KIND, KINDS = 0, 1, 2 + MOST_FEATURE_NAMES


class Effects(NamedTuple):
    """An action is known by the column of its own effect. One more is common to all, and the rest are features."""

    kinds: Columns
    """[column]: common, own, or 2 + the place of the feature's name."""
    counts: Columns
    """[action]: how many effects it has, or 0 if the column is no action."""
    columns: Columns
    """[action, effect]"""
    weights: NDArray[np.float64]


class ActionSet(msgspec.Struct, dict=True):
    names: dict[int, Action] = {}
    """The actions on offer by column, in the order added."""
    features: dict[int, ActionFeatures] = {}
    feature_columns: dict[str, int] = {}
    feature_names: list[str] = []
    scales: dict[str, tuple[float, float]] = {}
    """The centre and spread of each numeric feature, set again only for an action that lies far outside them."""
    free: list[int] = []
    used: int = 1

    def __post_init__(self) -> None:
        self.columns = {action: column for column, action in self.names.items()}

    def check(self) -> None:
        columns = [*self.names, *self.feature_columns.values(), *self.free]
        require(
            columns=self.used <= MOST_COLUMNS and all(0 < column < self.used for column in columns),
            features=self.names.keys() == self.features.keys() and len(self.feature_names) <= MOST_FEATURE_NAMES,
        )

    def with_added(self, actions: Iterable[Action] | Mapping[Action, Mapping[str, Any]]) -> "ActionSet":
        """A new set, so that a fault leaves this one whole."""
        if isinstance(actions, str) or not isinstance(actions, Iterable):
            raise DataError(f"The actions are {actions!r}. Give a list of names, or a dict of their features.")
        described: Iterable[tuple[Any, Any]] = (
            actions.items() if isinstance(actions, Mapping) else [(action, {}) for action in actions]
        )
        new = ActionSet(*map(copy, msgspec.structs.astuple(self)))
        added = [new._add(action, features or {}) for action, features in described]
        numeric = {name for column in added for name, item in new.features[column].items() if isinstance(item, float)}
        for name in sorted(numeric):
            amounts = np.array([item for each in new.features.values() if isinstance(item := each.get(name), float)])
            centre, spread = new.scales.get(name, (0.0, 0.0))
            if not spread or abs(amounts - centre).max() > FARTHEST * spread:
                new.scales[name] = float(amounts.mean()), float(max(amounts.std(), np.ptp(amounts) / FARTHEST))
        if new.used > MOST_COLUMNS or len(new.feature_names) > MOST_FEATURE_NAMES:
            raise DataError(
                f"Actions and the values of their features may number {MOST_COLUMNS:,} in all, under "
                f"{MOST_FEATURE_NAMES} names of features. Retire some actions, or give fewer features."
            )
        return new

    def rescaled_since(self, before: "ActionSet") -> list[int]:
        """The columns of numeric features whose weights now mean something else."""
        return [
            self.feature_columns[_key(name, 0.0)] for name, scale in before.scales.items() if self.scales[name] != scale
        ]

    def retire(self, action: Action) -> list[int]:
        """Gives the columns that are now free for others."""
        freed = [self.column_of(action)]
        del self.columns[action], self.names[freed[0]], self.features[freed[0]]
        if len(self.feature_columns) > MOST_ORPHANS:
            in_use = {_key(*feature) for features in self.features.values() for feature in features.items()}
            in_use.update(_key(name, 0.0) for name in self.scales)
            orphans = [key for key in self.feature_columns if key not in in_use]
            freed += map(self.feature_columns.pop, orphans[:-MOST_ORPHANS])
        self.free += freed
        return freed

    def column_of(self, action: object) -> int:
        try:
            return self.columns[action]  # type: ignore[index]
        except (KeyError, TypeError):
            listed = ", ".join(map(repr, list(self.columns)[:8])) + ", ..." * (len(self.columns) > 8)
            raise DataError(f"{action!r} is not an action on offer ({listed}). Add it with add_actions.") from None

    def allowed_columns(self, allowed: Iterable[Action]) -> Columns:
        if isinstance(allowed, str) or not isinstance(allowed, Iterable):
            raise DataError(f"The allowed actions are {allowed!r}. Give a list of them, or None for all.")
        if not (columns := sorted(set(map(self.column_of, allowed)))):
            raise DataError("No action is allowed, so none can be chosen. Allow at least one.")
        return np.array(columns, np.int32)

    def effects(self) -> Effects:
        """Columns come in sixteens, and then by a quarter more, so that policies seldom have to grow."""
        width = 16
        while width < self.used:
            width += max(width // 64 * 16, 16)
        most = 2 + max(map(len, self.features.values()), default=0)
        effects = Effects(
            np.full(width, OWN_KIND, np.int32),
            np.zeros(width, np.int32),
            np.zeros((width, most), np.int32),
            np.ones((width, most)),
        )
        effects.kinds[COMMON_COLUMN] = COMMON_KIND
        for action, features in self.features.items():
            effects.counts[action], effects.columns[action, :2] = 2 + len(features), (COMMON_COLUMN, action)
            for place, (name, item) in enumerate(features.items(), start=2):
                column = effects.columns[action, place] = self.feature_columns[_key(name, item)]
                effects.kinds[column] = 2 + self.feature_names.index(name)
                if isinstance(item, float):
                    centre, spread = self.scales[name]
                    effects.weights[action, place] = (item - centre) / spread / 2 if spread else 0
        return effects

    def _add(self, action: object, features: Any) -> int:
        if isinstance(action, bool) or not isinstance(action, str | Integral):
            raise DataError(f"{action!r} can't name an action. Use text or a whole number.")
        name = str(action) if isinstance(action, str) else int(action)
        if (
            name in self.columns
            or str(name) in self.columns
            or (str(name).isdecimal() and str(int(name)) == name and int(name) in self.columns)
        ):
            raise DataError(f"The action {name!r} is there twice. Give each once, or retire it first.")
        if not isinstance(features, Mapping):
            raise DataError(f"The features of action {name!r} are a {type(features).__name__}. Give a dict.")
        checked = {str(key): check_feature(f"Action {name!r}", key, item) for key, item in features.items()}
        column = self.columns[name] = self._take_column()
        self.names[column] = name
        self.features[column] = {key: item for key, item in checked.items() if item is not None}
        for key, item in self.features[column].items():
            if key not in self.feature_names:
                self.feature_names.append(key)
            if _key(key, item) not in self.feature_columns:
                self.feature_columns[_key(key, item)] = self._take_column()
        return column

    def _take_column(self) -> int:
        if self.free:
            return self.free.pop()
        self.used += 1
        return self.used - 1


def _key(name: str, item: str | float) -> str:
    return repr((name, item) if isinstance(item, str) else name)
