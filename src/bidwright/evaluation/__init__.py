"""Training and backtesting bidders on the campaigns of a log."""
