"""`auto`, the default bidder: a plan from past episodes, corrected by a network trained on simulated markets."""

from bidwright.bidders.auto.bidder import Auto

__all__ = ["Auto"]
