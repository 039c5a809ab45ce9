"""Other people's brokers: topics that were made by hand, and messages that do not fit."""

import base64
import random
from contextlib import closing

import pytest
from kafka.admin import ConfigResource

from tests.gateway.site import Gateway
from tests.ingest.folders import doc, write
from tests.support.processes import Process, environment_of, eventually
from veriroute.errors import TooLargeError, VerirouteError
from veriroute.ingest.reader import FolderReader
from veriroute.messages import decode
from veriroute.messages.candidates import Snapshot
from veriroute.messages.limits import MAX_MESSAGE_BYTES
from veriroute.messages.records import DeadLetter, Document, Origin, Resend
from veriroute.queries.status import dead_letter_count
from veriroute.runtime.backend import Checkpoint
from veriroute.runtime.dead_letters import LetterKeeper, read_letters
from veriroute.runtime.replay import replay
from veriroute.runtime.worker import Worker
from veriroute.service.state import Changes

SMALL = {"partitions": 1, "max_message_bytes": 100_000}
FOREVER = {"retention.ms": "-1"}


def noise(size, seed=0):
    """Text that compresses to about this many bytes, and no further."""
    return base64.b64encode(random.Random(seed).randbytes(size)).decode()


def held(home, topic):
    return [decode(incoming.payload) for incoming in home.backend.history(topic)]


def commit(home, *outgoing):
    home.backend.commit("ingest", 0, Checkpoint(1, {}, {}), Changes({}, {}), outgoing)


@pytest.fixture
def by_hand(admin, kafka_settings):
    def create(topic, configs):
        wanted = {kafka_settings().kafka.prefix + topic: {"num_partitions": 1, "configs": configs}}
        admin.create_topics(wanted, wait_for_metadata=True)

    return create


@pytest.fixture
def config_of(admin, kafka_settings):
    """What a topic has that is not a default."""

    def describe(topic):
        name = kafka_settings().kafka.prefix + topic
        found = admin.describe_configs([ConfigResource("topic", name)])["topic"][name]
        return {key: entry["value"] for key, entry in found.items()}

    return describe


@pytest.mark.parametrize(
    ("topic", "configs", "advice"),
    [
        ("records", {}, r"retention.ms=-1 \(it has 604800000\)"),
        ("verdicts.ann", FOREVER | {"retention.bytes": "1000000"}, "retention.bytes=-1"),
        ("evidence", FOREVER | {"cleanup.policy": "compact"}, "cleanup.policy=delete"),
        ("facts", {"cleanup.policy": "compact,delete"}, "cleanup.policy=compact"),
    ],
)
def test_a_topic_that_may_drop_unread_messages_is_refused(
    topic, configs, advice, by_hand, open_home, kafka_settings
):
    by_hand(topic, configs)
    cluster = open_home(kafka_settings({"partitions": 1})).backend.cluster
    with pytest.raises(VerirouteError, match=f"{topic} may drop .* give it {advice}"):
        cluster.declare([topic])


def test_a_topic_is_created_with_only_what_managed_kafka_allows(home, config_of):
    home.backend.cluster.declare(["facts"])
    assert config_of("facts")["max.message.bytes"] == "8388608"
    assert not config_of("facts").keys() & {"segment.ms", "max.compaction.lag.ms"}
    home.backend.cluster.configure(["facts"])
    eventually(lambda: config_of("facts").get("max.compaction.lag.ms") == "3600000")


def test_a_topic_keeps_its_limit_until_the_setting_is_given(
    by_hand, config_of, open_home, kafka_settings
):
    by_hand("records", FOREVER | {"max.message.bytes": "200000"})
    large = Document(doc_id="a", text=noise(300_000))
    home = open_home(kafka_settings({"partitions": 1}))
    with pytest.raises(TooLargeError, match=r"Document of document 'a'.*records.*limit of 200,000"):
        home.backend.publish([Document(doc_id="small"), large])
    assert held(home, "records") == []
    home = open_home(kafka_settings({"partitions": 1, "max_message_bytes": 400_000}))
    home.backend.publish([large])
    assert held(home, "records") == [large]
    assert config_of("records")["max.message.bytes"] == "400000"


@pytest.mark.parametrize("compression", ["producer", "uncompressed"])
def test_the_broker_takes_whatever_is_not_refused_first(
    compression, by_hand, open_home, kafka_settings
):
    by_hand("records", FOREVER | {"compression.type": compression, "max.message.bytes": "100000"})
    home, taken = open_home(kafka_settings(SMALL)), []
    wordy = Document(doc_id="wordy", text="A lake. " * 500_000)
    sizes = [Document(doc_id="湖" * 512, text=noise(n, n)) for n in range(66_000, 102_000, 1000)]
    for document in (*sizes, wordy):
        try:
            home.backend.publish([document])
            taken.append(document)
        except TooLargeError:
            pass
    assert 0 < len(taken) < len(sizes)
    assert (wordy in taken) == (compression == "producer")
    together = [Document(doc_id="a", text=noise(20_000, seed)) for seed in range(30)]
    home.backend.publish(together)
    assert held(home, "records") == taken + together


def test_an_outbox_names_what_is_too_large_and_moves_on(open_home, kafka_settings):
    home, large = open_home(kafka_settings(SMALL)), noise(150_000)
    before, after = (Snapshot(doc_id=name, revision="1") for name in ("before", "after"))
    commit(
        home,
        before,
        Snapshot(doc_id="derived", revision=large),
        Document(doc_id="row", text=large, origin=Origin(file="d.jsonl", delivery=1, line=7)),
        DeadLetter(service="ingest", source="records", cause="bad", payload=large.encode()),
        after,
    )
    assert held(home, "snapshots") == [before, after]
    assert home.backend.store("ingest", 0).unsent() == []
    letters = list(read_letters(home.backend))
    derived, row, refused = (letter.content for letter in letters)
    assert "Snapshot of document 'derived' is too large for snapshots" in derived.cause
    assert "raise kafka.max_message_bytes" in derived.cause
    assert (row.source, row.line, row.doc_id) == ("d.jsonl", 7, "row")
    assert (refused.cause, refused.payload) == ("bad (too large to keep)", None)
    replay(home.backend, letters[:1])
    assert [(type(m), m.doc_id) for m in held(home, "records")] == [(Resend, "derived")]


def test_a_refused_row_is_counted_and_is_read_again_once_the_limit_is_raised(
    open_home, kafka_settings, tmp_path
):
    def read_with(limit):
        home = open_home(kafka_settings(SMALL | {"max_message_bytes": limit}))
        reader = Worker(FolderReader(data, home.settings), home.backend)
        while reader.tick(draining=True):
            pass
        return home, [one.doc_id for one in held(home, "records") if isinstance(one, Document)]

    data = tmp_path / "data"
    write(data / "documents.jsonl", doc("large", noise(150_000)), doc("small", "A lake."))
    home, sent = read_with(100_000)
    assert sent == ["small"]
    Worker(LetterKeeper(), home.backend).consume(list(home.backend.history("dead-letters")))
    assert dead_letter_count(home.view, home.settings) == 1
    assert read_with(400_000)[1] == ["small", "large", "small"]


def test_ingest_exits_with_3_if_a_row_does_not_fit(kafka_settings, tmp_path):
    write(tmp_path / "data" / "documents.jsonl", doc("large", noise(150_000)), doc("small", "A."))
    command = ["veriroute", "ingest", "data"]
    ingest = Process(command, tmp_path / "log", environment_of(kafka_settings(SMALL))).start()
    assert ingest.wait() == 3
    assert "1 records rejected" in ingest.output


def test_a_post_that_does_not_fit_is_refused_whole_with_413(open_home, kafka_settings):
    home = open_home(kafka_settings(SMALL, gateway={"port": 0}))
    documents = [{"doc_id": "small"}, {"doc_id": "large", "text": noise(150_000)}]
    with closing(Gateway(home)) as gateway:
        reply = gateway.producer.post("records", json={"documents": documents})
        assert (reply.status_code, "document 'large'" in reply.text) == (413, True)
        assert held(home, "records") == []


def test_a_limit_that_falls_under_a_service_stops_it_in_order_until_its_restart(
    open_home, kafka_settings, admin, config_of
):
    home = open_home(kafka_settings({"partitions": 1}))
    home.backend.declare()
    name = home.settings.kafka.prefix + "snapshots"
    admin.alter_configs([ConfigResource("topic", name, {"max.message.bytes": "100000"})])
    eventually(lambda: config_of("snapshots")["max.message.bytes"] == "100000")
    outgoing = [Snapshot(doc_id="a", revision=text) for text in ("before", noise(2 << 20), "after")]
    with pytest.raises(VerirouteError, match="Kafka at"):
        commit(home, *outgoing)
    assert held(home, "snapshots") == outgoing[:1]
    assert len(home.backend.store("ingest", 0).unsent()) == 1
    restarted = open_home(home.settings)
    restarted.backend.checkpoint("ingest", 0)
    assert held(home, "snapshots") == outgoing[::2]
    assert [letter.doc_id for letter in held(home, "dead-letters")] == ["a"]


def test_the_largest_message_passes_with_the_compose_files_limit(open_home, kafka_settings):
    home = open_home(kafka_settings({"partitions": 1, "max_message_bytes": 66 << 20}))
    largest = Document(doc_id="a", text=noise(MAX_MESSAGE_BYTES * 3 // 4 - 300))
    home.backend.publish([largest])
    with pytest.raises(VerirouteError, match="the limit is 67,108,864"):
        home.backend.publish([Document(doc_id="a", text=largest.text + "x" * 400)])
    assert [message == largest for message in held(home, "records")] == [True]
