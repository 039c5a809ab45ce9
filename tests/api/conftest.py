import json

import pytest
from typer.testing import CliRunner

from veriroute.cli import app


@pytest.fixture(autouse=True)
def without_text(monkeypatch):
    monkeypatch.setenv("VERIROUTE_SCORER__ENCODER", "none")


@pytest.fixture
def command(tmp_path):
    """Runs a command on a home of the test's own, and gives what it printed."""

    def run(*arguments):
        done = CliRunner().invoke(app, [*map(str, arguments), "--home", str(tmp_path / "home")])
        assert done.exit_code == 0, (done.stderr, done.exception)
        return done.stdout

    return run


@pytest.fixture
def exported(command):
    def export(data, *options):
        command("run", data, "--until-idle")
        return [json.loads(line) for line in command("export", *options).splitlines()]

    return export
