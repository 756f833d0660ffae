"""Playing a simulated episode with `auto`'s policy, differentiably."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.lax import stop_gradient
from jax.scipy.special import erfc

from bidwright.bidders.auto.digest import FEWEST_FOR_LEVEL, MOST_FOR_LEVEL
from bidwright.bidders.auto.evidence import Memory, Seen, blank_memory
from bidwright.bidders.auto.policy import decide
from bidwright.bidders.auto.pretraining.markets import Day, Example, Mixture
from bidwright.learning.mlp import Array, Network

DECISIONS = 156
RESERVE, RESERVE_PER_TIME_LEFT = 0.04, 0.2  # shares of the budget to keep: the smaller of the two


class Played(NamedTuple):
    ratio: Array
    """R / R*."""
    unspent: Array
    """The share of the budget, where it binds and the traffic runs to the end."""
    dry: Array
    """How far the budget left fell below a small reserve, averaged over time, where traffic runs to the end."""
    finished: Array
    """Whether the decisions lasted to the end."""


def response(mixture: Mixture, period: Day, log_lambda: Array) -> tuple[Array, Array, Array]:
    """An auction's expected cost, value and squared cost."""
    level, price_level, spread = (jnp.asarray(column)[..., None] for column in period[1:])
    log_value, value_variance = level + spread * mixture.value_mean, (spread * mixture.value_sd) ** 2
    log_price, price_variance = price_level + mixture.price_mean, mixture.price_sd**2

    def winning_part(log_mean: Array, tilt: Array) -> Array:
        margin = (log_value - log_price + tilt - log_lambda) / jnp.sqrt(2 * (value_variance + price_variance))
        return jnp.sum(mixture.share * jnp.exp(log_mean) * erfc(-margin) / 2, axis=-1)

    return (
        winning_part(log_price + price_variance / 2, -price_variance),
        winning_part(log_value + value_variance / 2, value_variance),
        winning_part(2 * (log_price + price_variance), -2 * price_variance),
    )


def optimum(example: Example, budget: Array) -> tuple[Array, Array]:
    """The cost and value at the best fixed lambda, by bisection."""

    def totals(log_lambda: Array) -> tuple[Array, Array]:
        cost, value, _ = response(example.mixture, example.day, log_lambda)
        return cost @ example.day.auctions, value @ example.day.auctions

    def halve(step: Array, log_lambda: Array) -> Array:
        return log_lambda + jnp.sign(totals(log_lambda)[0] - budget) * 8 * 0.5**step

    log_lambda = jax.lax.fori_loop(0, 11, halve, 0.0)
    cost, value = totals(log_lambda)
    return jnp.minimum(cost * 1.05, budget), value + jnp.exp(log_lambda) * (budget - cost)


@jax.custom_gradient  # type: ignore[untyped-decorator]
def _tamed(share_left: Array) -> tuple[Array, Callable[[Array], Array]]:
    """Bounds the worth of the budget left in the gradient. Feedback on its last crumbs can make that swing wildly."""
    return share_left, lambda worth: jnp.clip(worth, -3, 3)


def play(network: Network, example: Example, budget: Array, luck: Array) -> Played:
    """`luck` holds two standard normal draws for each decision."""
    outlook, mixture = example.outlook, example.mixture
    Carry = tuple[Memory, Seen, Array, Array]

    def step(carry: Carry, draws: Array) -> tuple[Carry, tuple[Array, Array]]:
        memory, seen, gone, over = carry
        log_lambda, most_auctions, most_spend, memory = decide(jnp, network, outlook, memory, seen)
        period = Day(*(column[seen.period.astype(int)] for column in example.day))
        cost, value, squared_cost = response(mixture, period, log_lambda)

        # When the next decision falls is taken as given: the gradient is that of the bids alone.
        waiting, spent_out = period.auctions * (1 - gone) * (1 - over), seen.budget_left < 1e-4 * budget
        limit = jnp.maximum(
            jnp.minimum(most_auctions, (most_spend + squared_cost / (2 * cost + 1e-9)) / (cost + 1e-9)), 1
        )
        ended = spent_out | (waiting <= limit)
        auctions = stop_gradient(jnp.where(ended, waiting, limit))
        variance = stop_gradient(jnp.log1p(jnp.minimum(squared_cost / (auctions * cost**2 + 1e-12), 20)))
        chance = jnp.exp(jnp.sqrt(variance) * draws[0] - variance / 2)
        wanted = auctions * cost * chance
        afforded = jnp.where(wanted > seen.budget_left, seen.budget_left / jnp.maximum(wanted, 1e-6 * budget), 1)

        last = ended & (seen.period + 1 >= outlook.periods)
        gone = jnp.where(ended, 0, gone + auctions / jnp.maximum(period.auctions, 1))
        sample = jnp.minimum(auctions, MOST_FOR_LEVEL)
        level_error = draws[1] * period.spread * mixture.level_noise / jnp.sqrt(sample + 1)
        seen = Seen(
            period=seen.period + (ended & ~last),
            period_gone=jnp.where(example.whole_slots, -1, gone),
            period_ended=1.0 * (ended & ~last),
            budget=budget,
            budget_left=budget * _tamed(jnp.maximum(seen.budget_left - wanted, 0) / budget),
            all_auctions=seen.all_auctions + auctions,
            # Evidence is taken as given too. Through it, a rare episode's gradient would grow without bound.
            log_lambda=stop_gradient(log_lambda),
            auctions=auctions,
            spend=stop_gradient(wanted * afforded),
            value_level=period.value_level + level_error,
            level_count=sample * (auctions >= FEWEST_FOR_LEVEL),
        )
        time_left = 1 - (seen.period + gone) / outlook.periods
        dry = jax.nn.relu(jnp.minimum(RESERVE, RESERVE_PER_TIME_LEFT * time_left) - seen.budget_left / budget)
        dry *= (ended & ~last) / outlook.periods
        return (memory, seen, gone, over | last), (auctions * value * chance * afforded, dry)

    first = Seen(0.0, -1.0 * example.whole_slots, 0.0, budget, budget, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0)
    (_, seen, _, over), (values, dry) = jax.lax.scan(step, (blank_memory(), first, 0.0, False), luck)
    best_cost, best_value = optimum(example, budget)
    runs_to_the_end = example.day.auctions[outlook.periods.astype(int) - 1] > 0
    unspent = seen.budget_left / budget * runs_to_the_end * (best_cost == budget)
    return Played(
        values.sum() / best_value, unspent, dry.sum() * runs_to_the_end, over | (seen.budget_left < 1e-3 * budget)
    )
