"""Contexts as one flat vector, with a place for each number and each category's value."""

import math

import numpy as np

from bidwright.bandit.contexts import Codes, Features, Numbers

MOST_INPUTS = 256  # later ones share places
LARGE = 1000.0  # beyond it a number grows by its logarithm, or the arithmetic would break down


class Inputs:
    def __init__(self, keys: Codes | None = None) -> None:
        self._places = {} if keys is None else {key: place for place, key in enumerate(keys.tolist())}

    @property
    def width(self) -> int:
        """A power of two, so that what is built on it seldom has to grow."""
        return max(16, 1 << (len(self._places) - 1).bit_length())

    @property
    def keys(self) -> Codes:
        return np.array(list(self._places), np.int64)

    def admit(self, features: Features) -> None:
        """Give places to what this context has for the first time."""
        for key in self._items(features):
            if key not in self._places and len(self._places) < MOST_INPUTS:
                self._places[key] = len(self._places)

    def vector(self, features: Features) -> Numbers:
        vector, full = np.zeros(self.width), len(self._places) == MOST_INPUTS
        for key, amount in self._items(features).items():
            if full or key in self._places:
                vector[self._places.get(key, key % MOST_INPUTS)] += amount
        return vector

    @staticmethod
    def _items(features: Features) -> dict[int, float]:
        """A category is known by its code, and a number by its place. A context with no category gets a constant."""
        items = {code: 1.0 for code in features.codes.tolist() if code} or {-1: 1.0}
        for place, amount in enumerate(features.numbers.tolist()):
            items[place] = (
                amount if abs(amount) < LARGE else math.copysign(LARGE * (1 + math.log(abs(amount) / LARGE)), amount)
            )
        return items
