"""One module per bidder."""
