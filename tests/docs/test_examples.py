import io
import os
import re
import shlex
import sys
from contextlib import redirect_stdout
from pathlib import Path

import pytest
from typer.testing import CliRunner

from tests.support.examples import snippets
from veriroute.cli import app
from veriroute.sample.lakes import write_sample
from veriroute.telemetry.logs import configure_logs

PLAIN_COMMAND = re.compile(r"^(veriroute [\w .-]*)$", re.M)


def output_of(step):
    """What needs no shell runs in this process, which spares its start."""
    if step.language == "python":
        with redirect_stdout(io.StringIO()) as printed:
            exec(step.code, {})
        return printed.getvalue()
    path, output = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}", ""
    for part in filter(str.strip, PLAIN_COMMAND.split(step.code)):
        if PLAIN_COMMAND.fullmatch(part):
            done = CliRunner().invoke(app, shlex.split(part)[1:])
            assert done.exit_code == 0, (part, done.output, done.exception)
        else:
            done = step._replace(code=part).run(Path.cwd(), os.environ | {"PATH": path})
        output += done.stdout
    return output


@pytest.mark.parametrize("page", ["review", "invoices"])
def test_a_tutorial_runs_as_written(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    configure_logs()
    steps = snippets(f"docs/tutorials/{page}.md")
    assert sum(bool(step.printed) for step in steps) >= 3
    for step in steps:
        step.check(output_of(step))


def test_the_python_page_runs_as_written(tmp_path, monkeypatch):
    write_sample(tmp_path / "data", labelled=10)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("VERIROUTE_SCORER__ENCODER", "none")
    names = {}
    for step in snippets("docs/python.md"):
        exec(step.code, names)
    assert (names["result"].facts["basis"] == "trusted").sum() == 30
    assert names["again"].facts.equals(names["result"].facts)
