"""What bidders that add one skill to another bidder have in common."""

from bidwright.files.models import Arrays, part_of
from bidwright.market.protocol import Bidder

TRAITS = "has_lambda", "needs_training", "starts_cold", "holds_targets", "takes_target_cap", "knows_first_price"


class Wrapper(Bidder):
    """Has its inner bidder's name, and those of its traits that the subclass doesn't set."""

    def __init__(self, inner: Bidder) -> None:
        self.inner = inner
        vars(self).update({trait: getattr(inner, trait) for trait in TRAITS if trait not in vars(type(self))})

    @property
    def name(self) -> str:
        return self.inner.name

    def overruled(self, lambda_: float) -> None:
        self.inner.overruled(lambda_)

    def learned(self) -> Arrays:
        return {f"inner/{name}": array for name, array in self.inner.learned().items()}

    def restore(self, learned: Arrays) -> None:
        self.inner.restore(part_of(learned, "inner/"))


def innermost(bidder: Bidder) -> Bidder:
    return innermost(bidder.inner) if isinstance(bidder, Wrapper) else bidder
