import gzip

import pytest

from bidwright.errors import DataError
from bidwright.files.labels import parse_labels
from bidwright.files.numbers import parse_numbers

CLEAN = "item,reward,note\n007,1.5,a\nb c,2,b\n"
SAVED_OTHERWISE = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "aligned with spaces": 'item  reward note\n007   1.5\ta\n "b c"  2    b \n',
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "CR after the header only": CLEAN.replace("\n", "\r", 1),
    "no last line end": CLEAN.rstrip(),
    "BOM": "\ufeff" + CLEAN,
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),
    "capitals and spaces": " Item , REWARD ,note\n 007 , 1.5 ,a\nb c,2,b\n",
    "quotes": '"item","reward","note"\n"007","1.5","a,""x"""\n"b c","2",""\n',
    "spaces before quotes": 'note, item, reward\n"a,b", "007", 1.5\nc, "b c", 2\n',
    "stray quotes": 'item,reward,note\n007,1.5,5" wide\nb c,2,6" wide\n',
    "line break in a cell": 'item,reward,"a\nnote"\n007,1.5,"x\ny,3,z"\nb c,2,b\n',
    "title": 'Reward per item\n# "Exported" today, by hand\nitem,007\n\n' + CLEAN,
    "separator hint": "sep=,\n" + CLEAN,
    "blank rows": "item,reward,note\n\n007,1.5,a\n  \n,,\nb c,2,b\n\n\n",
    "rows of separators": CLEAN + ",,\n , , \n",
    "separators after the rows": "item,reward\n007,1.5,\nb c,2,\n",
    "separator after the header": "item,reward,\n007,1.5\nb c,2\n",
    "totals": CLEAN + "Total,3.5,\n",
    "short totals": CLEAN + "Grand total:,3.5\n\n",
    "unused column twice": "item,reward,x,x\n007,1.5,a,a\nb c,2,b,b\n",
}


@pytest.mark.parametrize("content", SAVED_OTHERWISE.values(), ids=SAVED_OTHERWISE)
def test_every_way_of_saving_gives_the_same_cells(load_text, content):
    columns = load_text(content)
    items = parse_labels(columns["item"])
    assert [items.names[code] for code in items.codes] == ["007", "b c"]
    assert parse_numbers([columns["reward"]])[0].cells.to_list() == [1.5, 2]


def test_an_item_named_total_is_data(load_text):
    assert load_text("item,reward\nTotal,1\nb,2\nTotal,3\n")["item"].cells.to_list() == ["Total", "b", "Total"]


@pytest.mark.parametrize(
    ("content", "line"),
    [
        ("Title\n\nitem,reward\na,1\nb,x\n", 5),
        ("item,reward\r\ra,1\r\rb,x\r", 5),
        ('item,reward\n"a\na",1\n\nb,x\n', 5),
    ],
)
def test_messages_give_the_line_of_an_editor(load_text, content, line):
    with pytest.raises(DataError, match=rf"table.csv, line {line} \(data row 1, .*'reward': 'x' is not a number"):
        parse_numbers([load_text(content)["reward"]])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (" \n\n", "is empty"),
        ("item,reward\n\n", "no rows"),
        ("item,reward", "no rows"),
        ("item,gain\na,1\n", "no column 'reward'. Its columns are: 'item', 'gain'"),
        ("item,reward,Reward\na,1,2\n", "more than one column named 'reward'"),
        ("1,2\n3,4\n", "starts with numbers"),
        ("item,reward,note\na,1,x\nb,1,234,x\n", "line 3: .* should have 3 cells, but has 4"),
        ("item,reward,note\na,1,\nb,1,234,\nc,1\n", "line 3: .* should have 3 cells, but has 4"),
        ("item,reward,note\na,1,x\nb,1\n", "line 3: .* should have 3 cells, but has 2"),
        ("item,reward\na,1,5\nb,2,5\n", "line 2: .* should have 2 cells, but has 3"),
        ('item,reward,note\na,1,"x\nb,2,y\n', "line 2: a quoted cell"),
        ("item,reward\ncafé,1\n".encode("latin-1"), "not UTF-8 text: it has the byte 0xe9"),
        (b"item,reward\n" + b"a,1\n" * 70_000 + b"\xe9,1\n", "not UTF-8"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], "damaged gzip"),
    ],
    ids=lambda case: case[:30],
)
def test_what_cannot_be_read_is_named(load_text, content, message):
    with pytest.raises(DataError, match=f"table.csv.*{message}"):
        load_text(content)
