"""From tables to checked, time-ordered auction logs, cut into episodes."""
