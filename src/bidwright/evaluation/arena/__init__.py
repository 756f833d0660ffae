"""A simulated market of rival advertisers, each with its own bidder, way to buy and budget."""
