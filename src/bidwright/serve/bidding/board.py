"""All campaigns' standing orders in one table, and the compiled loop that ranks them for an auction."""

import numpy as np
from numpy.typing import NDArray

from bidwright.compiling import compiler
from bidwright.logs.auction_log import Floats
from bidwright.market import bids
from bidwright.market.bids import linear_bid, shaded_bid

# Columns, with money in billionths. SOURCE is a row of the table of predictions, and EVENT a column of that.
LAMBDA, RATE, EVENT, CAP, SOURCE, OFFERED, DUE_OFFERED, DUE_TIME, SAMPLE_AT, SAMPLE_GAP, WORTH, COLUMNS = range(12)
GIVEN = 0  # the row of predictions that a request brings with it
SAMPLED_AT_ONCE = 400.0  # seconds' worth of samples that a campaign may save up

compiled = compiler(*bids.SOURCES)


@compiled
def rank(
    board: Floats,
    predictions: Floats,
    candidates: NDArray[np.int64],
    sampled: NDArray[np.int64],
    floor: float,
    now: float,
    turn: int,
    is_given: bool,
    counts: bool,
) -> tuple[int, float, int, bool]:
    """The campaign with the highest eCPM that reaches the floor, or -1, and that eCPM. Ties go round by `turn`.

    If the auction `counts`, also how many campaigns take it as a sample, which are listed in `sampled`, and whether
    any has outrun its orders.
    """
    best, highest, samples, is_due = -1, 0.0, 0, False
    place = turn % len(candidates)
    for _ in range(len(candidates)):
        campaign = candidates[place]
        place = place + 1 if place + 1 < len(candidates) else 0
        row = board[campaign]
        expected = predictions[GIVEN if is_given else int(row[SOURCE])]
        row[WORTH] = linear_bid(expected[0], row[LAMBDA], expected[int(row[EVENT])], row[RATE])
        if np.isnan(row[WORTH]):
            continue
        ecpm = min(row[WORTH], row[CAP])
        if ecpm > highest and ecpm >= max(floor, 1.0):
            best, highest = campaign, ecpm
        if counts:
            row[OFFERED] += 1
            is_due |= row[OFFERED] == row[DUE_OFFERED]
            if now >= row[SAMPLE_AT]:
                row[SAMPLE_AT] = max(row[SAMPLE_AT], now - SAMPLED_AT_ONCE) + row[SAMPLE_GAP]
                sampled[samples] = campaign
                samples += 1
    return best, highest, samples, is_due


@compiled
def shade(worth: float, value: float, floor: float, value_edges: Floats, levels: Floats, worths: Floats) -> float:
    return shaded_bid(worth, value, floor, value_edges, levels, worths)
