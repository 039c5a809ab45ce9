import pytest

from tests.changes.project import Project


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)
