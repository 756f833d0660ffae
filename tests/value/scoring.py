"""How good predicted rates are. The benchmarks use these too."""

import numpy as np


def log_loss(clicked, rates):
    return -np.mean(np.log(np.where(clicked, rates, 1 - rates)))


def share_of_true_value(predicted, true, price, budget_fraction=1 / 16):
    """The true value that the knapsack buys by predicted rates, over what it buys by the true ones."""

    def bought(rates):
        order = np.argsort(-rates / price)
        return true[order][price[order].cumsum() <= budget_fraction * price.sum()].sum()

    return bought(predicted) / bought(true)
