import re
from pathlib import Path

import pytest

from bidwright import Lineup
from bidwright.files.settings import read_settings
from bidwright.serve.bidding.plan import make_plans
from bidwright.serve.config import Config

ROOT = Path(__file__).parents[1]
PAGES = {page.name: page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}


def examples(name):
    return re.findall(r"```python\n(.*?)```", PAGES[name].read_text(encoding="utf-8"), re.DOTALL)


@pytest.mark.parametrize("name", [name for name in PAGES if examples(name)])
def test_a_pages_python_runs_and_prints(name, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exec("\n".join(examples(name)), {"__name__": "example"})
    assert capsys.readouterr().out


@pytest.mark.parametrize("name", PAGES)
def test_links_lead_to_pages(name):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", PAGES[name].read_text(encoding="utf-8"))
    assert [target for target in targets if not (PAGES[name].parent / target).exists()] == []


@pytest.mark.parametrize(("name", "shape"), [("arena.md", Lineup), ("serving.md", Config)], ids=["arena", "serving"])
def test_a_pages_settings_are_sound(name, shape, tmp_path, monkeypatch):
    monkeypatch.setenv("ADX_SECRET", "secret")
    (text,) = re.findall(r"```toml\n(.*?)```", PAGES[name].read_text(encoding="utf-8"), re.DOTALL)
    (tmp_path / "settings.toml").write_text(text)
    settings = read_settings(tmp_path / "settings.toml", shape)
    assert make_plans(settings, None, False) if shape is Config else settings.advertisers
