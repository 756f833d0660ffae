import numpy as np
import pytest

from bidwright.bandit.contexts import Encoder, category_code
from bidwright.errors import DataError


@pytest.mark.parametrize("count", [2, 20])
def test_known_names_keep_their_places_and_checks(count):
    rng, names = np.random.default_rng(0), [f"n{place}" for place in range(count)]
    encoder = Encoder(["zone"], names)
    for _ in range(50):
        numbers = rng.integers(-3, 4, count) * rng.choice([1, 0.5])
        context = {names[at]: numbers[at].item() for at in rng.permutation(count) if numbers[at]}
        codes, encoded = encoder.encode(context | {"zone": [3, "3"][rng.integers(2)]})
        assert (codes.tolist(), encoded.tolist()) == ([category_code("zone", "3")], numbers.tolist())
    for bad in (np.nan, np.inf, -(10**400), "many", [1]):
        with pytest.raises(DataError, match="n0"):
            encoder.encode({"n0": bad})
