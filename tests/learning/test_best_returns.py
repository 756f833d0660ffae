import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from bidwright.learning.best_returns import BestReturns


def record(table, keys, returns=None):
    keys = np.array(keys)
    table.record(keys, keys[:, None], keys, np.zeros(len(keys)) if returns is None else np.array(returns))


def contents(table):
    states, actions, returns = table.sample((2000,), np.random.default_rng(0))
    assert np.array_equal(states[:, 0], actions)
    return dict(zip(actions.tolist(), returns.tolist(), strict=True))


ROUNDS = st.lists(st.lists(st.tuples(st.integers(0, 19), st.integers(-9, 9)), min_size=1), min_size=1, max_size=6)


@given(ROUNDS)
def test_with_room_it_keeps_each_keys_best_return(rounds):
    table, best = BestReturns(20, 1, half_life=3), {}
    for entries in rounds:
        record(table, *zip(*entries, strict=True))
        for key, returned in entries:
            best[key] = max(best.get(key, returned), returned)
    assert contents(table) == best


@given(ROUNDS)
def test_it_stays_within_its_bound(rounds):
    table, seen = BestReturns(5, 1, half_life=3), set()
    for entries in rounds:
        record(table, *zip(*entries, strict=True))
        seen.update(entries)
        assert len(table) == len(contents(table)) == min(5, len(dict(seen)))
        assert set(contents(table).items()) <= seen


def survivors(half_life):
    table = BestReturns(2, 1, half_life)
    for keys in ([1, 1, 1], [2], [3]):  # 1 is the more frequent, and 2 the more recent
        record(table, keys)
    return set(contents(table))


def test_eviction_weighs_frequency_against_recency():
    assert survivors(half_life=100) == {1, 3}
    assert survivors(half_life=0.1) == {2, 3}
