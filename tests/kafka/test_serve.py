"""Faust workers in their own processes, on a real broker."""

from kafka import KafkaProducer

from tests.changes.project import files_holding
from tests.support.processes import eventually
from tests.support.toys import COUNTS, HEARD, MARKERS, TEXTS
from veriroute.messages import decode, encode
from veriroute.messages.doubts import Doubts
from veriroute.messages.records import Document, Finished
from veriroute.messages.tasks import Verdict
from veriroute.runtime.kafka.wire import shard_of
from veriroute.settings.kafka_clients import client_options

IDS = [f"d{number}" for number in range(20)]


def publish_round(home, text):
    home.backend.publish([Document(doc_id=doc_id, text=text) for doc_id in IDS])


def wait_for_texts(home, texts):
    eventually(lambda: dict(home.view.scan(TEXTS)) == dict.fromkeys(IDS, texts), str(texts))


def revisions(home):
    return [decode(each.payload).revision for each in home.backend.history("snapshots")]


def test_a_chain_runs_ticks_on_silence_and_stops_cleanly(home, start_toys):
    worker = start_toys(home, "Journal", "Counter")
    home.backend.publish([Document(doc_id="a", text="alarm 0.5")])
    eventually(lambda: home.view.get(COUNTS, "a") == 2)
    assert revisions(home) == ["alarm 0.5", "rang"]
    eventually(worker.beat.exists)
    assert worker.stop() == 0
    partition = ("records", shard_of("a", 2))
    assert home.backend.cluster.committed("ingest", [partition]) == {partition: 1}
    assert "Traceback" not in worker.output


def test_each_message_counts_once_through_scaling_a_pause_and_a_kill(home, start_toys):
    texts = []

    def advance():
        for _ in range(10):
            texts.append(str(len(texts)))
            publish_round(home, texts[-1])

    first = start_toys(home, "Journal", "Counter")
    advance()
    wait_for_texts(home, texts)
    second = start_toys(home, "Journal", "Counter")
    eventually(lambda: advance() or second.beat.exists(), every=0.5)
    advance()
    first.pause()
    advance()
    wait_for_texts(home, texts)
    first.resume()
    advance()
    second.kill()
    advance()
    wait_for_texts(home, texts)
    eventually(lambda: home.backend.lag("ensemble", ["snapshots"]) == 0)
    eventually(lambda: dict(home.view.scan(COUNTS)) == dict.fromkeys(IDS, len(texts)))


def test_a_turn_longer_than_the_session_keeps_its_shard_and_its_health(home, start_toys):
    workers = [start_toys(home, "Journal") for _ in range(2)]
    eventually(
        lambda: all('"shards": [0]' in w.output or '"shards": [1]' in w.output for w in workers)
    )
    home.backend.publish([Document(doc_id="a", text="sleep 5")])
    (sleeper,) = eventually(lambda: [w for w in workers if "sleeping" in w.output])
    sleeper.beat.unlink(missing_ok=True)
    eventually(sleeper.beat.exists)
    assert home.view.get(TEXTS, "a") is None
    eventually(lambda: home.view.get(TEXTS, "a"))
    assert sum(worker.output.count("sleeping") for worker in workers) == 1


def test_a_service_with_several_topics_has_them_all_in_one_worker(home, start_toys):
    workers = [start_toys(home, "Desk") for _ in range(2)]
    eventually(lambda: any('"shards": []' in worker.output for worker in workers))
    home.backend.publish(
        [Doubts(doc_id="a", revision="1"), Verdict(agent="ann", task="a", verdict=True)]
    )
    eventually(lambda: home.backend.lag("assigner", ["doubts", "verdicts.ann"]) == 0)
    assert home.view.get(HEARD, "a") == ["True"]
    eventually(lambda: all(worker.beat.exists() for worker in workers), "the standby's health")
    assert [worker.stop() for worker in workers] == [0, 0]


def test_a_worker_whose_shards_nobody_holds_is_unhealthy_and_then_exits(
    open_home, kafka_settings, start_toys
):
    worker = start_toys(
        open_home(kafka_settings({"session_timeout": 1, "timeout": 5})), "Unassigned"
    )
    assert worker.wait() == 1
    assert "no worker of ingest has held the shards [0, 1]" in worker.output
    assert not worker.beat.exists()


def test_an_error_exits_with_1_and_keeps_the_message(home, start_toys):
    home.backend.publish([Document(doc_id="a", text="stop")])
    worker = start_toys(home, "Journal")
    assert worker.wait() == 1
    assert "told to stop" in worker.output
    assert home.backend.lag("ingest", ["records"]) == 1
    partition = ("records", shard_of("a", 2))
    assert home.backend.cluster.committed("ingest", [partition])[partition] <= 0


def test_what_an_outside_producer_sends_reaches_the_right_shards(home, start_toys):
    home.backend.declare()
    topic = home.settings.kafka.prefix + "records"
    options, codecs = client_options(home.settings.kafka), ["gzip", "lz4", "snappy", "zstd"]
    texts = [codec * 100 for codec in codecs]  # a batch that would not shrink is sent plain
    for codec, text in zip(codecs, texts, strict=True):
        producer = KafkaProducer(**options, compression_type=codec)
        for doc_id in IDS:
            producer.send(topic, encode(Document(doc_id=doc_id, text=text)), partition=0)
        producer.close()
    producer = KafkaProducer(**options)
    producer.send(topic, None, key=b"tombstone", partition=0)
    producer.send(topic, b"\xff", headers=[("sender", b"\xff"), ("sequence", b"x")], partition=0)
    producer.send(topic, encode(Finished(systems=["s"])), partition=0)
    producer.close()
    start_toys(home, "Journal")
    eventually(lambda: home.view.each(MARKERS, "seen") == [1, 1])
    wait_for_texts(home, texts)
    for doc_id in IDS:
        assert home.backend.store("ingest", shard_of(doc_id, 2)).read("texts", [doc_id]) != [None]
    assert len(list(home.backend.history("dead-letters"))) == 2


def test_only_messages_that_were_read_expire_and_they_leave_an_idle_partitions_disk(
    open_home, kafka_settings, kafka_server, start_toys
):
    home = open_home(kafka_settings(kafka={"retention": 0.5, "partitions": 1}))
    partition = kafka_server.data / f"{home.settings.kafka.prefix}records-0"
    publish_round(home, "Xq7Zebulon9Kw")
    home.backend.cluster.configure(["records"])
    assert files_holding(partition, "Xq7Zebulon9Kw")
    start_toys(home, "Journal")
    eventually(lambda: not files_holding(partition, "Xq7Zebulon9Kw"), every=0.3)
    assert list(home.backend.history("records")) == list(home.backend.history("dead-letters")) == []
    assert len(revisions(home)) == len(IDS)


def test_a_worker_stops_on_request_even_if_its_broker_is_silent(home, start_toys, kafka_server):
    worker = start_toys(home, "Journal")
    worker.wait_until(lambda: '"assigned"' in worker.output, "the worker to join")
    kafka_server.pause()
    try:
        worker.terminate()
        assert worker.wait(30) == 0
    finally:
        kafka_server.resume()
