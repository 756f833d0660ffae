"""The settings of deep Q-learning, apart from the learner so that reading them doesn't import JAX."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

from bidwright.errors import SettingsError


@dataclass(frozen=True)
class DQNSettings:
    """The defaults are those of Wu et al. (2018). A step is one move of all the episodes that run side by side."""

    hidden: tuple[int, ...] = (100, 100, 100)
    """The width of each hidden layer."""
    learning_rate: float = 0.001
    momentum: float = 0.95
    """The decay of Adam's first moment."""
    discount: float = 1.0
    batch_size: int = 32
    buffer_size: int = 100_000
    target_period: int = 100
    """Steps between copies of the network to the target network."""
    epsilon_decay: float = 2e-5
    """How far epsilon falls each step, from 0.95 to 0.05."""
    adaptive_epsilon: bool = True
    """Whether to explore more in states where Q, in the order of the actions, has more than one peak."""

    def __post_init__(self) -> None:
        if not isinstance(self.hidden, Sequence) or not all(map(_is_count, self.hidden)):
            raise SettingsError(f"hidden is {self.hidden!r}. Give the layers' widths, such as (100, 100).")
        object.__setattr__(self, "hidden", tuple(self.hidden))
        for name, kind in ((field.name, field.type) for field in fields(self)):
            if kind is int and not _is_count(getattr(self, name)):
                raise SettingsError(f"{name} is {getattr(self, name)!r}. Give a whole number above 0.")
            if kind is float and not 0 <= getattr(self, name) <= 1:
                raise SettingsError(f"{name} is {getattr(self, name)!r}. Give a number from 0 to 1.")


def _is_count(number: object) -> bool:
    return isinstance(number, int) and number > 0
