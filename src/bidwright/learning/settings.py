"""The settings of deep Q-learning, apart from the learner so that reading them doesn't import JAX."""

from dataclasses import dataclass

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
        object.__setattr__(self, "hidden", tuple(self.hidden))
        for name in ("learning_rate", "batch_size", "buffer_size", "target_period"):
            if not getattr(self, name) > 0:
                raise SettingsError(f"{name} is {getattr(self, name)}. Give a number above 0.")
        for name in ("momentum", "discount", "epsilon_decay"):
            if not 0 <= getattr(self, name) <= 1:
                raise SettingsError(f"{name} is {getattr(self, name)}. Give a number from 0 to 1.")
