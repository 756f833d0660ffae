"""When auctions usually come."""

from collections.abc import Sequence

import numpy as np

from bidwright.logs.auction_log import Episode, Floats

# A slot that was silent in a few training days may be busy tomorrow, so this much traffic is expected evenly.
EVEN_SHARE = 0.1


def expected_traffic(episodes: Sequence[Episode]) -> Floats:
    """The auctions to expect in each slot."""
    return with_even_share(np.mean([np.diff(episode.slot_starts) for episode in episodes], axis=0))


def with_even_share(by_slot: Floats) -> Floats:
    blend: Floats = (1 - EVEN_SHARE) * by_slot + EVEN_SHARE * by_slot.mean(axis=0)
    return blend


def sums_to_come(per_slot: Floats) -> Floats:
    """For each slot, the sum of a quantity from that slot's start to the episode's end."""
    sums: Floats = per_slot[::-1].cumsum(axis=0)[::-1]
    return sums


def still_to_come(per_slot: Floats, clock: float) -> float:
    """The sum of a quantity over the rest of the episode."""
    slot = int(clock)
    return float(per_slot[slot:].sum() - per_slot[slot] * (clock - slot))
