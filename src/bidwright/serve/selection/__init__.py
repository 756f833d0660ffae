"""Ad selection for many workers. Each has a copy of a bandit, which follows one list of events in the ledger."""
