"""From tables to checked, time-ordered auction logs, cut into episodes.

`reading` takes a whole log through these steps, and `survey` takes some of its campaigns:

1. `roles` chooses a table's columns, by `names` or a `published` format.
2. `columns` converts them to `auctions`, with `amounts`, `censoring` and `features`.
3. `joining` checks that the tables belong together, and adds `ipinyou`'s clicks.
4. `episodes` makes the `auction_log`, with `ordering`, `cutting` and `predictions`.
"""
