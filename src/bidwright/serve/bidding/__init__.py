"""One worker's bidding: its campaigns, their bidders, and its share of their budgets."""
