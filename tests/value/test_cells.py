import math

import pytest

from bidwright.value import cells
from bidwright.value.cells import KEYS, key_of, number_of, tag_keys_of

SPELLINGS = {
    "whole": [300, 300.0, "300", "300.0", " 300 ", "0300", "+300", "3e2"],
    "real": [0.5, "0.50", ".5", "5e-1"],
    "zero": [0, -0.0, False, "false", "00"],
    "missing": [None, math.nan, "", " ", "null", "NaN", "N/A", []],
    "accent": ["caf\u00e9", "cafe\u0301"],
    "long id": [2**63 + 1, str(2**63 + 1)],
    "next long id": [2**63 + 2],
    "list": [[10006, 13866], ["10006", None, "13866"], "10006,13866"],
}


def test_spellings_of_one_cell_share_a_key_and_no_other_does():
    keys = [{key_of(cell) for cell in spellings} for spellings in SPELLINGS.values()]
    assert [len(each) for each in keys] == [1] * len(SPELLINGS)
    assert len(set.union(*keys)) == len(SPELLINGS)


def test_keys_are_the_standards_crc32():
    assert key_of(123456789.0) == 0xCBF43926
    assert key_of("The quick brown fox jumps over the lazy dog") == 0x414FA339


def test_tags_ignore_order_spaces_and_repeats():
    assert tag_keys_of("1, 2,01") == tag_keys_of([2.0, 1]) == {key_of(1), key_of(2)}


@pytest.mark.parametrize("cell", [None, "", "phone", math.inf, "inf", "1e999", "1_000", [1, 2], {}], ids=repr)
def test_what_is_no_finite_number_is_nan(cell):
    assert math.isnan(number_of(cell))


def test_the_memo_stays_small(monkeypatch):
    monkeypatch.setattr(cells, "_MOST_REMEMBERED", 10)
    assert [KEYS[f"cell {number}"] for number in range(50)] == [key_of(f"cell {number}") for number in range(50)]
    assert KEYS["x" * 1000] == key_of("x" * 1000)
    assert len(KEYS) <= 10
    assert "x" * 1000 not in KEYS
