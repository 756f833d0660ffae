"""Model files that have been altered, and given a checksum to match."""

import random
from itertools import product

import numpy as np
import pytest

import bidwright
from bidwright.bandit import Bandit
from bidwright.errors import BidwrightError, ModelError
from bidwright.files.models import read_model, write_model
from tests.markets import random_table

TABLE = random_table()
FEATURED = TABLE.drop("value").with_columns(site=TABLE["click"] + TABLE["price"] % 2)
MODELS = {
    "auto": (TABLE, {}),
    "rlb": (TABLE, {}),
    "lp": (TABLE, {}),
    "pid": (TABLE, {"auction": "first", "target_cpc": 5000}),
    "ocpm": (TABLE, {"target_cpc": 5000}),
    "bslb": (FEATURED, {}),
}
ALTERATIONS = (
    lambda array: array.ravel()[:0],
    lambda array: array.ravel()[1:],
    lambda array: array.sum(dtype=array.dtype),
    lambda array: np.stack([array, array]),
    lambda array: np.full(array.shape, np.nan),
    lambda array: np.full_like(array, 100) * -7 if array.dtype.kind in "if" else array,
)


def places(node):
    for key in node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ():
        yield node, key
        yield from places(node[key])


@pytest.mark.parametrize("bidder", MODELS)
def test_an_altered_model_keeps_the_budget_or_is_refused(tmp_path, bidder):
    (log, terms), rng, refused = MODELS[bidder], random.Random(0), 0
    bidwright.train(log, bidder, budget=900, **terms).save(tmp_path / "sound")
    for _ in range(40):
        description, arrays = read_model(tmp_path / "sound", "bidder", dict)
        if rng.random() < 0.5:
            node, key = rng.choice(list(places(description)))
            node[key] = rng.choice([None, 0, -1, 10**9, "x", [], {}])
        else:
            name = rng.choice(sorted(arrays))
            arrays[name] = rng.choice(ALTERATIONS)(arrays[name])
        write_model(tmp_path / "altered", "bidder", description, arrays)
        try:
            rows = bidwright.backtest(log, model=tmp_path / "altered").rows
        except BidwrightError:
            refused += 1
        else:
            assert all(row.cost <= row.budget and row.value >= 0 for row in rows)
    assert refused >= 10


@pytest.mark.parametrize("policy", ["auto", "thompson"])
def test_an_altered_bandit_works_or_is_refused(tmp_path, policy):
    def use(bandit):
        for number in range(12):
            bandit.learn(bandit.choose({"page": "ab"[number % 2], "basket": number}), number % 3 == 0)
        bandit.learn_batch([0, 1], [1, 0])

    sound, refused = Bandit({"a": {"price": 1.0}, "b": {"price": 2.0}}, policy, seed=0), 0
    sound.choose({"page": "a", "basket": 1})
    sound.choose_batch([{"page": "b", "basket": 2}] * 3)
    use(sound)
    sound.save(tmp_path / "sound")
    description, arrays = read_model(tmp_path / "sound", "bandit", dict)
    for name, alter in product(arrays, ALTERATIONS[:4]):
        write_model(tmp_path / "altered", "bandit", description, arrays | {name: alter(arrays[name])})
        try:
            use(Bandit.load(tmp_path / "altered"))
        except ModelError:
            refused += 1
    assert refused > 2 * len(arrays)


def test_a_model_with_no_campaign_is_refused_as_it_is_opened(tmp_path):
    bidwright.train(TABLE, "flb", budget=900).save(path := tmp_path / "model")
    description, arrays = read_model(path, "bidder", dict)
    write_model(path, "bidder", description | {"campaigns": []}, arrays)
    with pytest.raises(ModelError, match="no campaign"):
        bidwright.load(path)
