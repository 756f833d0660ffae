"""The `auto` policy: keeps the model's arrays, and does its upkeep between decisions."""

from typing import Any

import numpy as np

from bidwright.bandit.actions import COMMON_COLUMN, Columns, Effects
from bidwright.bandit.contexts import Features, Numbers
from bidwright.bandit.policies.auto import compiled
from bidwright.bandit.policies.auto import model as m
from bidwright.bandit.policies.auto import surface as gp
from bidwright.bandit.policies.auto.model import Model
from bidwright.bandit.policies.auto.rows import GROUP, USED, new_rows, saved_rows
from bidwright.bandit.policies.auto.scales import first_priors, first_scales, refit_variances
from bidwright.bandit.policies.auto.surface import Surface
from bidwright.bandit.policies.base import Policy, Setup, grown
from bidwright.files.models import Arrays, part_of, require

RECORDS = 4096
RESCALE_AT = (8, 32, 128, RECORDS)  # records, at which the surface is made anew on scales that they show
AMPLITUDE = 0.45
LEAST_NOISE = 1e-5
_PLAIN_ARRAYS = ("priors", "scales", "record_numbers", "record_columns", "records")


class AutoPolicy(Policy):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._explore = setup.explore
        self._learned = self._last_upkeep = self._rescaled_at = self._numbers = 0
        self._next_upkeep = RESCALE_AT[0]
        self._model: Model | None = None

    def set_actions(self, effects: Effects) -> None:
        columns, old = len(effects.kinds), self._model
        if old is None:
            self._adopt(self._blank_model(effects))
        elif columns == old.work.shape[1]:
            self._adopt(old._replace(effects=effects))
        else:
            shared, cells = (
                new_rows(rows.numbers.shape[1], columns, saved_rows(rows)) for rows in (old.shared, old.cells)
            )
            model = old._replace(effects=effects, shared=shared, cells=cells, work=np.zeros((m.SCORE + 1, columns)))
            if len(old.surface.whitening) > 3 * gp.basis_size(columns):
                self._model = model
                self._rescale(np.zeros((0, self._numbers)))  # on a smaller basis
            else:
                self._adopt(model._replace(surface=gp.widened(old.surface, columns)))

    def forget(self, column: int) -> None:
        model = self.model
        for rows in (model.shared, model.cells):
            rows.numbers[: rows.counters[USED], :, column] = 0
        gp.reset(model.surface, column)
        model.record_columns[model.record_columns == column] = COMMON_COLUMN

    def choose(self, features: Features, allowed: Columns) -> tuple[int, float]:
        return compiled.choose(self._handle, features[0], features[1], allowed, self._explore)

    def learn(self, features: Features, column: int, reward: float, awaited: bool) -> None:
        codes, numbers = features
        if len(numbers) > self._numbers:
            self._rescale(numbers[None])
        compiled.learn(self._handle, codes, numbers, column, reward, awaited)
        self._learned += 1
        if self._learned >= self._next_upkeep:
            self._upkeep()

    def assess(self, features: Features, allowed: Columns) -> tuple[Numbers, Numbers]:
        means, chances = self.assess_many(Features(features.codes[None], features.numbers[None]), allowed)
        return means[0], chances[0]

    def choose_many(self, features: Features, allowed: Columns) -> tuple[Columns, Numbers]:
        chosen, chances = np.empty(len(features.codes), np.int32), np.empty(len(features.codes))
        compiled.choose_many(self._handle, *features, allowed, self._explore, chosen, chances)
        return chosen, chances

    def assess_many(self, features: Features, allowed: Columns) -> tuple[Numbers, Numbers]:
        means, chances = np.empty((2, len(features.codes), len(allowed)))
        compiled.assess_many(self._handle, *features, allowed, means, chances)
        return means, chances

    def learn_many(self, features: Features, columns: Columns, rewards: Numbers, awaited: bool) -> None:
        codes, numbers = features
        if len(rewards) and numbers.shape[1] > self._numbers:
            self._rescale(numbers[:1])
        start = 0
        while start < len(rewards):
            rows = slice(start, min(start + self._next_upkeep - self._learned, len(rewards)))
            compiled.learn_many(self._handle, codes[rows], numbers[rows], columns[rows], rewards[rows], awaited)
            start, self._learned = rows.stop, self._learned + rows.stop - start
            if self._learned >= self._next_upkeep:
                self._upkeep()

    def learned(self) -> Arrays:
        model = self.model
        parts = {
            "shared": saved_rows(model.shared),
            "cells": saved_rows(model.cells),
            "surface": model.surface._asdict(),
        }
        return {
            **{f"{part}.{name}": array for part, arrays in parts.items() for name, array in arrays.items()},
            **{name: getattr(model, name) for name in _PLAIN_ARRAYS},
            "clock": np.array([self._learned, self._last_upkeep, self._next_upkeep, self._rescaled_at]),
        }

    def restore(self, learned: Arrays) -> None:
        columns = self.model.work.shape[1]
        parts: dict[str, Any] = {name: learned[name] for name in _PLAIN_ARRAYS}
        parts["shared"] = new_rows(2, columns, part_of(learned, "shared."))
        parts["cells"] = new_rows(4, columns, part_of(learned, "cells."))
        self._adopt(self._checked(self.model._replace(surface=Surface(**part_of(learned, "surface.")), **parts)))
        self._learned, self._last_upkeep, self._next_upkeep, self._rescaled_at = learned["clock"].tolist()

    def _checked(self, restored: Model) -> Model:
        blank, surface = self.model, restored.surface
        columns, count = blank.work.shape[1], len(surface.centre)
        shapes = {name: getattr(blank, name).shape for name in _PLAIN_ARRAYS} | {"record_numbers": (RECORDS, count)}
        require(
            shapes=[getattr(restored, name).shape == shape for name, shape in shapes.items()],
            types=[getattr(restored, name).dtype == getattr(blank, name).dtype for name in shapes],
            surface=gp.is_sound(surface, columns),
            actions=(restored.record_columns >= 0) & (restored.record_columns < columns),
            variances=(restored.priors >= 0).all() and (restored.scales >= 0).all(),
        )
        for rows in (restored.shared, restored.cells):
            labels = rows.labels[: rows.counters[USED]]
            require(labels=(labels[:, GROUP:] >= 0).all() and labels[:, GROUP].max() < len(blank.priors))
        return restored

    @property
    def model(self) -> Model:
        assert self._model, "set_actions comes first"
        return self._model

    def _blank_model(self, effects: Effects) -> Model:
        columns, priors = len(effects.kinds), first_priors()
        return Model(
            effects,
            shared=new_rows(2, columns),
            cells=new_rows(4, columns),
            surface=gp.new_surface(np.zeros((0, 0)), columns, AMPLITUDE),
            priors=priors,
            scales=first_scales(),
            record_numbers=np.zeros((RECORDS, 0)),
            record_columns=np.zeros(RECORDS, np.int32),
            records=np.zeros((RECORDS, 2)),
            dice=self.dice,
            work=np.zeros((m.SCORE + 1, columns)),
            keys=np.zeros(len(priors), np.int64),
        )

    def _adopt(self, model: Model) -> None:
        self._model, self._handle, self._numbers = model, compiled.new_handle(model), len(model.surface.centre)

    def _upkeep(self) -> None:
        """Its cost is spread thin: it comes each time the data has grown by a share, or a share has been forgotten."""
        model, half_life = self.model, self.setup.half_life
        period = max(self._learned // 6, 8)
        if half_life:
            self._fade(0.5 ** ((self._learned - self._last_upkeep) / half_life))
            period = min(period, max(int(half_life / 8), 8))
        refit_variances(model, first_priors())
        model.scales[m.NOISE] = max(model.scales[m.NOISE], LEAST_NOISE)
        # Early errors were judged under poor beliefs, so the noise follows the later ones.
        model.scales[m.NOISE_WEIGHT] = max(model.scales[m.NOISE_WEIGHT] * 0.85, 1)
        is_due = any(self._rescaled_at < count <= model.scales[m.RECORDED] for count in RESCALE_AT)
        if is_due or (self._rescaled_at >= RECORDS and gp.is_outgrown(model.surface, model.record_numbers)):
            self._rescale(np.zeros((0, self._numbers)))
        self._last_upkeep, self._next_upkeep = self._learned, self._learned + period

    def _fade(self, kept: float) -> None:
        model = self.model
        model.cells.numbers[: model.cells.counters[USED], m.COUNT : m.TOTAL + 1] *= kept
        # A change of tastes first looks like noise, and old rewards must not outweigh new ones for having been calmer.
        noise = model.scales[m.NOISE] + model.scales[m.CELL_VARIANCE] + 0.02
        kept *= min(model.scales[m.FADED_NOISE] / noise, 1)
        model.scales[m.FADED_NOISE] = max(noise, model.scales[m.FADED_NOISE] * kept**0.5)
        model.shared.numbers[: model.shared.counters[USED]] *= kept
        model.records[:, m.TARGET_NOISE] = np.minimum(model.records[:, m.TARGET_NOISE] / max(kept, 1e-9), 1e9)
        gp.fade(model.surface, kept)

    def _rescale(self, newest: Numbers) -> None:
        """Make the surface anew from the records. `newest` may have numbers that they lack."""
        model = self.model
        numbers = grown(model.record_numbers, (RECORDS, newest.shape[1]))
        recorded = int(model.scales[m.RECORDED])
        self._rescaled_at = 0 if len(newest) else recorded  # a new number's scale is not known yet
        # Where rewards are rare, they can't vary by much more than their mean.
        amplitude = min(AMPLITUDE, 1.5 * (model.scales[m.REWARDS] + 10) / (self._learned + 1))
        noise = model.scales[m.NOISE] if recorded >= RECORDS else 0.0  # until then, it is mostly our own ignorance
        surface = gp.new_surface(np.vstack([numbers[:recorded], newest]), model.work.shape[1], amplitude, noise)
        self._adopt(model._replace(surface=surface, record_numbers=numbers))
        compiled.retell(self._handle)
