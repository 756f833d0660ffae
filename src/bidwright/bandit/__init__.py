"""Ad selection: a contextual bandit, its simulator, and off-policy evaluation."""

from bidwright.bandit.bandit import Bandit
from bidwright.bandit.decisions import Decision, Decisions
from bidwright.bandit.logged import LoggedDecisions, read_decisions
from bidwright.bandit.off_policy import Evaluation, evaluate, train
from bidwright.bandit.policies.recipes import ORIGINAL_RECIPE, NeuralRecipe
from bidwright.bandit.shop import Shop, simulate

__all__ = [
    "ORIGINAL_RECIPE",
    "Bandit",
    "Decision",
    "Decisions",
    "Evaluation",
    "LoggedDecisions",
    "NeuralRecipe",
    "Shop",
    "evaluate",
    "read_decisions",
    "simulate",
    "train",
]
