"""The trained DRLB, which neither learns nor explores while it bids."""

from dataclasses import dataclass, field

import numpy as np

from bidwright.bidders.drlb.policy import (
    BETAS,
    STATE_SIZE,
    UNSCALED,
    LastSlot,
    Typical,
    adjusted,
    state,
    totals_between,
)
from bidwright.bidders.drlb.settings import DRLBSettings
from bidwright.files.models import Arrays
from bidwright.learning.mlp import Network, forward, network_from_arrays, network_to_arrays
from bidwright.market.protocol import Bidder, Opening, Orders, Progress, Training


@dataclass
class DRLB(Bidder):
    """Bids value / lambda, and lets a Q-network move lambda by up to 8% at the end of each slot."""

    needs_training = True

    settings: DRLBSettings = field(default_factory=DRLBSettings)
    label: str = ""
    """A name for results, to tell apart several settings in one backtest."""

    def __post_init__(self) -> None:
        self._curve: dict[int, float] = {}

    @property
    def training_curve(self) -> dict[int, float]:
        """Mean R / R* on the training episodes, by steps of training. A model file doesn't keep it."""
        return self._curve

    @property
    def name(self) -> str:
        ablations = ["immediate-reward"] * (not self.settings.reward_net)
        ablations += ["plain-epsilon"] * (not self.settings.adaptive_epsilon)
        return self.label or "-".join(["drlb", *ablations])

    def fit(self, training: Training) -> None:
        # Only training needs JAX, which takes a second to import.
        from bidwright.bidders.drlb.environment import build_environment
        from bidwright.bidders.drlb.training import train

        if (built := build_environment(training)) is None:
            hold_lambda = np.zeros((STATE_SIZE, len(BETAS)), np.float32), (BETAS == 0).astype(np.float32)
            self._network: Network = [hold_lambda]
            self._typical, self._curve = UNSCALED, {}
        else:
            environment, self._typical = built
            self._network, self._curve = train(environment, self.settings, training.seed)

    def learned(self) -> Arrays:
        return {**network_to_arrays(self._network), "typical": np.array(self._typical)}

    def restore(self, learned: Arrays) -> None:
        self._network, self._typical = network_from_arrays(learned), Typical(*learned["typical"].tolist())

    def start(self, opening: Opening) -> None:
        super().start(opening)
        self._lambda = opening.lambda_0
        self._before: Progress | None = None

    def decide(self, now: Progress) -> Orders:
        if (before := self._before) is not None:
            last, budget_left = LastSlot(*totals_between(before, now)), np.float64(now.budget_left)
            inputs = state(now.slot, self.opening.slots, now.budget, budget_left, last, self._typical)
            beta = BETAS[forward(self._network, inputs.astype(np.float32)).argmax()]
            self._lambda = adjusted(self._lambda, float(beta))
        self._before = now
        return Orders(self._lambda)
