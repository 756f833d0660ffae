"""What a log holds, before any bidder is tested on it."""
