import os
import sys
from pathlib import Path

import pytest

from tests.support.examples import snippets
from veriroute.sample.lakes import write_sample


@pytest.mark.parametrize("page", ["review", "invoices"])
def test_a_tutorial_runs_as_written(page, tmp_path):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    steps = snippets(f"docs/tutorials/{page}.md")
    assert sum(bool(step.printed) for step in steps) >= 3
    for step in steps:
        step.check(tmp_path, os.environ | {"PATH": path})


def test_the_python_page_runs_as_written(tmp_path, monkeypatch):
    write_sample(tmp_path / "data", labelled=10)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("VERIROUTE_SCORER__ENCODER", "none")
    names = {}
    for step in snippets("docs/python.md"):
        exec(step.code, names)
    assert (names["result"].facts["basis"] == "trusted").sum() == 30
    assert names["again"].facts.equals(names["result"].facts)
