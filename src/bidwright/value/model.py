"""A fitted value model: scoring a table or one request, and its saved form."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, Self

import msgspec
import numpy as np
import polars as pl
from numpy.typing import NDArray

from bidwright.files.models import Arrays
from bidwright.logs.auction_log import Floats
from bidwright.value.terms import Reading, Term, total_weight

LARGEST_LOG_ODDS = 30.0
_ABSENT = object()


class ModelDescription(msgspec.Struct, frozen=True):
    intercept: float
    terms: list[tuple[str, Reading, int, int]]
    """Each term's feature and reading, and how many edges and keys it has."""


@dataclass(frozen=True, eq=False)
class ValueModel:
    """The probability of one event, by logistic regression on hashed features. `fit_value_model` makes one."""

    intercept: float
    terms: Sequence[Term]
    stand_ins: NDArray[np.float32]
    """[term, term], summed over the absent terms: the log-odds that keep the mean rate as it was with them."""

    @property
    def feature_names(self) -> list[str]:
        """The features that proved to matter. No other is read."""
        return list(dict.fromkeys(term.feature for term in self.terms))

    def predict(self, frame: pl.DataFrame) -> Floats:
        """Each row's probability. An absent column counts as an average, and a null as a value of its own."""
        names = set(frame.columns)
        absent = tuple(place for place, term in enumerate(self.terms) if term.feature not in names)
        log_odds = total_weight((term for term in self.terms if term.feature in names), frame)
        return sigmoid(log_odds + self._start(absent))

    def score(self, features: Mapping[str, Any]) -> float:
        """`predict` for one request."""
        weighers, start = self._live
        log_odds, absent = 0.0, []
        for place, feature, weigh in weighers:
            if (cell := features.get(feature, _ABSENT)) is _ABSENT:
                absent.append(place)
            else:
                log_odds += weigh(cell)
        log_odds += start(tuple(absent))
        if abs(log_odds) > LARGEST_LOG_ODDS:
            log_odds = math.copysign(LARGEST_LOG_ODDS, log_odds)
        return 1 / (1 + math.exp(-log_odds))

    def _start(self, absent: tuple[int, ...]) -> float:
        return self.intercept + float(self.stand_ins[np.ix_(absent, absent)].sum(dtype=np.float64))

    @cached_property
    def _live(self) -> tuple[list[tuple[int, str, Callable[[Any], float]]], Callable[[tuple[int, ...]], float]]:
        weighers = [(place, term.feature, term.cell_weigher()) for place, term in enumerate(self.terms)]
        return weighers, lru_cache(maxsize=64)(self._start)

    def __reduce__(self) -> tuple[Any, ...]:
        """Leaves out `_live`, whose closures can't be sent to another process."""
        return type(self), (self.intercept, self.terms, self.stand_ins)

    def describe(self) -> ModelDescription:
        terms = [(term.feature, term.reading, len(term.edges), len(term.keys)) for term in self.terms]
        return ModelDescription(self.intercept, terms)

    def learned(self) -> Arrays:
        """Four arrays however many terms there are, since a model file spends a line of its header on each."""
        terms = [Term("", "category"), *self.terms]  # the empty term gives the types where there is no other
        joined = {
            name: np.concatenate([getattr(term, name) for term in terms]) for name in ("edges", "keys", "weights")
        }
        return joined | {"stand_ins": self.stand_ins}

    @classmethod
    def restore(cls, description: ModelDescription, learned: Arrays) -> Self:
        """Take back what `describe` and `learned` gave. Raises LookupError or ValueError if they don't agree."""
        terms, edge, key = [], 0, 0
        for feature, reading, edges, keys in description.terms:
            own = slice(key, key := key + keys)
            own_edges = learned["edges"][edge : (edge := edge + edges)]
            terms.append(Term(feature, reading, own_edges, learned["keys"][own], learned["weights"][own]))
        shapes = [learned[name].shape for name in ("edges", "keys", "weights", "stand_ins")]
        if shapes != [(edge,), (key,), (key,), (len(terms), len(terms))]:
            raise ValueError("the value model's arrays don't match its description")
        if not all(np.isfinite(array).all() for array in learned.values()) or not all(len(t.keys) for t in terms):
            raise ValueError("the value model lacks weights")
        return cls(description.intercept, terms, learned["stand_ins"])


def sigmoid(log_odds: Floats) -> Floats:
    return np.asarray(1 / (1 + np.exp(-log_odds.clip(-LARGEST_LOG_ODDS, LARGEST_LOG_ODDS))))
