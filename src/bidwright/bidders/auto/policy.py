"""One decision of `auto`: the usual plan, plus each possible correction times the network's trust in it.

Numba compiles this for bidding and JAX differentiates it for pre-training, with `xp` as either's NumPy. Everything is a
ratio or a difference of logs, so the units of money and value don't matter. The shipped weights were trained through
these exact functions and the outlook's: after changing a number in them, pre-train again.
"""

from types import ModuleType

from numba.extending import register_jitable

from bidwright.bidders.auto import evidence as e
from bidwright.bidders.auto import outlook as o
from bidwright.bidders.auto.evidence import NOTES, Memory, Seen
from bidwright.bidders.auto.outlook import Outlook
from bidwright.bidders.auto.plans import departures, near_and_far_plans, usual_plan
from bidwright.learning.mlp import Array, Network, forward

INPUTS, CORRECTIONS = 75, 19
OUTPUTS = CORRECTIONS + 1 + 2 * NOTES
TRUSTED_AT_FIRST = [e.HOURS, e.EPISODE, e.SPANS + e.HOURS, e.SPANS + e.EPISODE]  # where pre-training starts


@register_jitable
def decide(
    xp: ModuleType, network: Network, outlook: Outlook, memory: Memory, seen: Seen
) -> tuple[Array, Array, Array, Memory]:
    """The next log lambda, the auctions and the spend after which to decide again, and the new memory."""
    now, left = outlook.timetable[xp.int32(seen.period)], seen.budget_left
    tallies, period_auctions = e.tally(xp, outlook, memory, seen)
    values, prices = e.value_shifts(xp, outlook, tallies), e.price_shifts(xp, outlook, tallies, now[o.PRICE])
    volume = e.traffic_shifts(xp, tallies)

    # Where the clock doesn't tell how much of the period is left, the count of its auctions suggests it.
    counted = period_auctions / (now[o.BUSY_TRAFFIC] * xp.exp(0.7 * volume[e.MOMENT]))
    by_count, no_clock = (1 - counted + xp.sqrt((1 - counted) ** 2 + 0.04)) / 2, 1.0 * (seen.period_gone < 0)
    period_left = no_clock * by_count + (1 - no_clock) * (1 - seen.period_gone)
    traffic_now = (period_left + 1e-3) * now[o.BUSY_TRAFFIC]
    traffic_left = traffic_now + now[o.BUSY_TRAFFIC_AFTER]
    traffic = outlook.timetable[0, o.BUSY_TRAFFIC] + outlook.timetable[0, o.BUSY_TRAFFIC_AFTER]

    cost_now, shift = traffic_now * now[o.PRICE], values[e.STRETCH] + prices[e.STRETCH]
    plan = usual_plan(xp, outlook, now, cost_now, left)
    near, far, near_share = near_and_far_plans(xp, outlook, now, cost_now, left, shift, volume[e.HOURS])
    corrections = xp.concatenate((values, prices, departures(xp, outlook, now, plan, near, far, volume[e.HOURS])))

    usual, started = plan.level + plan.cutoff, seen.all_auctions > 0
    traffic_share, budget_share = traffic_left / traffic + 1e-3, left / seen.budget + 1e-3
    situation = (  # each brought to about -1..1
        2 * (seen.period + 1 - period_left) / outlook.periods - 1,
        xp.log(traffic_share) / 2 + 0.5,
        xp.log(budget_share) / 2 + 0.5,
        xp.log(budget_share / traffic_share),
        xp.minimum(plan.log_share, 3.0) / 2 + 1.2,
        xp.minimum(xp.log(left / now[o.PRICE] + 1), 9.0) / 2 - 2.5,
        plan.busier,
        2 * plan.now_share,
        2 * near_share,
        2 * xp.tanh((near - far) / (plan.width + 0.1) / 2),
        2 * now[o.ACTIVITY] - 2,
        2 * now[o.CARRY] - 2,
        period_left,
        no_clock,
        xp.log1p(counted) - xp.log1p(1 - xp.minimum(period_left, 1.0)),
        started * (seen.log_lambda - usual) / (plan.width + 0.1),
        xp.log(seen.all_auctions / traffic + 1e-3) / 3 + 0.7,
        xp.log1p(tallies[e.SPEND_DUE, e.MOMENT] / (e.SLACK * now[o.PRICE])) / 2 - 1,
        xp.log1p(tallies[e.SPEND_DUE, e.HOURS] / (e.SLACK * now[o.PRICE])) / 2 - 2,
        3 * tallies[e.SILENCE, e.MOMENT],
        3 * tallies[e.SILENCE, e.EPISODE] / outlook.periods,
    )
    inputs = xp.concatenate((2 * corrections, volume, xp.array(situation), outlook.traits[2:], memory.notes))
    outputs = forward(network, (inputs / xp.sqrt(1 + inputs * inputs / 16)).astype(xp.float32))
    log_lambda = usual + (outputs[:CORRECTIONS] * corrections).sum() + outputs[CORRECTIONS]
    fresh, keep = xp.tanh(outputs[-2 * NOTES : -NOTES]), xp.exp(xp.minimum(outputs[-NOTES:] + 2, 30.0))
    notes = memory.notes + (fresh - memory.notes) / (1 + keep)

    new_ground = xp.maximum(1 - started, (period_auctions == 0) * (now[o.CARRY] < 0.5))
    auctions, spend = _next_decision(xp, seen, traffic, traffic_left, new_ground)
    return log_lambda, auctions, spend, Memory(tallies, notes, period_auctions)


@register_jitable
def _next_decision(
    xp: ModuleType, seen: Seen, traffic: Array, traffic_left: Array, new_ground: Array
) -> tuple[Array, Array]:
    """Sooner where values are unknown, and as the traffic or the budget nears its end, when a miss can't be made up."""
    whole = xp.maximum(traffic, 2 * seen.all_auctions)
    auctions = xp.maximum(xp.minimum(whole / 40, traffic_left / 7), whole / 1000)
    spend = xp.maximum(xp.minimum(seen.budget / 50, seen.budget_left / 7), seen.budget / 500)
    return xp.maximum(auctions * (1 - 0.9 * new_ground), 12.0), spend
