"""The lambda that would spend the budget left on the rest of the episode, under several views of that rest.

`xp` is NumPy or JAX's NumPy, `now` is the present period's row of the timetable, and each plan is a log lambda.
"""

from types import ModuleType
from typing import NamedTuple

from numba.extending import register_jitable

from bidwright.bidders.auto import outlook as o
from bidwright.bidders.auto.outlook import Outlook
from bidwright.bidders.auto.tables import cutoff_for
from bidwright.learning.mlp import Array

HALVING = 0.7  # about log 2


class Plan(NamedTuple):
    """For the rest of a usual episode."""

    level: Array
    cutoff: Array
    """The log lambda is the level plus this."""
    log_share: Array
    """Of the cost still to come, that the budget left would pay for."""
    width: Array
    """How far log lambda must rise to halve the spend."""
    busier: Array
    """The log of the cost to come if the traffic never pauses, over that expected."""
    now_share: Array
    """The present period's share of the cost to come."""


@register_jitable
def usual_plan(xp: ModuleType, outlook: Outlook, now: Array, cost_now: Array, budget_left: Array) -> Plan:
    cost_left = cost_now * xp.maximum(now[o.ACTIVITY], 0.5) + now[o.COST_AFTER]
    now_share = cost_now / (cost_now + now[o.COST_AFTER])
    level = now[o.LEVEL_AFTER] + now_share * (now[o.LEVEL] - now[o.LEVEL_AFTER])
    log_share, cutoffs = xp.log(budget_left / cost_left + 1e-6), outlook.cutoffs[o.WITHIN_EPISODE]
    binding = xp.minimum(log_share, 0.0)
    width = cutoff_for(xp, cutoffs, binding - HALVING) - cutoff_for(xp, cutoffs, binding)
    busier = xp.log((cost_now + now[o.BUSY_COST_AFTER]) / cost_left)
    return Plan(level, cutoff_for(xp, cutoffs, log_share), log_share, width, busier, now_share)


@register_jitable
def near_and_far_plans(
    xp: ModuleType, outlook: Outlook, now: Array, cost_now: Array, budget_left: Array, shift: Array, volume: Array
) -> tuple[Array, Array, Array]:
    """Spending all on the periods that will be like this one, or all on those after values next jump.

    The third number is the near periods' share of the cost to come.
    """
    cost_near = cost_now + now[o.COST_CARRIED]
    level_near = now[o.LEVEL_CARRIED] + cost_now / cost_near * (now[o.LEVEL] - now[o.LEVEL_CARRIED])
    share_near = xp.log(budget_left / cost_near + 1e-6) - 0.7 * volume
    near = level_near + shift + cutoff_for(xp, outlook.cutoffs[o.WITHIN_PERIOD], share_near)
    cost_far = xp.maximum(now[o.COST_AFTER] - now[o.COST_CARRIED], 0.0) + 1e-3 * cost_near
    far = now[o.LEVEL_BEYOND] + cutoff_for(xp, outlook.cutoffs[o.ALL_EPISODES], xp.log(budget_left / cost_far + 1e-6))
    return near, far, cost_near / (cost_near + cost_far)


@register_jitable
def departures(
    xp: ModuleType, outlook: Outlook, now: Array, plan: Plan, near: Array, far: Array, volume: Array
) -> Array:
    """How far each other view would move the usual plan."""
    cutoffs, last_level, share = outlook.cutoffs, outlook.traits[o.LAST_LEVEL], plan.log_share
    usual, softness = plan.level + plan.cutoff, (plan.width + 0.02) / HALVING
    moves = (
        xp.maximum(near - usual, -2.0),
        softness * xp.logaddexp(near / softness, far / softness) - usual,  # near and far, sharing the budget
        cutoff_for(xp, cutoffs[o.ALL_EPISODES], share) - plan.cutoff,
        cutoff_for(xp, cutoffs[o.WITHIN_EPISODE], share - volume) - plan.cutoff,
        cutoff_for(xp, cutoffs[o.WITHIN_EPISODE], share - plan.busier) - plan.cutoff,
        cutoff_for(xp, cutoffs[o.WITHIN_PERIOD], share) - plan.cutoff,
        cutoff_for(xp, cutoffs[o.LAST_EPISODE], share) + last_level - plan.cutoff,
        last_level,
        outlook.traits[o.LATEST_LEVEL],
        now[o.LEVEL] - plan.level,
        plan.width,
    )
    return xp.array(moves)
