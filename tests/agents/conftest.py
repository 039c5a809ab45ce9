import pytest

from tests.agents.mock_llm import mock_llm


@pytest.fixture
def endpoint():
    with mock_llm() as server:
        yield server
