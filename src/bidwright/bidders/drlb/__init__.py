"""DRLB: Wu et al., "Budget Constrained Bidding by Model-free Reinforcement Learning in Display Advertising", 2018."""

from bidwright.bidders.drlb.bidder import DRLB
from bidwright.bidders.drlb.settings import DRLBSettings

__all__ = ["DRLB", "DRLBSettings"]
