"""The terms that a run uses: those asked for, else a model's, else what the log's format states."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from bidwright.bidders.equipping import equip
from bidwright.errors import SettingsError
from bidwright.evaluation.sources import Whole
from bidwright.logs.roles import STATED
from bidwright.market.budgeting import AMOUNTS, NO_BUDGET, TARGETS, Budgeting
from bidwright.market.protocol import Bidder


@dataclass(frozen=True)
class Asked:
    """Options are `Budgeting`'s, and None where they were not given. They are checked before any log is read."""

    options: dict[str, Any]
    bidders: Sequence[Bidder]
    before: Budgeting | None = None

    def __post_init__(self) -> None:
        if not (budgeting := self._budgeting()).stated_budget:
            self.equipped(budgeting)

    def on(self, log: Whole) -> tuple[Budgeting, list[str]]:
        """The terms for this log, and notes on what was taken from it or passed over."""
        budgeting, stated, notes = self._budgeting(), log.stated_terms, []
        if self.before is None:  # a model remembers what its own log stated
            if budgeting.stated_budget and "budget" not in stated:
                raise SettingsError(NO_BUDGET)
            if budgeting.stated_budget and "target_cpa" in stated and not self._has(*TARGETS, "stated_target"):
                budgeting = replace(budgeting, stated_target=True)
        if self.options["stated_target"] and "target_cpa" not in stated:
            raise SettingsError(f"{log.name} states no CPA target. Drop --stated-target, or give --target-cpa.")

        uses = {"budget": budgeting.stated_budget, "target_cpa": budgeting.stated_target}
        words = {"budget": "budget", "target_cpa": "CPA target"}
        if used := " and ".join(words[term] for term in STATED if uses[term]):
            source = log.name if stated else "the model's log"
            notes.append(f"Each campaign has the {used} that {source} states.")
        if unused := " and ".join(words[term] for term in STATED if term in stated and not uses[term]):
            offer = "target_cpa" in stated and not (budgeting.stated_target or self._has(*TARGETS, "stated_target"))
            mend = " --stated-target holds each campaign to its target." * offer
            notes.append(f"{log.name} states each campaign's {unused}, which the options override.{mend}")

        if self.before and budgeting.price_unit != self.before.price_unit:
            notes.append(
                f"The model was trained with --price-unit {self.before.price_unit}. Its budget, target and bids are "
                f"not converted to --price-unit {budgeting.price_unit}, so give those anew, or train again."
            )
        if log.price_unit == "cpm" and not self._has("price_unit"):
            if self.before is None:
                budgeting = replace(budgeting, price_unit="cpm")
            notes.append(
                f"{log.name} has prices per thousand impressions, so a win costs a thousandth of its price. For "
                "budgets and targets in summed prices, give --price-unit impression."
                if budgeting.price_unit == "cpm"
                else f"{log.name} has prices per thousand impressions, but the model takes them as prices of one. If "
                "budgets and targets are in money, give --price-unit cpm."
            )
        return budgeting, notes

    def equipped(self, budgeting: Budgeting) -> list[Bidder]:
        try:
            return [equip(bidder, budgeting.typical_terms()) for bidder in self.bidders]
        except SettingsError as error:
            if not budgeting.stated_target:
                raise
            raise SettingsError(f"The log states CPA targets, which --no-stated-target drops. {error}") from error

    def _budgeting(self) -> Budgeting:
        from_log = self.before is None and not self._has(*AMOUNTS)
        return Budgeting.of(self.before, **self.options, stated_budget=from_log or None)

    def _has(self, *names: str) -> bool:
        return any(self.options[name] is not None for name in names)
