"""The state that all workers share, and the rules by which money moves in it."""
