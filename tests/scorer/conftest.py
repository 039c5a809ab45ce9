import pytest

from tests.support.encoder import encoder_settings
from veriroute.scorer.features import FeatureCache
from veriroute.storage.blobs import Blobs, Texts


@pytest.fixture
def texts(blobs):
    return Texts(blobs)


@pytest.fixture(scope="session")
def shared_texts(tmp_path_factory):
    return Texts(Blobs(str(tmp_path_factory.mktemp("blobs"))))


@pytest.fixture(scope="session")
def features(shared_texts):
    return FeatureCache(encoder_settings(), shared_texts)


@pytest.fixture(scope="session")
def version(features):
    return features.exports.export()
