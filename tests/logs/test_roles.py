import pytest

from bidwright.errors import DataError, SettingsError
from bidwright.logs.names import parse_columns
from bidwright.logs.reading import read_log

DAY = ["2024-01-31"]


def columns_of(cells, **options):
    return read_log(cells, **options).reading.columns


def test_usual_names(write):
    text = "Export\nTimestamp,Campaign ID,win_price,Bid-Floor,predicted ctr,clicks\n2024-01-31,a,5,7,0.5,1\n"
    (episode,) = read_log(write("log.csv", text)).campaigns["a"]
    assert (episode.name, *episode.price, *episode.value, *episode.click) == ("2024-01-31", 7, 0.5, 1)


def test_an_exact_name_wins():
    assert columns_of({"price": [1], "payprice": [2], "value": [1], "timestamp": DAY})["price"] == "price"


def test_nothing_is_guessed_beside_a_whole_set_of_exact_names(caplog):
    cells = {"price": [1], "value": [1], "time": DAY, "advertiser": ["a"], "slotprice": ["1-10"]}
    assert list(columns_of(cells)) == ["price", "value", "time"]
    assert "--column 'campaign=advertiser'" in caplog.text
    log = read_log(cells, columns={"campaign": "Advertiser", "floor": None})
    assert (list(log.campaigns), log.reading.notes) == (["a"], [])


def test_two_usual_names_need_a_choice():
    cells = {"payprice": [1], "win_price": [2], "value": [1], "time": DAY}
    with pytest.raises(DataError, match=r"'payprice' and 'win_price' could each be the price.*--column"):
        read_log(cells)
    assert columns_of(cells, columns={"price": "win_price"})["price"] == "win_price"


def test_a_named_column_wins_and_gives_up_its_own_role(write):
    path = write("log.csv", "My report\nprice,paid,when\n0.5,3,2024-01-31\n")
    columns = parse_columns(["price=paid", " Value = price", "time=when"])
    (episode,) = read_log(path, columns=columns).campaigns["default"]
    assert (*episode.price, *episode.value) == (3, 0.5)


def test_a_named_time_wins_over_slots():
    cells = {"price": [1], "value": [1], "episode": [1], "slot": [1], "when": DAY}
    assert read_log(cells, columns={"time": "when"}).has_times


def test_a_bad_cell_under_a_usual_name_says_how_to_choose_another_column():
    with pytest.raises(DataError, match=r"column 'slotprice': '1-10' .* --column floor="):
        read_log({"payprice": [1], "value": [1], "time": DAY, "slotprice": ["1-10"]})


@pytest.mark.parametrize(
    ("pairs", "error", "message"),
    [
        (["price"], SettingsError, "has no '='"),
        (["price=a", "price=b"], SettingsError, "twice"),
        (["paid=price"], SettingsError, "a log has no column 'paid'"),
        (["price=value", "value=value"], SettingsError, "two meanings"),
        (["price=absent"], DataError, "no column 'absent'. Its columns are"),
    ],
)
def test_bad_mappings(pairs, error, message):
    with pytest.raises(error, match=message):
        read_log({"price": [1], "value": [1], "time": DAY}, columns=parse_columns(pairs))
