"""Real servers on loopback, for the tests that need them."""

import uuid

import pytest

from tests.support.kafka_server import KafkaServer
from tests.support.processes import MissingProgramError
from tests.support.redis_server import RedisServer
from veriroute.settings import Settings


def running(server):
    """A fixture's body: the server, started, or a skip that says what to install."""
    try:
        server.start()
        yield server
    except MissingProgramError as error:
        pytest.skip(str(error))
    finally:
        server.kill()


@pytest.fixture(scope="session")
def kafka_server(tmp_path_factory):
    yield from running(KafkaServer(tmp_path_factory.mktemp("kafka")))


@pytest.fixture(scope="session")
def redis_server(tmp_path_factory):
    yield from running(RedisServer(tmp_path_factory.mktemp("redis")))


@pytest.fixture
def own_redis(tmp_path):
    """A Redis that the test may stop, empty or reconfigure."""
    yield from running(RedisServer(tmp_path / "redis"))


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
