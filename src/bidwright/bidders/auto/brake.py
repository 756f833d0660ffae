"""A limit on how fast `auto` spends while its outlook is only a guess.

The policy reads its spend through the guessed spread of ratios. Where the budget buys only their tail, or rivals are
probing too, that guess is so far off that most of the budget would be gone before the policy had caught up.
"""

import math

from bidwright.market.protocol import Progress

FASTEST = 1.5  # times an even pace. A lower limit loses on days whose traffic is uneven or stops early
GAIN = 0.3  # of log lambda, for each unit of log pace


class Brake:
    def __init__(self, slots: int) -> None:
        self._slots, self._log_lambda, self._holds = slots, 0.0, False
        self._before: Progress | None = None

    def hold(self, now: Progress, log_lambda: float, traffic: float) -> float:
        """This log lambda, or a higher one if spend has been too fast. `traffic` is that of a whole episode."""
        least = -math.inf
        if self._before and now.spent:
            pace = self._pace(self._before, now, traffic)
            if pace > FASTEST or self._holds:
                least = self._log_lambda + GAIN * math.log(pace / FASTEST)
        self._before, self._log_lambda, self._holds = now, max(log_lambda, least), least > log_lambda
        return self._log_lambda

    def _pace(self, before: Progress, now: Progress, traffic: float) -> float:
        """The spend between two decisions, over what was due by the clock or, if that stood still, by the traffic."""
        slots_left, auctions = max(self._slots - before.clock, 1e-6), now.auctions - before.auctions
        gone = (now.clock - before.clock or auctions / traffic * self._slots) / slots_left
        spend = now.spent - before.spent
        # One more win on each side, so that a single dear one says little.
        one_win = spend / max(now.wins - before.wins, 1) or now.spent / max(now.wins, 1)
        return (spend + one_win) / (gone * before.budget_left + one_win)
