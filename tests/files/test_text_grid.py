import csv
import io

from hypothesis import given
from hypothesis import strategies as st

from bidwright.files.text_grid import measure_grid

CELLS = st.text('ab," ', max_size=40)


def written(rows):
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return io.BytesIO(text.getvalue().encode())


@given(st.lists(st.lists(CELLS, min_size=3, max_size=3), min_size=1, max_size=30))
def test_a_grid_is_counted_whatever_its_quotes_hold(rows):
    assert measure_grid(written(rows), ",", 3).rows == len(rows)


@given(st.lists(st.lists(CELLS, min_size=3, max_size=3), min_size=2, max_size=30), st.randoms())
def test_a_long_row_and_a_short_row_do_not_cancel(rows, random):
    long, short = random.sample(rows, 2)
    long.append(short.pop())
    assert measure_grid(written(rows), ",", 3) is None


def test_lines_are_counted_across_blocks():
    grid = measure_grid(io.BytesIO(b"12,3\n" * 300_000 + b"4,5\n\n"), ",", 2)
    assert (grid.rows, grid.last_line) == (300_001, b"4,5")
