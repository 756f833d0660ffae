"""When auctions usually come."""

from collections.abc import Sequence

import numpy as np

from bidwright.logs.auction_log import Episode, Floats

# A slot that was silent in a few training days may be busy tomorrow, so this much traffic is expected evenly.
EVEN_SHARE = 0.1


def expected_traffic(episodes: Sequence[Episode]) -> Floats:
    """The auctions to expect in each slot."""
    mean: Floats = np.mean([np.diff(episode.slot_starts) for episode in episodes], axis=0)
    return (1 - EVEN_SHARE) * mean + EVEN_SHARE * float(mean.mean())


def still_to_come(per_slot: Floats, clock: float) -> float:
    """The sum of a quantity over the rest of the episode."""
    slot = int(clock)
    return float(per_slot[slot:].sum() - per_slot[slot] * (clock - slot))
