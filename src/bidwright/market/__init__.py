"""The auction rules and what follows from them: the bidder protocol, replay, optimum and response curves."""
