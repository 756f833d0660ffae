"""The live service: an OpenRTB bidder and an ad selector over HTTP, and the exchange that rehearses it."""
