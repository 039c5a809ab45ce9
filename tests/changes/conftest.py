import pytest

from tests.changes.project import Project

pytest.register_assert_rewrite("tests.changes.first_release", "tests.changes.second_release")


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)
