import pytest

from tests.support.bench import Bench
from tests.support.builders import settings_with
from veriroute.resolver.service import Resolver
from veriroute.runtime.home import Home


@pytest.fixture
def home(tmp_path):
    with Home(tmp_path / "home", settings_with(agents={"ann": {"trusted": True}})) as opened:
        yield opened


@pytest.fixture
def resolver(home):
    return Bench(
        Resolver(home.settings, home.texts, home.models, publish_facts=False), home.backend
    )
