"""The model's entry points, as machine code.

Numba takes microseconds to unpack a tuple of twenty arrays, which is more than a whole decision takes. So the model is
wrapped once in a handle, which passes as one pointer.
"""

from operator import attrgetter
from pathlib import Path

from numba import types
from numba.experimental import structref

from bidwright.bandit.actions import COMMON_COLUMN, Columns
from bidwright.bandit.contexts import Codes, Numbers
from bidwright.bandit.policies.auto import model as m
from bidwright.bandit.policies.auto import surface as gp
from bidwright.bandit.policies.auto.model import Model
from bidwright.bandit.policies.auto.rows import claim, find
from bidwright.bandit.policies.choice import draw
from bidwright.compiling import compiler, helper
from bidwright.learning import splitmix

compiled = compiler(Path(__file__).parents[1], splitmix.SOURCE)


@structref.register
class _HandleType(types.StructRef):
    pass


class Handle(structref.StructRefProxy):
    model: Model
    _numba_type_ = property(attrgetter("_type"))  # read twice in each call, and the inherited one runs Python code


structref.define_proxy(Handle, _HandleType, ["model"])


@compiled
def new_handle(model: Model) -> Handle:
    return Handle(model)  # type: ignore[no-untyped-call]


@helper
def _choose(model: Model, codes: Codes, numbers: Numbers, allowed: Columns, explore: float) -> tuple[int, float]:
    groups, cell_key = m.read_context(model, codes, numbers)
    cell = claim(model.cells, cell_key, 0)
    m.assess(model, groups, cell, numbers, allowed)
    place, probability = draw(model.work[m.SCORE], len(allowed), explore, model.dice)
    model.cells.numbers[cell, m.AWAITED, allowed[place]] += 1
    return allowed[place], probability


@compiled
def choose(handle: Handle, codes: Codes, numbers: Numbers, allowed: Columns, explore: float) -> tuple[int, float]:
    return _choose(handle.model, codes, numbers, allowed, explore)


@compiled
def learn(handle: Handle, codes: Codes, numbers: Numbers, action: int, reward: float, awaited: bool) -> None:
    m.update(handle.model, codes, numbers, action, reward, awaited)


@compiled
def choose_many(
    handle: Handle, codes: Codes, numbers: Numbers, allowed: Columns, explore: float, chosen: Columns, chances: Numbers
) -> None:
    model = handle.model
    for row in range(len(codes)):
        chosen[row], chances[row] = _choose(model, codes[row], numbers[row], allowed, explore)


@compiled
def learn_many(
    handle: Handle, codes: Codes, numbers: Numbers, actions: Columns, rewards: Numbers, awaited: bool
) -> None:
    model = handle.model
    for row in range(len(codes)):
        m.update(model, codes[row], numbers[row], int(actions[row]), rewards[row], awaited)


@compiled
def assess_many(
    handle: Handle, codes: Codes, numbers: Numbers, allowed: Columns, means: Numbers, chances: Numbers
) -> None:
    model = handle.model
    for row in range(len(codes)):
        groups, cell_key = m.read_context(model, codes[row], numbers[row])
        m.assess(model, groups, find(model.cells, cell_key), numbers[row], allowed)
        for place in range(len(allowed)):
            means[row, place], chances[row, place] = model.work[m.EXPECTED, place], model.work[m.SCORE, place]


@compiled
def retell(handle: Handle) -> None:
    """Teach a new surface what is on record, oldest first."""
    model = handle.model
    recorded, room = int(model.scales[m.RECORDED]), len(model.records)
    for number in range(max(recorded - room, 0), recorded):
        place = number % room
        column = int(model.record_columns[place])
        if column != COMMON_COLUMN:  # else of a retired action
            gp.extend(model.surface, gp.locate(model.surface, model.record_numbers[place]))
            gp.observe(model.surface, column, model.records[place, m.TARGET], model.records[place, m.TARGET_NOISE])
