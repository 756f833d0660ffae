import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from bidwright.market.searching import count_up_to, counts_below, counts_up_to


@given(st.lists(st.integers(0, 9), max_size=20))
def test_the_counts_are_numpys(items):
    ascending, limits = np.sort(np.array(items, float)), np.r_[np.arange(-1, 11, 0.5).repeat(3), np.inf]
    assert counts_below(ascending, limits).tolist() == ascending.searchsorted(limits).tolist()
    expected = ascending.searchsorted(limits, "right").tolist()
    assert counts_up_to(ascending, limits).tolist() == [count_up_to(ascending, limit) for limit in limits] == expected
