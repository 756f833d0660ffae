from decimal import Decimal

import pytest

from bidwright.errors import DataError
from bidwright.files.numbers import parse_numbers


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1", " 2.5 ", "1E-3", ".5", "+4", ""], [1, 2.5, 0.001, 0.5, 4, None]),
        (["1.234", "7"], [1.234, 7]),
        (["1,234", "0,5"], [1.234, 0.5]),
        (["1,234", "0.5"], [1234, 0.5]),
        (["1.234", "1.234,5", "1,5e-3"], [1234, 1234.5, 0.0015]),
        (["1,234", "1,234,567"], [1234, 1234567]),
        (["1\u00a0234,5", "1 234"], [1234.5, 1234]),
        (["1'234.5"], [1234.5]),
        ([Decimal("1.25")], [1.25]),
    ],
)
def test_spellings(column, cells, numbers):
    assert parse_numbers([column(cells)])[0].cells.to_list() == numbers


@pytest.mark.parametrize(("other", "number"), [("0,002", 1.234), ("0.002", 1234)])
def test_another_column_of_text_settles_the_mark(column, other, number):
    assert parse_numbers([column(["1,234"]), column([other], "y")])[0].cells.to_list() == [number]


def test_a_column_of_floats_settles_nothing(column):
    with pytest.raises(DataError, match="ambiguous"):
        parse_numbers([column(["1,234"]), column([0.5], "y")])


def test_a_point_is_ambiguous_between_semicolons(load_text):
    with pytest.raises(DataError, match=r"line 3 .* '1.234' is ambiguous"):
        parse_numbers([load_text("item;reward\na;950\nb;1.234\n")["reward"]])


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["7", "1,234"], "row 1 .* '1,234' is ambiguous"),
        (["0.5", "0,5", "1.5"], "row 1 .* '0,5' has another decimal mark"),
        (["1", "$2"], r"row 1 .* '\$2' is not a number"),
        (["1", "n/a"], "row 1 .* 'n/a' is not a number"),
        (["12,34,5"], "not a number"),
        (["5%"], "not a number"),
        (["x" * 1000], r"'x{60}\.\.\.' is not"),
        ([True], "holds Boolean, not numbers"),
        ([[1]], "holds List"),
    ],
)
def test_refusals(column, cells, message):
    with pytest.raises(DataError, match=message):
        parse_numbers([column(cells)])
