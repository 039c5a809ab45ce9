import pytest

from tests.ingest.folders import doc, fill
from tests.inputs.samples import TEXTS


@pytest.fixture
def data(tmp_path):
    return fill(tmp_path / "data", documents=[doc(*pair) for pair in TEXTS.items()])
