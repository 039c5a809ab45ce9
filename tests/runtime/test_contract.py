"""What a service may rely on, whichever runtime it runs in."""

import math
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.bench import Clock
from tests.support.toys import ALARMS, COUNTS, HEARD, MARKERS, TEXTS, Counter, Desk, Journal
from veriroute.errors import VerirouteError
from veriroute.messages import decode, encode
from veriroute.messages.candidates import Snapshot
from veriroute.messages.records import Document, Finished
from veriroute.messages.tasks import Verdict
from veriroute.runtime.backend import Checkpoint, FencedError, Incoming
from veriroute.runtime.home import Home
from veriroute.runtime.worker import Worker
from veriroute.service.state import Changes, View
from veriroute.settings import Settings

NOTHING = Changes({}, {})


@pytest.fixture(params=["embedded", "kafka"])
def open_backend(request, tmp_path):
    kafka = request.param == "kafka"
    settings = request.getfixturevalue("kafka_settings")() if kafka else Settings()
    homes = []

    def open_another():
        homes.append(Home(tmp_path, settings))
        return homes[-1].backend

    yield open_another
    for home in homes:
        home.close()


@pytest.fixture
def backend(open_backend):
    return open_backend()


def waiting(backend, topic, shard):
    """All that the topic holds for a shard, as its runtime would deliver it."""
    if not hasattr(backend, "cluster"):
        return backend.fetch([topic], 1000)
    end = backend.cluster.ends([(topic, shard)])[topic, shard]
    return [delivery.incoming for delivery in backend.cluster.read((topic, shard), 0, end)]


def drain(backend, service, **options):
    for shard in range(backend.shards(service.name)):
        Worker(service, backend, shard, **options).consume(
            waiting(backend, service.topics[0], shard)
        )


def sent(backend, topic):
    return [decode(incoming.payload) for incoming in backend.history(topic)]


def say(backend, *texts, doc_id="a"):
    backend.publish([Document(doc_id=doc_id, text=text) for text in texts])


def commit(backend, version, changes=NOTHING, outgoing=()):
    backend.commit("assigner", 0, Checkpoint(version, {}, {}), changes, outgoing)


def test_state_messages_and_position_outlive_the_process_together(open_backend):
    first, checkpoint = open_backend(), Checkpoint(1, {"doubts": 7}, {"doubts resolver/0": 3})
    message = Snapshot(doc_id="a", revision="1")
    changes = Changes({"t": {"k": b"\x00\xff"}}, {"r": {"m": 0.1}})
    first.commit("assigner", 0, checkpoint, changes, [message])
    second = open_backend()
    assert second.checkpoint("assigner", 0) == checkpoint
    assert second.store("assigner", 0).read("t", ["k", "absent"]) == [b"\x00\xff", None]
    assert second.store("assigner", 0).lowest("r", 0, 5) == [("m", 0.1)]
    assert second.store("trainer", 0).read("t", ["k"]) == [None]
    assert sent(second, "snapshots") == [message]


@pytest.mark.parametrize("version", [1, 3])
def test_a_fenced_commit_writes_nothing(backend, version):
    commit(backend, 1)
    changes = Changes({"t": {"k": b"v"}}, {"r": {"m": 1.0}})
    with pytest.raises(FencedError):
        commit(backend, version, changes, [Snapshot(doc_id="a", revision="1")])
    store = backend.store("assigner", 0)
    assert (store.read("t", ["k"]), store.lowest("r", 0, 1)) == ([None], [])
    assert backend.checkpoint("assigner", 0).version == 1
    assert sent(backend, "snapshots") == []


def test_a_commit_that_the_store_refuses_writes_nothing(backend):
    with pytest.raises(VerirouteError):
        commit(backend, 1, Changes({"t": {"k": b"v"}}, {"r": {"m": math.nan}}))
    assert backend.store("assigner", 0).read("t", ["k"]) == [None]
    assert backend.checkpoint("assigner", 0).version == 0


def test_of_racing_workers_one_wins_each_version(open_backend):
    def race(backend):
        won = []
        while (version := backend.checkpoint("assigner", 0).version + 1) <= 30:
            try:
                commit(backend, version, outgoing=[Snapshot(doc_id="a", revision=str(version))])
                won.append(version)
            except FencedError:
                continue
        return won

    backends = [open_backend() for _ in range(3)]
    with ThreadPoolExecutor() as pool:
        wins = sorted(version for won in pool.map(race, backends) for version in won)
    assert wins == list(range(1, 31))
    assert [int(each.revision) for each in sent(backends[0], "snapshots")] == wins


def test_a_turn_that_fails_leaves_no_trace_and_keeps_its_input(backend):
    say(backend, "one", "stop")
    with pytest.raises(VerirouteError, match="told to stop"):
        drain(backend, Journal())
    assert View(backend).get(TEXTS, "a") is None
    assert sent(backend, "snapshots") == []
    assert backend.lag("ingest", ["records"]) == 2


def test_a_documents_messages_keep_their_order_down_the_chain(backend):
    ids, texts = [f"d{number}" for number in range(8)], [str(number) for number in range(25)]
    backend.publish([Document(doc_id=doc_id, text=text) for text in texts for doc_id in ids])
    drain(backend, Journal())
    assert list(View(backend).scan(TEXTS)) == [(doc_id, texts) for doc_id in ids]
    snapshots = sent(backend, "snapshots")
    for doc_id in ids:
        assert [each.revision for each in snapshots if each.doc_id == doc_id] == texts
    assert backend.lag("ingest", ["records"]) == 0
    assert backend.lag("ensemble", ["snapshots"]) == 200


def test_a_message_without_a_key_reaches_every_shard_once(backend):
    backend.publish([Finished(systems=["s"])])
    drain(backend, Journal())
    assert View(backend).each(MARKERS, "seen") == [1] * backend.shards("ingest")


def test_a_redelivered_batch_changes_nothing(backend):
    say(backend, "one")
    batches = [waiting(backend, "records", shard) for shard in range(backend.shards("ingest"))]
    for _ in range(2):
        for shard, batch in enumerate(batches):
            Worker(Journal(), backend, shard).consume(batch)
    assert View(backend).get(TEXTS, "a") == ["one"]
    assert len(sent(backend, "snapshots")) == 1


def test_an_outbox_repeat_counts_once(backend):
    payload = encode(Snapshot(doc_id="a", revision="1"))
    stamps = [("ingest/0", 0), ("ingest/0", 1), ("ingest/0", 0), ("ingest/0", 1), ("ingest/1", 0)]
    for offset, stamp in enumerate(stamps):
        Worker(Counter(), backend).consume([Incoming("snapshots", offset, payload, *stamp)])
    assert View(backend).get(COUNTS, "a") == 3


def test_a_scan_follows_code_points_and_omits_deleted_rows(backend):
    keys = ["(", "+", "-", "10", "9", "Z", "[a", "a", "a b", "é", "ｱ", "𠮷"]
    commit(backend, 1, Changes({"t": dict.fromkeys([*reversed(keys), "b"], b"v")}, {}))
    commit(backend, 2, Changes({"t": {"b": None, "never": None}}, {}))
    store = backend.store("assigner", 0)
    assert store.scan("t", "", 100) == [(key, b"v") for key in keys]
    assert [key for key, _ in store.scan("t", "a", 2)] == ["a b", "é"]
    assert store.scan("t", "𠮷", 2) == store.scan("other", "", 2) == store.read("t", []) == []


def test_a_ranking_orders_by_score_and_then_by_member(backend):
    first = {"b": 1.0, "a": 1.0, "moved": 0.0, "gone": 0.0, "top": math.inf, "low": -1 / 3}
    commit(backend, 1, Changes({}, {"r": first}))
    commit(backend, 2, Changes({}, {"r": {"moved": 1_700_000_000.000001, "gone": None}}))
    store = backend.store("assigner", 0)
    assert store.lowest("r", 0, 2) == [("low", -1 / 3), ("a", 1.0)]
    assert store.lowest("r", 2, 9) == [("b", 1), ("moved", 1_700_000_000.000001), ("top", math.inf)]
    assert store.lowest("r", 0, 0) == []


def test_a_tick_fires_on_a_silent_stream_and_only_once(backend):
    clock = Clock()
    say(backend, "alarm 10")
    drain(backend, Journal(), clock=clock)
    workers = [Worker(Journal(), backend, n, clock=clock) for n in range(backend.shards("ingest"))]
    fired = []
    for step in (9, 1, 1):
        clock.now += step
        fired.append(sum(worker.tick() for worker in workers))
    assert fired == [0, 1, 0]
    assert [each.revision for each in sent(backend, "snapshots")] == ["alarm 10", "rang"]
    assert View(backend).lowest(ALARMS, 1) == []


def test_poison_becomes_a_dead_letter_and_the_stream_goes_on(backend):
    say(backend, "one", "poison", "two")
    drain(backend, Journal())
    assert View(backend).get(TEXTS, "a") == ["one", "two"]
    assert [each.revision for each in sent(backend, "snapshots")] == ["one", "two"]
    (letter,) = sent(backend, "dead-letters")
    assert (letter.service, letter.source, letter.cause) == (
        "ingest",
        "records",
        "KeyError: 'poison'",
    )
    assert decode(letter.payload) == Document(doc_id="a", text="poison")


def test_a_message_that_leaves_state_which_cannot_be_stored_is_poison_too(backend):
    say(backend, "one", f"count {2**64}", "two")
    drain(backend, Journal())
    assert View(backend).get(TEXTS, "a") == ["one", "two"]
    (letter,) = sent(backend, "dead-letters")
    assert "cannot be stored" in letter.cause


def test_a_flood_of_poison_stops_the_service_also_after_a_restart(open_backend):
    say(open_backend(), *["poison"] * 10)
    for _ in range(2):
        backend = open_backend()
        with pytest.raises(VerirouteError, match="3 messages in a row"):
            drain(backend, Journal(), max_poison=3)
    assert len(sent(backend, "dead-letters")) == 3
    assert backend.lag("ingest", ["records"]) == 7


def test_an_agents_junk_does_not_stop_the_assigner(tmp_path):
    answer = encode(Verdict(agent="ann", task="t", verdict=True))
    said = [Incoming("verdicts.ann", n, one) for n, one in enumerate([b"junk"] * 10 + [answer])]
    with Home(tmp_path, Settings()) as home:
        Worker(Desk(), home.backend, max_poison=3).consume(said)
        assert home.view.get(HEARD, "t") == ["True"]
        assert len(sent(home.backend, "dead-letters")) == 10


def test_a_document_of_megabytes_passes(backend):
    text = "".join(f"{number:x}湖" for number in range(400_000))
    say(backend, text)
    drain(backend, Journal())
    assert View(backend).get(TEXTS, "a") == [text]
    assert sent(backend, "snapshots")[0].revision == text
