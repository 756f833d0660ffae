import pytest

from bidwright.errors import DataError
from bidwright.files import json_lines
from bidwright.files.numbers import parse_numbers

ROW = '{"item":"a","reward":1}'


def rewards(columns):
    return parse_numbers([columns["reward"]])[0].cells.to_list()


@pytest.mark.parametrize(
    "text",
    [
        f'{ROW}\n{{"reward":2.5,"item":7}}',
        f'\ufeff{ROW}\r\n\r\n {{"item":"b","reward":"2.5","more":{{"a\\"":[1]}},"\\"":0}}\r\n',
        f'{ROW}\n{{"item":"b","reward":2.5}}\n{{"item":"c","reward":3',
    ],
    ids=["no last line end", "as Windows saves it", "torn"],
)
def test_rows(load_text, text):
    assert rewards(load_text(text)) == [1, 2.5]


def test_a_key_that_comes_late_is_a_column(load_text, monkeypatch):
    monkeypatch.setattr(json_lines, "_BLOCK_BYTES", 20)
    assert rewards(load_text('{"item":"a"}\n' * 200 + ROW)) == [None] * 200 + [1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f'{ROW}\n{{"item":"c","rew\n{ROW}\n', "line 2: it is not one JSON object"),
        (f'{ROW}\n{{"item":"c","rew\n', "line 2: it is not one JSON object"),
        (f"{ROW}\n[1]\n", "line 2: it is not one JSON object"),
        (f"{ROW}\n{ROW}{ROW}\n", "line 2: it is not one JSON object"),
        (f"[{ROW}]", "one JSON array"),
        (f'{ROW}\n\n{{"item":"b","reward":"x"}}\n', r"line 3 \(data row 1.* 'x' is not a number"),
    ],
    ids=["torn inside", "broken and ended", "list", "two objects", "array", "bad cell"],
)
def test_refusals(load_text, text, message):
    with pytest.raises(DataError, match=message):
        rewards(load_text(text))
