"""A stand-in for an exchange, which plays a log at a server so that a day can be rehearsed."""
