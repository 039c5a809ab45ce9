import pytest

from tests.answers.office import Office


@pytest.fixture
def office(tmp_path):
    office = Office(tmp_path / "home")
    yield office
    office.home.close()
