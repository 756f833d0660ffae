"""How the episode so far differs from the outlook, in values, prices and traffic. `xp` is NumPy or JAX's NumPy."""

from types import ModuleType
from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable

from bidwright.bidders.auto import outlook as o
from bidwright.bidders.auto.outlook import Outlook
from bidwright.bidders.auto.tables import cutoff_for, share_bought
from bidwright.learning.mlp import Array

# Rows of `Memory.tallies`. "Due" is what the outlook expected.
LEVEL_SUM, LEVEL_COUNT, SPEND, SPEND_DUE, COST_SEEN, TRAFFIC, TRAFFIC_DUE, SILENCE = range(8)
# Its columns: the last few decisions; the time since values last jumped as they do in every episode; the last twelfth
# of an episode; all of it.
MOMENT, STRETCH, HOURS, EPISODE = range(4)
TALLIES, SPANS, NOTES = 8, 4, 8
SLACK = 0.5  # of a mean price, added to spend and to what was due, so that none where none was due says nothing


class Seen(NamedTuple):
    """The state of play, and what happened since the last decision, which lay within one period."""

    period: Array
    period_gone: Array
    """The share of it, or -1 where the clock doesn't tell."""
    period_ended: Array
    """1 if the last decision's period is over, else 0."""
    budget: Array
    budget_left: Array
    all_auctions: Array
    log_lambda: Array
    auctions: Array
    spend: Array
    value_level: Array
    level_count: Array


class Memory(NamedTuple):
    tallies: Array
    notes: Array
    """Whatever the network chooses to remember."""
    period_auctions: Array


def blank_memory() -> Memory:
    return Memory(np.zeros((TALLIES, SPANS)), np.zeros(NOTES), 0.0)


@register_jitable
def tally(xp: ModuleType, outlook: Outlook, memory: Memory, seen: Seen) -> tuple[Array, Array]:
    """The tallies with the latest auctions in them, and the count so far in the present period."""
    ended = seen.period_ended
    then = outlook.timetable[xp.int32(seen.period - ended)]
    carry = 1 + ended * (outlook.timetable[xp.int32(seen.period), o.CARRY] - 1)
    fading = xp.exp(-ended * 12 / outlook.periods)
    period_auctions = memory.period_auctions + seen.auctions
    busy = ended * (period_auctions > 0)

    recent = 1 - 0.4 * xp.minimum(seen.auctions / 12, 1.0)
    older = xp.array((recent, 1.0, 1.0, 1.0))
    level_sums = memory.tallies[LEVEL_SUM] * older + seen.level_count * (seen.value_level - then[o.VALUE_LEVEL])
    level_counts = memory.tallies[LEVEL_COUNT] * older + seen.level_count
    shift = value_shifts(xp, outlook, xp.stack((level_sums, level_counts)))[MOMENT]
    cost = seen.auctions * then[o.PRICE]
    due = cost * share_bought(xp, outlook.shares, seen.log_lambda - then[o.LEVEL] - shift)

    by_auction = xp.array((carry, carry * fading**0.2, fading, 1.0))
    by_period = xp.array((1 - 0.5 * ended, fading**0.3, fading, 1.0))
    rows = (
        level_sums * by_auction,
        level_counts * by_auction,
        (memory.tallies[SPEND] * older + seen.spend) * by_auction,
        (memory.tallies[SPEND_DUE] * older + due) * by_auction,
        (memory.tallies[COST_SEEN] * older + cost) * by_auction,
        memory.tallies[TRAFFIC] * by_period + busy * period_auctions,
        memory.tallies[TRAFFIC_DUE] * by_period + busy * then[o.BUSY_TRAFFIC],
        memory.tallies[SILENCE] * by_period + (ended - busy) * 0.5,
    )
    return xp.stack(rows), period_auctions * (1 - ended)


@register_jitable
def value_shifts(xp: ModuleType, outlook: Outlook, tallies: Array) -> Array:
    """How far values are above their usual level, over each span. A thin sample leans on the whole episode's."""
    trust = xp.exp(outlook.traits[o.LEVEL_TRUST])
    whole = tallies[LEVEL_SUM, EPISODE] / (tallies[LEVEL_COUNT, EPISODE] + trust)
    return (tallies[LEVEL_SUM] + trust * whole) / (tallies[LEVEL_COUNT] + trust)


@register_jitable
def price_shifts(xp: ModuleType, outlook: Outlook, tallies: Array, price: Array) -> Array:
    """How much further all ratios must have risen, over each span, to explain the spend. Lost prices aren't needed."""
    cutoffs, cost = outlook.cutoffs[o.WITHIN_PERIOD], tallies[COST_SEEN] + SLACK * price
    due, paid = xp.log((tallies[SPEND_DUE] + SLACK * price) / cost), xp.log((tallies[SPEND] + SLACK * price) / cost)
    return xp.array([cutoff_for(xp, cutoffs, due[span]) - cutoff_for(xp, cutoffs, paid[span]) for span in range(SPANS)])


@register_jitable
def traffic_shifts(xp: ModuleType, tallies: Array) -> Array:
    """The log of the traffic over what was due, in the busy periods of each span."""
    return xp.log((tallies[TRAFFIC] + 10) / (tallies[TRAFFIC_DUE] + 10))
