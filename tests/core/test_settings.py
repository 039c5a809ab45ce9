from pathlib import Path

import pytest

from veriroute.errors import VerirouteError
from veriroute.runtime.home import Home, saved_settings
from veriroute.settings.file import load_settings
from veriroute.settings.reference import reference


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8"):
        (tmp_path / "veriroute.toml").write_text(text, encoding=encoding)
        return load_settings(tmp_path / "veriroute.toml")

    return load


def test_a_variable_overrides_one_key_of_the_file(load, monkeypatch):
    monkeypatch.setenv("VERIROUTE_AGENTS__ANN__CAPACITY", "7")
    monkeypatch.setenv("VERIROUTE_ASSIGNER__WINDOW", "2m")
    settings = load("[agents.ann]\ntrusted = true\ncapacity = 400")
    assert (settings.agents["ann"].capacity, settings.agents["ann"].trusted) == (7, True)
    assert settings.assigner.window == 120


def test_paths_are_relative_to_the_file(load, tmp_path):
    settings = load('[agents.ann]\r\nkind = "replay"\r\nfile = "a.jsonl"', "utf-8-sig")
    assert settings.agents["ann"].file == tmp_path / "a.jsonl"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[agents.ann]\ncapcity = 3", r"agents.ann.capcity: unknown key \(did you mean capacity"),
        ("[assiner]", "assiner: unknown key"),
        ('_env_file = "x"', "_env_file: unknown key"),
        ('[assigner]\nwindow = "soon"', "assigner.window: write a duration"),
        ('[agents.ann]\nfile = "a.jsonl"', "go together"),
        ("[agents.ann]\ncapacity = -1", "agents.ann.capacity"),
        ("[scorer", "line 1|end of document"),
    ],
)
def test_a_mistake_is_named(load, text, message):
    with pytest.raises(VerirouteError, match=message):
        load(text)


def test_a_home_remembers_its_settings_but_no_secret(load, tmp_path):
    settings = load('[redis]\npassword = "hunter2"\n[agents.ann]\nlease = "1h"')
    Home(tmp_path / "home", settings).save_settings()
    assert saved_settings(tmp_path / "home").agents == settings.agents
    files = [path for path in (tmp_path / "home").rglob("*") if path.is_file()]
    assert not any(b"hunter2" in path.read_bytes() for path in files)


def test_the_reference_page_is_current():
    page = Path(__file__).parents[2] / "docs" / "settings.md"
    assert page.read_text(encoding="utf-8") == reference(), "run `make generated`"
