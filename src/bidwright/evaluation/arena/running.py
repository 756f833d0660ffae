"""Running the arena, day after day."""

import os

from bidwright.bidders.auto import Auto
from bidwright.bidders.equipping import equip
from bidwright.errors import SettingsError
from bidwright.evaluation.arena.day import Record, play_day
from bidwright.evaluation.arena.lineup import Lineup, mixed_field
from bidwright.evaluation.arena.logs import arena_log
from bidwright.evaluation.arena.results import ArenaResults, ArenaRow
from bidwright.evaluation.sources import paths_of
from bidwright.evaluation.training import check_seed
from bidwright.files.atomic import StrPath
from bidwright.files.settings import read_settings
from bidwright.files.writing import table_writer
from bidwright.logs.auction_log import DEFAULT_SLOTS
from bidwright.logs.options import check_count
from bidwright.market.audience import Crowd
from bidwright.market.optimum import LAMBDA_WITHOUT_HISTORY, latest_lambda
from bidwright.market.protocol import Opening, Training
from bidwright.progress import progress_bar

MOST_DAYS, MOST_AUCTIONS_A_DAY, MOST_BIDS = 3660, 20_000_000, 10**11


def arena(
    lineup: Lineup | StrPath | int = 48,
    *,
    days: int = 3,
    auctions_per_day: int = 100_000,
    seed: int = 0,
    output: StrPath | None = None,
) -> ArenaResults:
    """Let advertisers bid against each other on simulated traffic.

    Args:
        lineup: The advertisers and the auction's rules, or their TOML file; or how many advertisers to make up.
        days: Each has a new budget, and bidders learn from the days before.
        auctions_per_day: Every advertiser takes part in each.
        seed: The same seed gives the same traffic and results.
        output: A Parquet, CSV or TSV file for a log that `backtest` reads.
    """
    check_seed(seed)
    check_count("--days", days, MOST_DAYS)
    check_count("--auctions-per-day", auctions_per_day, MOST_AUCTIONS_A_DAY)
    if output is not None:
        write = table_writer(output, paths_of(lineup))
    if isinstance(lineup, str | os.PathLike):
        lineup = read_settings(lineup, Lineup)
    elif not isinstance(lineup, Lineup):
        lineup = mixed_field(lineup, auctions_per_day, seed)
    advertisers = lineup.advertisers
    if (bids := len(advertisers) * days * auctions_per_day) > MOST_BIDS:
        raise SettingsError(f"Advertisers x days x auctions is {bids:,}. Lower it to {MOST_BIDS:,} or less.")

    bidders = [advertiser.new_bidder() for advertiser in advertisers]
    # Bidders that can't start cold get a past: a day that isn't reported, on which `auto` stands in for them.
    first = -1 if not all(bidder.starts_cold for bidder in bidders) else 0
    rates = [each.click_rate for each in advertisers], [each.conversion_rate for each in advertisers]
    crowd, lambdas = Crowd(*rates, days + 1, auctions_per_day, seed), [LAMBDA_WITHOUT_HISTORY] * len(bidders)
    rows: list[ArenaRow] = []
    records: list[Record] = []
    with progress_bar("Days", days - first) as advance:
        for day in range(first, days):
            audience, playing = crowd.day(day % (days + 1)), []
            for advertiser, bidder, lambda_0 in zip(advertisers, bidders, lambdas, strict=True):
                playing.append(bidder if day >= 0 or bidder.starts_cold else equip(Auto(), advertiser.terms))
                playing[-1].start(Opening(advertiser.terms, DEFAULT_SLOTS, lambda_0))
            record = play_day(day, audience, lineup, playing)
            for who, (advertiser, bidder) in enumerate(zip(advertisers, bidders, strict=True)):
                if day >= 0:
                    rows.append(ArenaRow.of(advertiser, day, bidder.name, record.book[:, who]))
                if day == days - 1 or advertiser.bid:
                    continue
                episode, terms = record.episode(day, audience, who, advertiser), advertiser.terms
                if day < 0:
                    bidder.fit(Training([episode], terms, DEFAULT_SLOTS, seed))
                else:
                    bidder.finish(episode, terms)
                if not bidder.starts_cold:
                    lambdas[who] = latest_lambda([episode], terms) or lambdas[who]
            if day >= 0 and output is not None:
                records.append(record)
            advance()
    if output is not None:
        write(arena_log(crowd, lineup, records))
    return ArenaResults(rows, days * auctions_per_day)
