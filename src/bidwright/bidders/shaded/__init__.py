"""Bid shading, which fits any bidder for first-price auctions."""

from bidwright.bidders.shaded.bidder import Shaded

__all__ = ["Shaded"]
