"""The agent client against a toy assigner, in plain text and through TLS and SASL."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.processes import eventually
from tests.support.redis_server import RedisServer
from tests.support.toys import HEARD, OPEN, task_named
from veriroute.agents.kafka import AgentClient
from veriroute.errors import VerirouteError
from veriroute.messages.doubts import Doubts
from veriroute.settings import settings_from
from veriroute.settings.kafka_clients import client_options


def offer(home, *names):
    home.backend.publish([Doubts(doc_id=name, revision="1") for name in names])


def heard(home, count):
    eventually(lambda: sum(len(said) for _, said in home.view.scan(HEARD)) == count)
    return dict(home.view.scan(HEARD))


@pytest.fixture
def secure(kafka_server):
    certificate = kafka_server.certificate
    return {
        "bootstrap_servers": kafka_server.secure_address,
        "security_protocol": "SASL_SSL",
        "username": "agent",
        "password": kafka_server.password,
        "ca_file": certificate.file,
        "cert_file": certificate.file,
        "key_file": certificate.key,
    }


def test_clients_of_one_agent_wake_on_offers_and_share_its_tasks(home, start_toys):
    def work(_):
        with AgentClient("ann", home.settings.kafka) as client:
            for task in client.tasks(batch=2, idle=3):
                client.answer(task, True)

    start_toys(home, "Desk")
    offer(home, "first")
    eventually(lambda: home.view.lowest(OPEN, 1))
    names = [f"t{number}" for number in range(30)]
    with ThreadPoolExecutor() as pool:
        working = pool.map(work, range(3))
        heard(home, 1)
        offer(home, *names)
        list(working)
    assert heard(home, 31) == {name: ["True"] for name in ["first", *names]}


@pytest.mark.parametrize("mechanism", ["PLAIN", "SCRAM-SHA-512"])
def test_tls_and_logins_reach_every_client(
    mechanism, secure, kafka_server, kafka_settings, open_home, start_toys, tmp_path, request
):
    redis = RedisServer(tmp_path, "a redis secret", kafka_server.certificate).start()
    request.addfinalizer(redis.kill)
    files = {name: value for name, value in secure.items() if name.endswith("_file")}
    settings = kafka_settings(
        secure | {"sasl_mechanism": mechanism},
        files | {"url": redis.url, "password": "a redis secret"},
        agents={"ann": {}},
    )
    home = open_home(settings)
    worker = start_toys(home, "Desk")
    offer(home, "a", "b", "c")
    worker.wait_until(lambda: len(home.view.lowest(OPEN, 3)) == 3, "the offers")
    with AgentClient("ann", settings.kafka) as client:
        tasks = client.tasks(batch=3)
        first, second = next(tasks), next(tasks)
        client.extend(first, 60)
        client.answer(first, False, score=0.1)
        client.release(second)
    assert heard(home, 4) == {"a": ["Extension", "False"], "b": ["Release"], "c": ["Release"]}
    assert len(list(home.backend.history("grants.ann"))) == 1
    home.save_settings()
    visible = worker.output + next(home.folder.rglob("settings.json")).read_text() + repr(settings)
    assert kafka_server.password not in visible
    assert "a redis secret" not in visible


@pytest.mark.parametrize("mistake", [{"password": "wrong"}, {"ca_file": None}])
def test_a_wrong_password_or_an_unknown_authority_is_an_error(mistake, secure, kafka_settings):
    with pytest.raises(VerirouteError, match="Kafka at"):
        AgentClient("ann", kafka_settings(secure | mistake | {"timeout": 1}).kafka)


def test_mistakes_are_named_before_anything_is_sent(home):
    home.backend.declare()
    with pytest.raises(VerirouteError, match=r"add \[agents.bob\]"):
        AgentClient("bob", home.settings.kafka)
    with AgentClient("ann", home.settings.kafka) as client:
        with pytest.raises(VerirouteError, match="score"):
            client.answer(task_named("a"), True, score=1.5)
        with pytest.raises(VerirouteError, match="verdict"):
            client.answer(task_named("a"), "yes")
    assert list(home.backend.history("verdicts.ann")) == []


def test_a_secret_is_never_sent_or_saved_where_it_was_not_meant_to_go():
    with pytest.raises(VerirouteError, match="VERIROUTE_REDIS__PASSWORD") as refusal:
        settings_from({"redis": {"url": "redis://:hunter2@127.0.0.1"}}, "settings")
    assert "hunter2" not in str(refusal.value)
    with pytest.raises(VerirouteError, match="SASL_SSL"):
        client_options(settings_from({"kafka": {"username": "u", "password": "p"}}, "").kafka)
