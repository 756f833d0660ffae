"""The protocol: reading bid requests, matching ads to them, and signing the URLs of a bid."""
