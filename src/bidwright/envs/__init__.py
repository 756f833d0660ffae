"""Gymnasium environments. Importing this registers `bidwright/Bidding-v0` and `bidwright/Shop-v0`."""

import gymnasium

from bidwright.envs.bidding import BiddingEnv, BiddingVectorEnv
from bidwright.envs.policy_bidder import PolicyBidder
from bidwright.envs.shop import ShopEnv, ShopVectorEnv

__all__ = ["BiddingEnv", "BiddingVectorEnv", "PolicyBidder", "ShopEnv", "ShopVectorEnv"]

for _name in ("Bidding", "Shop"):
    gymnasium.register(
        f"bidwright/{_name}-v0", f"{__name__}:{_name}Env", vector_entry_point=f"{__name__}:{_name}VectorEnv"
    )
