"""Real servers on loopback, for the tests that need them."""

import uuid

import pytest

from tests.support.kafka_server import KafkaServer
from tests.support.processes import running
from tests.support.redis_server import RedisServer
from veriroute.settings import Settings


@pytest.fixture(scope="session")
def kafka_server(tmp_path_factory):
    with running(KafkaServer(tmp_path_factory.mktemp("kafka"))) as server:
        yield server


@pytest.fixture(scope="session")
def redis_server(tmp_path_factory):
    with running(RedisServer(tmp_path_factory.mktemp("redis"))) as server:
        yield server


@pytest.fixture
def own_redis(tmp_path):
    """A Redis that the test may stop, empty or reconfigure."""
    with running(RedisServer(tmp_path / "redis")) as server:
        yield server


@pytest.fixture
def kafka_settings(redis_server, kafka_server):
    """Makes settings for a deployment of this test's own on the shared servers."""
    prefix = f"test-{uuid.uuid4().hex[:8]}."

    def make(kafka=(), redis=(), **others):
        shared = {"bootstrap_servers": kafka_server.address, "prefix": prefix, "partitions": 2}
        return Settings(
            runtime="kafka",
            kafka=shared | {"session_timeout": 3} | dict(kafka),
            redis={"url": redis_server.url} | dict(redis),
            **others,
        )

    return make
