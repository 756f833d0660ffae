"""Ready-made settings, for trying the server."""

from bidwright.serve.config import Campaign, Config, Creative, Exchange, Selection

SIZES = (300, 250), (728, 90), (320, 50), (160, 600), (300, 600), (336, 280), (468, 60), (970, 250), (320, 480)
LANDING = "https://shop.example/?conversion={conversion_url}"


def demo_config(secret: str) -> Config:
    def banners(campaign: str) -> tuple[Creative, ...]:
        markup = '<a href="{click_url}" style="display:block;width:%dpx;height:%dpx;background:#cde">Demo ad</a>'
        return tuple(Creative(f"{campaign}-{w}x{h}", w, h, markup % (w, h), landing=LANDING) for w, h in SIZES)

    campaigns = (
        Campaign("paced", banners("paced"), 1000, max_bid=8, click_rate=0.002, conversion_rate=0.05),
        # A flat bid and a deep purse, so that every ordinary request gets a bid.
        Campaign("flat", banners("flat"), 100_000, bidder="cpm=4"),
    )
    return Config((Exchange("demo", secret),), campaigns, (Selection("shop", ["mice", "pens", "books"]),))
