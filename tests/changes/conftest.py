import subprocess

import pytest

from tests.changes.project import Project
from tests.support.processes import ROOT


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@pytest.fixture(scope="session")
def release_source(tmp_path_factory):
    """Release 0.1.0, from the repository's history."""
    folder = tmp_path_factory.mktemp("release")
    archive = ["git", "-C", ROOT, "archive", "a50ba12", "services"]
    packed = subprocess.run(archive, capture_output=True, check=True).stdout
    subprocess.run(["tar", "-xC", folder], input=packed, check=True)
    return folder / "services"
