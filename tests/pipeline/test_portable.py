"""The API and the embedded command, within the limits of other systems than Linux."""

import os
import pkgutil
import subprocess
import sys

import pytest

from tests.originals.files import pdf_bytes
from tests.support.examples import ROOT, snippets
from tests.support.folds import replayed
from tests.support.processes import ENVIRONMENT
from veriroute.cli import commands
from veriroute.cli.catalogue import SUMMARIES, module_of
from veriroute.sample.lakes import write_sample

FOREIGN = {
    "PYTHONPATH": os.pathsep.join([str(ROOT / "tests/support/foreign"), str(ROOT / "services")]),
    "PYTHONWARNDEFAULTENCODING": "1",
}


@pytest.fixture
def python(tmp_path):
    def run(*arguments):
        done = subprocess.run(
            [sys.executable, *arguments],
            cwd=tmp_path,
            env=os.environ | ENVIRONMENT | FOREIGN,
            capture_output=True,
            text=True,
            check=False,
        )
        assert done.returncode == 0, done.stderr
        return done

    return run


def test_the_readme_runs_without_unix(python):
    example = snippets("README.md")[1]
    example.check(
        python("-c", f"import os; assert not hasattr(os, 'getuid')\n{example.code}").stdout
    )


def test_a_folder_is_run_and_exported_without_unix_or_cbc(python, tmp_path):
    data = tmp_path / "data"
    write_sample(data, documents=12, labelled=0)
    (data / "veriroute.toml").write_text(replayed("expert", trusted=True, capacity=5))
    (data / "originals").mkdir()
    (data / "originals" / "scan.pdf").write_bytes(pdf_bytes([["a page"]]))

    said = python("-m", "veriroute", "run", "data", "--until-idle").stderr
    python("-m", "veriroute", "export", "--out", "facts.xlsx")

    assert list((tmp_path / ".veriroute").rglob("pages"))
    assert " 5 verdicts" in said
    assert "greedily" not in said
    assert (tmp_path / "facts.xlsx").exists()


def test_help_lists_every_command_and_imports_none(python):
    modules = {module.name for module in pkgutil.iter_modules(commands.__path__)}
    assert modules == set(map(module_of, SUMMARIES))
    done = python("-X", "importtime", "-m", "veriroute", "--help")
    assert all(f" {name} " in done.stdout for name in SUMMARIES)
    assert not [name for name in ("cli.commands", "numpy", "pydantic") if name in done.stderr]
