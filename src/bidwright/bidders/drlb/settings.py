"""DRLB's settings."""

from dataclasses import dataclass

from bidwright.learning.settings import DQNSettings


@dataclass(frozen=True)
class DRLBSettings(DQNSettings):
    """DQN's settings, which both networks use, and those that are DRLB's own."""

    reward_net: bool = True
    """Whether RewardNet's prediction replaces the value won in a slot as the reward."""
    steps: int = 60_000
    """The most steps of training, each with one update of each network."""
    side_by_side: int = 16
    """Episodes played at once."""
    table_size: int = 100_000
    """The most entries in RewardNet's table of best returns."""
