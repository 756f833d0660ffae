"""From an auction's features to its calibrated probability of a click or a conversion."""
