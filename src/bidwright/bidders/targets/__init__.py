"""Holding a cost target: beside another bidder's pacing, or as the ad platforms' oCPM and oCPC do."""

from bidwright.bidders.targets.capped import Capped
from bidwright.bidders.targets.ocpm import OCPC, OCPM

__all__ = ["OCPC", "OCPM", "Capped"]
