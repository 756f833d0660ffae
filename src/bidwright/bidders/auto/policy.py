"""One decision of `auto`. Numba compiles it for bidding, and JAX differentiates it for pre-training.

`xp` is NumPy or JAX's NumPy. Everything is a ratio or a difference of logs, so units of money and value don't matter.
"""

from types import ModuleType
from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable

from bidwright.bidders.auto import outlook as o
from bidwright.bidders.auto.digest import BIN_CENTRES, BIN_WIDTH
from bidwright.bidders.auto.outlook import Outlook
from bidwright.learning.mlp import Array, Network, forward

# Rows of `Memory.tallies`. Each is kept over four spans: the last few decisions, the time since values last jumped as
# they do in every episode, the last twelfth of an episode, and all of it.
LEVEL_SUM, LEVEL_COUNT, SPEND, SPEND_DUE, COST_SEEN, TRAFFIC, TRAFFIC_DUE, SILENCE = range(8)
TALLIES, SPANS, NOTES = 8, 4, 8
INPUTS, CORRECTIONS = 75, 20
OUTPUTS = CORRECTIONS + 2 * NOTES
TRUSTED_AT_FIRST = [2, 3, 6, 7]  # the corrections that pre-training starts from: the shifts over the two long spans
LOWEST_BIN = float(BIN_CENTRES[0])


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
def decide(
    xp: ModuleType, network: Network, outlook: Outlook, memory: Memory, seen: Seen
) -> tuple[Array, Array, Array, Memory]:
    """The next log lambda, the auctions and the spend after which to decide again, and the new memory."""
    tallies, period_auctions = _tally(xp, outlook, memory, seen)
    now, cutoffs, traits = outlook.timetable[xp.int32(seen.period)], outlook.cutoffs, outlook.traits
    value_shifts = _value_shifts(xp, outlook, tallies)
    # A win's worth of spend on both sides, so that no spend where none was due says nothing.
    slack = 0.5 * now[o.PRICE]
    due, paid = (tallies[SPEND_DUE] + slack), (tallies[SPEND] + slack)
    cost_seen = tallies[COST_SEEN] + slack
    price_shifts = xp.array(
        [_shift(xp, cutoffs[o.WITHIN_PERIOD], due[i] / cost_seen[i], paid[i] / cost_seen[i]) for i in range(SPANS)]
    )
    volume = xp.log((tallies[TRAFFIC] + 10) / (tallies[TRAFFIC_DUE] + 10))

    # The plan: the lambda that would spend what is left on the rest of a usual episode.
    counted = period_auctions / (now[o.BUSY_TRAFFIC] * xp.exp(0.7 * volume[0]))
    unknown = seen.period_gone < 0
    period_left = unknown * (1 - counted + xp.sqrt((1 - counted) ** 2 + 0.04)) / 2 + (1 - unknown) * (
        1 - seen.period_gone
    )
    traffic_now = (period_left + 1e-3) * now[o.BUSY_TRAFFIC]
    cost_now = traffic_now * now[o.PRICE]
    cost_left = cost_now * xp.maximum(now[o.ACTIVITY], 0.5) + now[o.COST_AFTER]
    now_share = cost_now / (cost_now + now[o.COST_AFTER])
    level = now[o.LEVEL_AFTER] + now_share * (now[o.LEVEL] - now[o.LEVEL_AFTER])
    log_share = xp.log(seen.budget_left / cost_left + 1e-6)
    usual = cutoffs[o.WITHIN_EPISODE]
    cutoff = _cutoff(xp, usual, log_share)
    plan = level + cutoff

    # Each correction is how far the plan would move if one piece of evidence were the whole truth.
    busier = xp.log((cost_now + now[o.BUSY_COST_AFTER]) / cost_left)
    width = _cutoff(xp, usual, xp.minimum(log_share, 0.0) - 0.7) - _cutoff(xp, usual, xp.minimum(log_share, 0.0))
    # Two bidders for what is left: the periods that will be like this one, and those beyond the next jump.
    cost_near = cost_now + now[o.COST_CARRIED]
    level_near = now[o.LEVEL_CARRIED] + cost_now / cost_near * (now[o.LEVEL] - now[o.LEVEL_CARRIED])
    near_share = xp.log(seen.budget_left / cost_near + 1e-6) - 0.7 * volume[2]
    near = level_near + value_shifts[1] + price_shifts[1] + _cutoff(xp, cutoffs[o.WITHIN_PERIOD], near_share)
    cost_far = xp.maximum(now[o.COST_AFTER] - now[o.COST_CARRIED], 0.0) + 1e-3 * cost_near
    far = now[o.LEVEL_BEYOND] + _cutoff(xp, cutoffs[o.ALL_EPISODES], xp.log(seen.budget_left / cost_far + 1e-6))
    both = (width + 0.02) / 0.7 * xp.logaddexp(0.7 * near / (width + 0.02), 0.7 * far / (width + 0.02))
    other_plans = (
        xp.maximum(near - plan, -2.0),
        both - plan,
        _cutoff(xp, cutoffs[o.ALL_EPISODES], log_share) - cutoff,
        _cutoff(xp, usual, log_share - volume[2]) - cutoff,
        _cutoff(xp, usual, log_share - busier) - cutoff,
        _cutoff(xp, cutoffs[o.WITHIN_PERIOD], log_share) - cutoff,
        _cutoff(xp, cutoffs[o.LAST_EPISODE], log_share) + traits[o.LAST_LEVEL] - cutoff,
        traits[o.LAST_LEVEL],
        traits[o.LATEST_LEVEL],
        now[o.LEVEL] - level,
        width,
        1.0,
    )
    corrections = xp.concatenate((value_shifts, price_shifts, xp.array(other_plans)))

    time = (seen.period + 1 - period_left) / outlook.periods
    traffic_left = traffic_now + now[o.BUSY_TRAFFIC_AFTER]
    traffic = outlook.timetable[0, o.BUSY_TRAFFIC] + outlook.timetable[0, o.BUSY_TRAFFIC_AFTER]
    started = seen.all_auctions > 0
    situation = (
        2 * time - 1,
        xp.log(traffic_left / traffic + 1e-3) / 2 + 0.5,
        xp.log(seen.budget_left / seen.budget + 1e-3) / 2 + 0.5,
        xp.log((seen.budget_left / seen.budget + 1e-3) / (traffic_left / traffic + 1e-3)),
        xp.minimum(log_share, 3.0) / 2 + 1.2,
        xp.minimum(xp.log(seen.budget_left / now[o.PRICE] + 1), 9.0) / 2 - 2.5,
        busier,
        2 * now_share,
        2 * cost_near / (cost_near + cost_far),
        2 * xp.tanh((near - far) / (width + 0.1) / 2),
        2 * now[o.ACTIVITY] - 2,
        2 * now[o.CARRY] - 2,
        period_left,
        unknown * 1.0,
        xp.log1p(counted) - xp.log1p(1 - xp.minimum(period_left, 1.0)),
        started * (seen.log_lambda - plan) / (width + 0.1),
        xp.log(seen.all_auctions / traffic + 1e-3) / 3 + 0.7,
        xp.log1p(tallies[SPEND_DUE, 0] / slack) / 2 - 1,
        xp.log1p(tallies[SPEND_DUE, 2] / slack) / 2 - 2,
        3 * tallies[SILENCE, 0],
        3 * tallies[SILENCE, 3] / outlook.periods,
    )
    inputs = xp.concatenate((corrections[:-1] * 2, volume, xp.array(situation), traits[2:], memory.notes))
    outputs = forward(network, (inputs / xp.sqrt(1 + inputs * inputs / 16)).astype(xp.float32))
    gains, fresh, keep = outputs[:CORRECTIONS], outputs[CORRECTIONS:-NOTES], outputs[-NOTES:]
    notes = memory.notes + (xp.tanh(fresh) - memory.notes) / (1 + xp.exp(xp.minimum(keep + 2, 30.0)))

    # Decisions come closer together as the traffic or the budget nears its end, where a miss can't be made up.
    stride = xp.maximum(traffic, 2 * seen.all_auctions)
    auctions = xp.maximum(xp.minimum(stride / 40, traffic_left / 7), stride / 1000)
    spend = xp.maximum(xp.minimum(seen.budget / 50, seen.budget_left / 7), seen.budget / 500)
    unknown_ground = xp.maximum(1 - started, (period_auctions == 0) * (now[o.CARRY] < 0.5))
    auctions = xp.maximum(auctions * (1 - 0.9 * unknown_ground), 12.0)
    return plan + (gains * corrections).sum(), auctions, spend, Memory(tallies, notes, period_auctions)


@register_jitable
def _tally(xp: ModuleType, outlook: Outlook, memory: Memory, seen: Seen) -> tuple[Array, Array]:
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
    shift = _value_shifts(xp, outlook, xp.stack((level_sums, level_counts)))[0]
    cost = seen.auctions * then[o.PRICE]
    place = (seen.log_lambda - then[o.LEVEL] - shift - LOWEST_BIN) / BIN_WIDTH
    due = cost * xp.exp(_look_up(xp, outlook.shares, place))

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
def _value_shifts(xp: ModuleType, outlook: Outlook, tallies: Array) -> Array:
    """How far values are above their usual level, over each span. A thin sample leans on the whole episode's."""
    trust = xp.exp(outlook.traits[o.LEVEL_TRUST])
    whole = tallies[LEVEL_SUM, -1] / (tallies[LEVEL_COUNT, -1] + trust)
    return (tallies[LEVEL_SUM] + trust * whole) / (tallies[LEVEL_COUNT] + trust)


@register_jitable
def _shift(xp: ModuleType, cutoffs: Array, share_due: Array, share_paid: Array) -> Array:
    """How far all ratios must have risen for one share of the cost to be bought where another was due."""
    return _cutoff(xp, cutoffs, xp.log(share_due)) - _cutoff(xp, cutoffs, xp.log(share_paid))


@register_jitable
def _cutoff(xp: ModuleType, cutoffs: Array, log_share: Array) -> Array:
    """With money for more than everything, lambda goes on falling."""
    place = (log_share - o.LOWEST_LOG_SHARE) / o.LOG_SHARE_STEP
    return _look_up(xp, cutoffs, place) - xp.maximum(log_share, 0.0)


@register_jitable
def _look_up(xp: ModuleType, table: Array, place: Array) -> Array:
    place = xp.minimum(xp.maximum(place, 0.0), len(table) - 1.001)
    below = xp.int32(place)
    return table[below] + (table[below + 1] - table[below]) * (place - below)
