"""What a log may hold. Each limit is far above real use, and keeps a stray number from exhausting memory or a float."""

MAX_AMOUNT = 1e15
"""For a price, a floor, a value and a revenue."""

LEAST_PRICE = 1e-100
"""Any lower one is read as 0, since a value divided by it could overflow."""

MAX_CLICKS = 255

MAX_SLOTS = 86_400
"""One a second. Up to here, microseconds times slots is exact in a float, and so are the slots' boundaries."""

MAX_EPISODE_SIZE = 10**10

MAX_EPISODES = 1_000_000

MAX_SLOTS_IN_LOG = 100_000_000
"""Episodes times slots: each has 8 bytes, however empty."""
