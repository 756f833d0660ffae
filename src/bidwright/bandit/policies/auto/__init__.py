"""`auto`, the default policy: upper confidence bounds on a Bayesian model that finds its own scales."""

from bidwright.bandit.policies.auto.policy import AutoPolicy

__all__ = ["AutoPolicy"]
