"""Training and backtesting bidders on the campaigns of a log.

`training` and `backtesting` open a log (`sources`, `recalling`), settle its terms (`log_terms`), and run each campaign
in `parallel`. A campaign is split (`splits`), filled in (`completing`) and checked (`events`). Training then gives a
`model`. A backtest goes on, by `planning`, to each `trial`, which gives the `results`, the `trace` and the `insights`.
"""
