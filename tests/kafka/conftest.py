import json
import sys

import pytest
from pydantic import BaseModel, SecretStr

from tests.support.processes import ROOT, Process
from veriroute.runtime.home import Home


def environment_of(section, prefix="VERIROUTE_"):
    """The variables that give another process these settings, secrets included."""
    variables = {}
    for name in section.model_fields_set:
        variable, value = prefix + name.upper(), getattr(section, name)
        if isinstance(value, BaseModel):
            variables |= environment_of(value, f"{variable}__")
        elif isinstance(value, dict):
            variables[variable] = json.dumps({key: {} for key in value})
        else:
            variables[variable] = (
                value.get_secret_value() if isinstance(value, SecretStr) else str(value)
            )
    return variables


@pytest.fixture
def open_home(tmp_path):
    homes = []

    def open_with(settings, folder="home"):
        homes.append(Home(tmp_path / folder, settings))
        return homes[-1]

    yield open_with
    for home in homes:
        home.close()


@pytest.fixture
def home(open_home, kafka_settings):
    return open_home(kafka_settings(agents={"ann": {}}))


@pytest.fixture
def start_toys(tmp_path):
    """Starts a process that serves the named classes of tests/support/toys.py."""
    started = []

    def start(home, *names):
        number = len(started)
        process = Process(
            [sys.executable, "-m", "tests.support.toys", home.folder, *names],
            tmp_path / f"toy-{number}.log",
            environment_of(home.settings) | {"PYTHONPATH": str(ROOT), "TOY": str(number)},
        )
        process.beat = home.folder / f"beat-{number}"
        started.append(process)
        return process.start()

    yield start
    for process in started:
        process.kill()
        print(process.output)
