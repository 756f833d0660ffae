import re
from pathlib import Path

import pytest

from bidwright.errors import SettingsError
from bidwright.serve.worker import Launch, read_setup
from tests.serve.service import campaign

EXAMPLE = re.search(r"```toml\n(.*?)```", (Path(__file__).parents[2] / "docs/serving.md").read_text(), re.DOTALL)[1]
TARGET = "target_cpc = 1.5"
MISTAKES = [
    ("[[campaigns]]", "[campaigns]", "double brackets"),
    ("[[campaigns.creatives]]", "[[creatives]]", "under [[campaigns.creatives]]"),
    ("budget = 500", 'budget = "$500"', "budget`. Give a bare number"),
    ("budget = 500", "daily_budget = 500", "spelling"),
    ("click_rate = 0.002", 'click_rate = "0.2%"', "Give a share"),
    ('id = "shoes"', 'id = "a/b"', "not valid - at `$.campaigns[0].id`"),
    ("https://bids.example.com", "https://[bids", "url is"),
    (TARGET, 'hours = "9-17"', "List each hour"),
    (TARGET, 'end = "31/01/2027"', "2027-01-31"),
    (TARGET, 'currency = "EUR"', "top of the file"),
    (TARGET, 'countries = ["DEU"]', "[campaigns.targeting]"),
    (TARGET, 'targeting = {countries = ["Germany"]}', '["DEU", "USA"]'),
    (TARGET, 'bidder = "ocpc"', "Give `target_cpa`"),
]


@pytest.mark.parametrize(("right", "wrong", "mend"), MISTAKES)
def test_a_usual_mistake_is_named_with_its_mend(right, wrong, mend, tmp_path, monkeypatch):
    monkeypatch.setenv("ADX_SECRET", "secret")
    (path := tmp_path / "serve.toml").write_text(EXAMPLE)
    launch = Launch(str(path), "", str(tmp_path))
    assert read_setup(launch, {}).plans
    path.write_text(EXAMPLE.replace(right, wrong))
    with pytest.raises(SettingsError, match=re.escape(mend)):
        read_setup(launch, {})


def test_a_domain_may_be_given_with_a_wildcard(serve):
    service = serve(campaign(targeting={"excluded_domains": ["*.ugly.example", ".bad.example"]}))
    assert [bool(service.bid(site={"domain": f"a.{name}.example"})) for name in ("ugly", "bad", "fine")] == [0, 0, 1]


def test_countries_in_two_letters_get_a_warning(serve, caplog):
    serve(campaign(targeting={"countries": ["DE"]}))
    assert "three letters" in caplog.text


def test_a_secret_may_be_pasted_into_the_url_as_it_is(serve):
    service = serve(exchange={"secret": "a+b/c="})
    assert [service.offer(key=key).status for key in ("a+b/c=", "a%2Bb%2Fc%3D", "ab/c=")] == [200, 200, 401]
