import sys

import pytest
from kafka import KafkaAdminClient

from tests.support.processes import ROOT, Process, environment_of
from veriroute.runtime.home import Home


@pytest.fixture
def admin(kafka_server):
    with KafkaAdminClient(bootstrap_servers=kafka_server.address) as admin:
        yield admin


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
            environment_of(home.settings)
            | {"PYTHONPATH": f"{ROOT}:{ROOT}/services", "TOY": str(number)},
        )
        process.beat = home.folder / f"beat-{number}"
        started.append(process)
        return process.start()

    yield start
    for process in started:
        process.kill()
        print(process.output)
