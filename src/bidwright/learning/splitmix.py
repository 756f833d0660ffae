"""SplitMix64 (Steele et al., 2014): random numbers whose state is one word, quick to save or to jump to."""

from pathlib import Path

import numpy as np

from bidwright.compiling import helper

SOURCE = Path(__file__)
"""What a function that compiles these must watch."""

STRIDE = np.uint64(0x9E3779B97F4A7C15)
"""From one state to the next."""


@helper
def scramble(word: np.uint64) -> np.uint64:
    word = (word ^ (word >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return word ^ (word >> np.uint64(31))


@helper
def uniform(state: np.uint64) -> float:
    """The state's draw from [0, 1)."""
    return float(scramble(state) >> np.uint64(11)) * 2.0**-53
