"""Who reaches what on the compose file's servers, started on volumes from release 0.1.0's."""

import subprocess
from contextlib import closing, suppress
from types import SimpleNamespace

import pytest
import redis
import yaml
from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, TopicPartition
from kafka.errors import (
    ClusterAuthorizationFailedError,
    GroupAuthorizationFailedError,
    KafkaError,
    TopicAuthorizationFailedError,
)
from kafka.structs import OffsetAndMetadata
from structlog.testing import capture_logs
from typer.testing import CliRunner

from tests.support.compose import ComposeKafka, ComposeRedis, compose_servers
from tests.support.processes import ROOT, running
from tests.support.stack import Stack
from tests.support.toys import task_named
from veriroute.agents.kafka import AgentClient
from veriroute.cli import app
from veriroute.errors import VerirouteError
from veriroute.messages import decode
from veriroute.messages.facts import Facts
from veriroute.messages.records import Document
from veriroute.messages.tasks import Offer
from veriroute.runtime.backend import Checkpoint
from veriroute.runtime.kafka.cluster import Cluster
from veriroute.runtime.kafka.topics import topics_of
from veriroute.service.state import Changes
from veriroute.settings.kafka import KafkaSettings
from veriroute.settings.kafka_clients import client_options

PREFIX = {"VERIROUTE_KAFKA__PREFIX": "veriroute.", "VERIROUTE_KAFKA__PARTITIONS": "1"}
# One name begins the other, as a rule by prefix would miss.
AGENTS = "[agents.ann]\n[agents.anna]\n"
EARLIER = [
    Document(doc_id="a", text="Unread."),
    Facts(doc_id="a", revision="1", facts=[]),
    *(Offer(agent=agent, task=task_named(agent)) for agent in ("ann", "anna")),
]
FACTS = TopicPartition("veriroute.facts", 0)


def write_earlier_volumes(folder):
    shown = subprocess.check_output(["git", "-C", ROOT, "show", "a50ba12:docker-compose.yml"])
    services = yaml.safe_load(shown)["services"]
    with (
        running(ComposeKafka(folder / "kafka", None, services["kafka"])) as kafka,
        running(ComposeRedis(folder / "redis", None, services["redis"])) as state,
    ):
        servers = SimpleNamespace(address=kafka.address), SimpleNamespace(url=state.url)
        with Stack(folder, folder / "data", *servers, PREFIX) as stack:
            changes = Changes({"notes": {"a": b"kept"}}, {})
            stack.home.backend.commit("ingest", 0, Checkpoint(1, {}, {}), changes, EARLIER)
        with closing(KafkaConsumer(bootstrap_servers=kafka.published, group_id="mine")) as consumer:
            consumer.commit({FACTS: OffsetAndMetadata(1, "", -1)})
        kafka.stop()


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("compose")
    (folder / "data").mkdir()
    (folder / "data/veriroute.toml").write_text(AGENTS)
    write_earlier_volumes(folder)
    with (
        compose_servers(folder) as (kafka, state),
        Stack(folder, folder / "data", kafka, state, PREFIX) as stack,
    ):
        stack.home.save_settings()
        stack.kafka, stack.redis = kafka, state
        yield stack


def credential(site, *arguments):
    """`docker compose exec gateway veriroute credential ...`"""
    variables = site.environment("gateway")
    return CliRunner(env=variables).invoke(app, ["credential", *arguments], catch_exceptions=False)


def login(site, *arguments):
    return site.kafka.settings_for(credential(site, "create", *arguments).stdout)


def may_read(settings, topic):
    with closing(KafkaConsumer(**client_options(settings))) as consumer:
        consumer.assign([partition := TopicPartition(f"veriroute.{topic}", 0)])
        consumer.seek(partition, 0)
        try:
            while not consumer.poll(timeout_ms=50) and consumer.highwater(partition) is None:
                pass
        except TopicAuthorizationFailedError:
            return False
        return True


def reach_of(settings, site):
    """The topics that a client could read, and those to which it could write.

    The broker shows a client no topic for which it has no right at all.
    """
    topics, written = topics_of(site.home.settings), set()
    with closing(KafkaProducer(**client_options(settings), enable_idempotence=False)) as producer:
        for topic in topics:
            with suppress(TopicAuthorizationFailedError):
                producer.send(f"veriroute.{topic}", b"{}", b"key").get(60)
                written.add(topic)
    with closing(KafkaConsumer(**client_options(settings))) as consumer:
        shown = {name.removeprefix("veriroute.") for name in consumer.topics()}
    return {topic for topic in shown if may_read(settings, topic)}, written


def test_what_was_stored_without_passwords_opens_whole(site):
    backend = site.home.backend
    assert backend.store("ingest", 0).read("notes", ["a"]) == [b"kept"]
    assert [decode(next(backend.history(one.topic)).payload) for one in EARLIER] == EARLIER
    options = client_options(login(site, "--facts", "--group", "mine"))
    with closing(KafkaConsumer(**options, group_id="mine")) as consumer:
        assert consumer.committed(FACTS) == 1


@pytest.mark.parametrize("listener", ["published", "address"])
@pytest.mark.parametrize("mechanism", [None, "PLAIN", "SCRAM-SHA-512"])
def test_no_credential_and_a_wrong_password_get_nothing(site, listener, mechanism):
    wrong = {"security_protocol": "SASL_PLAINTEXT", "username": "veriroute", "password": "wrong"}
    own = wrong | {"sasl_mechanism": mechanism} if mechanism else {}
    address = getattr(site.kafka, listener)
    with pytest.raises(VerirouteError, match=r"refuses a client.*veriroute credential"):
        AgentClient("ann", KafkaSettings(bootstrap_servers=address, timeout=0.7, **own))


def test_the_brokers_health_check_needs_no_login(site):
    with KafkaAdminClient(bootstrap_servers=site.kafka.checked) as admin:
        assert admin.describe_cluster()["brokers"]


def test_redis_needs_its_password(site):
    with redis.Redis.from_url(site.redis.url) as client, pytest.raises(redis.AuthenticationError):
        client.keys()


@pytest.mark.parametrize(
    ("role", "reads", "writes"),
    [
        ("--agent ann", {"tasks.ann", "grants.ann"}, {"verdicts.ann"}),
        ("--ingest", set(), {"records"}),
        ("--facts", {"facts", "ready"}, set()),
    ],
)
def test_a_credential_reaches_only_its_own_topics(site, role, reads, writes):
    assert reach_of(login(site, *role.split()), site) == (reads, writes)


def test_an_agent_cannot_work_as_another_or_administer_even_from_a_container(site):
    settings = login(site, "--agent", "ann")
    settings = settings.model_copy(update={"bootstrap_servers": site.kafka.address})
    with pytest.raises(VerirouteError, match="is not a credential of this agent"):
        AgentClient("anna", settings)
    with KafkaAdminClient(**client_options(settings)) as admin:
        [hidden] = admin.describe_topics(["veriroute.tasks.anna"])
        assert hidden["error_code"] == TopicAuthorizationFailedError.errno
        with pytest.raises(ClusterAuthorizationFailedError):
            admin.describe_metadata_quorum()
        with pytest.raises(TopicAuthorizationFailedError):
            admin.delete_topics(["veriroute.tasks.ann"])
    assert list(site.home.backend.history("verdicts.anna")) == []


def test_a_credential_has_its_own_consumer_group_and_no_other(site):
    settings = login(site, "--agent", "ann")
    options = client_options(settings) | {"auto_offset_reset": "earliest"}
    with closing(
        KafkaConsumer("veriroute.tasks.ann", **options, group_id=settings.username)
    ) as own:
        assert decode(next(own).value) == EARLIER[2]
    with (
        closing(KafkaConsumer(**options, group_id="veriroute.assigner")) as other,
        pytest.raises(GroupAuthorizationFailedError),
    ):
        other.commit({TopicPartition("veriroute.tasks.ann", 0): OffsetAndMetadata(1, "", -1)})


def test_a_login_that_may_not_see_a_topics_config_is_warned_and_goes_on(site):
    settings = login(site, "--ingest").model_copy(update={"partitions": 1})
    with closing(Cluster(settings)) as cluster, capture_logs() as logs:
        assert cluster.declare(["records"]).keys() == {"records"}
    assert [entry["topic"] for entry in logs] == ["veriroute.records"]


def test_a_producer_may_use_transactions(site):
    settings = login(site, "--ingest")
    options = client_options(settings) | {"transactional_id": settings.username}
    with closing(KafkaProducer(**options)) as producer:
        producer.init_transactions()
        producer.begin_transaction()
        producer.send("veriroute.records", b"in a transaction", b"key")
        producer.commit_transaction()
    assert b"in a transaction" in [one.payload for one in site.home.backend.history("records")]


def test_revoking_stops_an_open_connection_and_spares_the_agents_other_credential(site):
    revoked, kept = (login(site, "--agent", "ann") for _ in range(2))
    with AgentClient("ann", revoked) as client:
        client.answer(task_named("before"), True)
        assert revoked.username in credential(site, "list").stdout
        credential(site, "revoke", revoked.username)
        with pytest.raises(VerirouteError, match="Authorization"):
            client.answer(task_named("after"), True)
    with pytest.raises(KafkaError):
        KafkaAdminClient(**client_options(revoked) | {"bootstrap_timeout_ms": 700})
    with AgentClient("ann", kept) as client:
        client.answer(task_named("other"), True)
    *_, before, other = site.home.backend.history("verdicts.ann")
    assert [decode(one.payload).task for one in (before, other)] == ["before", "other"]
    listed = credential(site, "list").stdout
    assert (revoked.username in listed, kept.username in listed) == (False, True)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("create", "give one of"),
        ("create --ingest --facts", "give one of"),
        ("create --agent bob", "no external agent bob"),
        ("create --facts --group *", "veriroute's own"),
        ("create --facts --group veriroute.resolver", "veriroute's own"),
        ("revoke veriroute", "no credential has that user"),
    ],
)
def test_mistakes_are_named(site, arguments, cause):
    with pytest.raises(VerirouteError, match=cause):
        credential(site, *arguments.split())


def test_brokers_without_acls_get_no_credential(home):
    home.save_settings()
    with pytest.raises(VerirouteError, match="No Authorizer"):
        CliRunner().invoke(
            app, ["credential", "create", "--facts", "--home", home.folder], catch_exceptions=False
        )


def test_no_password_is_logged_saved_or_on_a_command_line(site):
    passwords = [(site.folder / "secrets" / name).read_text() for name in ("kafka", "redis")]
    passwords.append(login(site, "--facts").password.get_secret_value())
    files = [f for f in site.folder.rglob("*") if f.is_file() and f.parent.name != "secrets"]
    # Kafka's indexes are large, and empty.
    visible = [file.read_bytes() for file in files if not file.suffix.endswith("index")]
    visible.append(
        repr([site.kafka.command, site.redis.command, site.environment("gateway")]).encode()
    )
    assert {"settings.json", "server.properties", "kafka.log"} <= {file.name for file in files}
    assert not any(password.encode() in text for password in passwords for text in visible)
