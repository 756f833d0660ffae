"""How long to wait for a reward before learning that there was none.

Where only clicks are reported, they arrive at once and their absence only with the window's end. Until then whatever is
shown most would look best, and so be shown more. So a decision that has waited longer than nearly all rewards do is
learned as unrewarded. It stays open, and a reward that does come is learned as well.
"""

import math
from collections import deque

import numpy as np

from bidwright.files.models import Arrays

REMEMBERED, FEWEST = 64, 8  # delays of rewards
QUANTILE, MARGIN = 0.9, 1.25
SHORTEST, LOOKS = 0.01, 4  # the least patience, as a share of the window; and the looks within one span of patience


class Patience:
    def __init__(self, window: float) -> None:
        self._window = window
        self.time_left: deque[float] = deque(maxlen=REMEMBERED)
        """Of their windows, when the latest rewards came."""
        self.given_up_to = self.next_look = -math.inf
        """Open decisions with deadlines up to the first have been learned as unrewarded."""

    def look(self, now: float) -> tuple[float, float]:
        """The deadlines, above the first and up to the second, of the decisions to give up on now."""
        before, patience = self.given_up_to, SHORTEST * self._window
        if len(self.time_left) >= FEWEST:
            usual = self._window - sorted(self.time_left)[int((1 - QUANTILE) * len(self.time_left))]
            patience = min(max(MARGIN * usual, patience), self._window)
            self.given_up_to = max(before, now + self._window - patience)
        self.next_look = now + patience / LOOKS
        return before, self.given_up_to

    def saved(self) -> Arrays:
        return {"times": np.array([self.given_up_to, self.next_look, *self.time_left])}

    def restore(self, arrays: Arrays) -> None:
        self.given_up_to, self.next_look, *time_left = map(float, arrays.get("times", [-math.inf] * 2))
        self.time_left.extend(time_left)
