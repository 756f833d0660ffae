"""What a policy would have earned, from decisions that another made. `weights` are its chances over the logged ones.

A normal interval trusts the sample's variance, which is far too low until a rare click has met a large weight. So each
interval here also spans Wilson's, at the effective sample size, which asks what variance each candidate value implies.
"""

import math
from typing import NamedTuple

from scipy.special import stdtrit

from bidwright.bandit.contexts import Numbers

Z = 1.959963984540054  # for 95%


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


def effective_sample_size(weights: Numbers) -> float:
    """Kish's: how many decisions by the policy itself would tell as much."""
    return float(weights.sum() ** 2 / (weights @ weights)) if weights.any() else 0.0


def ips(weights: Numbers, rewards: Numbers, reward_range: tuple[float, float]) -> Estimate:
    """Inverse propensity scoring (Horvitz and Thompson, 1952)."""
    terms = weights * rewards
    return _with_interval(terms.mean(), terms, weights, rewards, rewards, reward_range)


def snips(weights: Numbers, rewards: Numbers, reward_range: tuple[float, float]) -> Estimate:
    """Self-normalised IPS (Swaminathan and Joachims, 2015)."""
    relative = weights / (weights.mean() or 1)
    value = (relative * rewards).mean()
    return _with_interval(value, relative * (rewards - value), weights, rewards, rewards, reward_range)


def doubly_robust(
    weights: Numbers, rewards: Numbers, predicted: Numbers, expected: Numbers, reward_range: tuple[float, float]
) -> Estimate:
    """Dudík et al., 2011. A model gives `predicted` for the logged action, and `expected` for the policy's choice."""
    terms = expected + weights * (rewards - predicted)
    return _with_interval(terms.mean(), terms, weights, rewards, rewards - predicted, reward_range)


def weight_shortfall(weights: Numbers) -> float:
    """How far the weights' mean is below 1, if beyond chance: the share of the policy's choices that the log lacks."""
    shortfall = 1 - float(weights.mean())
    return shortfall if abs(shortfall) > 4 * float(weights.std()) / math.sqrt(len(weights)) + 1e-3 else 0.0


def _with_interval(
    value: float, terms: Numbers, weights: Numbers, rewards: Numbers, errors: Numbers, reward_range: tuple[float, float]
) -> Estimate:
    (low, high), size = reward_range, effective_sample_size(weights)
    span = high - low
    if size < 2:
        return Estimate(float(value), min(low, float(value)), max(high, float(value)))

    # Rewards that aren't all-or-nothing vary less than Wilson supposes, unless there are too few to tell.
    mean = (rewards.mean() - low) / span
    most = len(rewards) * mean * (1 - mean)
    size /= min((len(errors) * errors.var() / span**2 + 1) / (most + 1), 1)
    share, pull = min(max((value - low) / span, 0), 1), Z**2 / size
    centre = low + span * (share + pull / 2) / (1 + pull)
    wilson = span * math.sqrt(share * (1 - share) * pull + pull**2 / 4) / (1 + pull)

    normal = _student_margin(terms)
    unseen = span * max(weight_shortfall(weights), 0)  # could have earned anything
    bottom, top = min(value - normal, centre - wilson) - unseen, max(value + normal, centre + wilson) + unseen
    return Estimate(float(value), float(min(max(bottom, low), value)), float(max(min(top, high), value)))


def _student_margin(terms: Numbers) -> float:
    """With Satterthwaite's degrees of freedom, which are few where a few terms make up most of the variance."""
    if not (deviation := float(terms.std(ddof=1))):
        return 0.0
    unsteadiness = float((((terms - terms.mean()) / deviation) ** 2).var())
    freedom = min(2 * len(terms) / (unsteadiness + 1e-12), len(terms) - 1)
    return float(stdtrit(freedom, 0.975)) * deviation / math.sqrt(len(terms))
