import pytest

from tests.ingest.folders import Pipeline


@pytest.fixture
def data(tmp_path):
    (tmp_path / "data").mkdir()
    return tmp_path / "data"


@pytest.fixture
def pipeline(data, backend, blobs):
    pipeline = Pipeline(data, backend, blobs)
    yield pipeline
    pipeline.reader.worker.service.close()
