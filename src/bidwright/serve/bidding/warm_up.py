"""Running each compiled function once, since compiling or loading one would stall the first requests for seconds."""

import copy
from collections.abc import Iterable, Mapping

import numpy as np

from bidwright.bidders.wrapper import innermost
from bidwright.market.protocol import Answers, Opening, Progress
from bidwright.serve.bidding import board
from bidwright.serve.bidding.plan import Plan
from bidwright.serve.ledger.accounts import NANOS
from bidwright.serve.selection.selectors import Blueprint


def warm_up(plans: Iterable[Plan], bandits: Mapping[str, Blueprint]) -> None:
    ones, numbers = np.ones(100), np.zeros(1, np.int64)
    board.rank(np.ones((1, board.COLUMNS)), np.ones((2, 5)), numbers, numbers.copy(), 0.0, 0.0, 0, False, False)
    for plan in {type(innermost(plan.bidder)): plan for plan in plans}.values():
        bidder, terms = copy.deepcopy(plan.bidder), plan.terms(plan.settings.limits, NANOS)
        bidder.start(Opening(terms, plan.slots, plan.lambda_0))
        for step in range(4):
            answers = Answers(ones, ones, ones > 0)
            orders = bidder.decide(
                Progress(step / 8, terms.budget, terms.budget * step / 9, 100 * step, step, step, ones, step, answers)
            )
        if orders.shading:
            board.shade(1.0, 1.0, 0.0, *orders.shading)
    for blueprint in {each.bandit.settings.policy: each for each in bandits.values()}.values():
        bandit = copy.deepcopy(blueprint.bandit)
        for _ in range(40):
            bandit.probabilities()
            bandit.learn(bandit.choose(), bandit.settings.no_reward)
        bandit.learn_batch([bandit.choose()], [bandit.settings.no_reward])
