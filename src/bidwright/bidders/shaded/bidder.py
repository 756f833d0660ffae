"""A second-price bidder, made fit for first price.

A shaded bid wins just where the auction's worth reaches a threshold, and on average it pays that threshold (Myerson's
lemma). So with each price replaced by its threshold, a first-price market is a second-price one, and a bidder that
learns from such episodes needs to know nothing of shading.
"""

import math
from dataclasses import replace

import msgspec
import numpy as np

from bidwright.bidders.shaded.search import Search
from bidwright.bidders.shaded.shader import Shader
from bidwright.bidders.wrapper import Wrapper
from bidwright.files.models import Arrays
from bidwright.logs.auction_log import Episode, Floats
from bidwright.market.protocol import Bidder, Opening, Orders, Progress, Training
from bidwright.market.terms import Terms
from bidwright.market.win_curves import WinCurves

EPISODES_KEPT = 64
SHARES_OF_MAX_BID = np.array([1 / 256, 1 / 8, 1])  # the lowest, usual and highest price to expect
DEAREST = 8  # times the usual price. The few thresholds above that are huge, and would swamp any mean.


class Shaded(Wrapper):
    """Takes another bidder's bid as an auction's worth, and bids for the most expected surplus."""

    knows_first_price = True

    def __init__(self, inner: Bidder) -> None:
        super().__init__(inner)
        self._curves: WinCurves | None = None

    def check(self, terms: Terms) -> None:
        self.inner.check(_second_price(terms))

    def fit(self, training: Training) -> None:
        episodes = training.episodes[-EPISODES_KEPT:]
        self._curves = WinCurves.of(episodes)
        episodes, terms = self._as_second_price(list(episodes), training.terms)
        self.inner.fit(replace(training, episodes=episodes, terms=terms))

    def finish(self, episode: Episode, terms: Terms) -> None:
        self._curves = self._curves.after(episode) if self._curves else WinCurves.of([episode])
        (episode,), terms = self._as_second_price([episode], terms)
        self.inner.finish(episode, terms)

    def learned(self) -> Arrays:
        return super().learned() | (self._curves._asdict() if self._curves else {})

    def restore(self, learned: Arrays) -> None:
        self._curves = WinCurves(*(learned[name] for name in WinCurves._fields)) if "levels" in learned else None
        super().restore(learned)

    def start(self, opening: Opening) -> None:
        super().start(opening)
        self.inner.start(msgspec.structs.replace(opening, terms=_second_price(opening.terms, opening.terms.max_bid)))
        self._shader: Shader | Search = Search(opening.terms.target)
        if self._curves:
            self._shader = Shader(self._curves, opening.terms.max_bid)
        elif opening.terms.max_bid < math.inf:  # which tells the scale of prices well enough
            self._shader = self._guess(min(opening.terms.max_bid, opening.terms.budget or math.inf) * SHARES_OF_MAX_BID)

    def decide(self, now: Progress) -> Orders:
        if self.opening.terms.auction != "first":
            return self.inner.decide(now)
        if isinstance(search := self._shader, Search):
            if not search.advance(now):
                return search.orders(now)
            self._shader = self._guess(np.array([search.price(now)]))
            now = msgspec.structs.replace(now, values=search.values)
        assert isinstance(self._shader, Shader)
        if now.answers is not None:
            self._shader.learn(now.answers, now.clock / self.opening.slots)
        if not isinstance(orders := self.inner.decide(now), Orders):
            return orders  # for `ask` to name the fault
        return msgspec.structs.replace(orders, shading=self._shader.shading)

    def _guess(self, prices: Floats) -> Shader:
        return Shader(WinCurves.around(prices, np.zeros(0)), self.opening.terms.max_bid, guessed=True)

    def _as_second_price(self, episodes: list[Episode], terms: Terms) -> tuple[list[Episode], Terms]:
        if not (curves := self._curves) or terms.auction != "first":
            return episodes, _second_price(terms)
        dearest = DEAREST * float(curves.centre)
        worths = Shader(curves, terms.max_bid).shading.worths
        thresholds = np.full((len(worths), len(curves.levels) + 1), 2 * dearest)
        thresholds[:, : worths.shape[1]] = np.minimum(worths, 2 * dearest)

        def repriced(episode: Episode) -> Episode:
            price = thresholds[curves.cells(episode.value, episode.price)]
            if episode.floor is not None:
                price = np.where(episode.price > episode.floor, price, episode.floor)
            return replace(episode, price=price, price_range=None)

        return list(map(repriced, episodes)), _second_price(terms, dearest)


def _second_price(terms: Terms, max_bid: float = math.inf) -> Terms:
    return msgspec.structs.replace(terms, auction="second", max_bid=max_bid) if terms.auction == "first" else terms
