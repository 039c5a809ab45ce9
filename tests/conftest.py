import os
from pathlib import Path

import pytest
from hypothesis import settings

from tests.support.processes import MissingProgramError
from veriroute.runtime.sqlite import SqliteBackend
from veriroute.storage.blobs import Blobs

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

pytest_plugins = ["tests.support.servers"]

SHARED_DATA = Path(__file__).parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def shared_data():
    if not SHARED_DATA.is_dir():
        pytest.skip("../shared/data is missing; docs/benchmarks.md names the public sources")
    return SHARED_DATA


@pytest.fixture
def backend(tmp_path):
    backend = SqliteBackend(tmp_path / "state.sqlite")
    yield backend
    backend.close()


@pytest.fixture
def blobs(tmp_path):
    return Blobs(str(tmp_path / "blobs"))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    try:
        return (yield)
    except MissingProgramError as error:
        pytest.skip(str(error))


pytest_runtest_setup = pytest_runtest_call  # a fixture may need a program too


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"CI allows no skip: {report.longrepr}"
    return report
