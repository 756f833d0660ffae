import numpy as np

from bidwright.learning.splitmix import STRIDE, scramble, uniform


def test_it_gives_the_reference_generators_first_words():
    states = np.uint64(1234567) + STRIDE * np.arange(1, 4, dtype=np.uint64)
    assert scramble(states).tolist() == [6457827717110365317, 3203168211198807973, 9817491932198370423]
    with np.errstate(over="ignore"):
        assert uniform(states[0]) == (6457827717110365317 >> 11) / 2**53
