"""The backup and restore of docs/reliability.md, with real servers."""

import shutil
from itertools import islice

import pytest

from tests.support.kafka_server import KafkaServer
from tests.support.processes import running
from tests.support.stack import Stack
from veriroute.agents.kafka import AgentClient
from veriroute.sample.lakes import write_sample

SERVICES = ("reader", "ingest", "ensemble", "scorer", "resolver", "assigner")
SETTINGS = """
scorer.encoder = "none"
assigner.window = "500ms"
agents.expert = { trusted = true, capacity = 10 }
"""


@pytest.fixture
def own_kafka(tmp_path):
    with running(KafkaServer(tmp_path / "kafka")) as server:
        yield server


def test_a_restored_deployment_goes_on_where_the_backup_was_taken(own_kafka, own_redis, tmp_path):
    write_sample(tmp_path / "data", documents=12, labelled=0)
    (tmp_path / "data/veriroute.toml").write_text(SETTINGS)
    with Stack(tmp_path / "stack", tmp_path / "data", own_kafka, own_redis) as stack:
        stack.start(*SERVICES).wait_until_idle(lambda status: status.agents["expert"].offered == 10)
        with AgentClient("expert", stack.home.settings.kafka) as client:
            *answered, unread, unanswered = islice(client.tasks(), 5)
            for task in answered:
                client.answer(task, True)
            stack.wait_until_idle(lambda status: status.verdicts == 3)
            before = {fact["id"] for fact in stack.facts()}
            stack.stop()
            client.answer(unread, False)

        volumes = {"kafka": own_kafka.data, "redis": own_redis.data, "home": stack.folder / "home"}
        own_kafka.stop()
        own_redis.stop()
        for name, folder in volumes.items():
            archive = shutil.make_archive(tmp_path / "backup" / name, "tar", folder)
            shutil.rmtree(folder)
            shutil.unpack_archive(archive, folder, filter="data")
        own_kafka.start()
        own_redis.start()

        stack.start(*SERVICES)
        with AgentClient("expert", stack.home.settings.kafka) as client:
            client.answer(unanswered, True)
            for task in islice(client.tasks(), 5):
                client.answer(task, True)
        expert = stack.wait_until_idle(lambda status: status.verdicts == 10).agents["expert"]
        assert (expert.paid, expert.offered, expert.claimed) == (10, 0, 0)
        facts = stack.facts()
        assert {fact["id"] for fact in facts} == before
        said = [verdict["verdict"] for fact in facts for verdict in fact["verdicts"]]
        assert sorted(said) == [False] + [True] * 9
