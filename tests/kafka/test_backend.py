"""What only the Kafka backend has to get right: its outbox, topics and lost stores."""

import shutil
from concurrent.futures import ThreadPoolExecutor, wait

import pytest
import redis
from kafka.admin import ConfigResource

from tests.support.processes import eventually, running
from tests.support.redis_server import RedisServer
from tests.support.toys import COUNTS, TEXTS, Counter, Journal
from veriroute.errors import VerirouteError
from veriroute.messages.candidates import Snapshot
from veriroute.messages.records import Document
from veriroute.runtime.backend import Checkpoint
from veriroute.runtime.kafka.shard import Shard
from veriroute.runtime.kafka.wire import encode_message, headers_of
from veriroute.service.state import Changes

NOTHING = Changes({}, {})
ONE_SHARD = {"partitions": 1}
GATEWAY_THREADS = 200


@pytest.fixture
def own_settings(kafka_settings, own_redis):
    return kafka_settings(ONE_SHARD, {"url": own_redis.url, "timeout": 1})


def deliveries(backend, topic):
    return list(backend.cluster.read((topic, 0), 0, backend.cluster.ends([(topic, 0)])[topic, 0]))


def say(backend, *texts):
    backend.publish([Document(doc_id="a", text=text) for text in texts])


def journal(backend):
    return Shard(Journal(), backend, 0, max_poison=100)


def test_what_a_crash_left_in_the_outbox_is_sent_without_new_input(open_home, kafka_settings):
    home = open_home(kafka_settings(ONE_SHARD))
    backend = home.backend
    backend.declare()
    encoded = [encode_message(Snapshot(doc_id="a", revision=str(number))) for number in range(12)]
    # Twelve commits that never reached their flush, but for the first message.
    for number, outgoing in enumerate(encoded):
        backend.store("ingest", 0).commit(Checkpoint(number + 1, {}, {}), NOTHING, [outgoing])
    backend.cluster.send([(encoded[0], headers_of("ingest/0", 0))])

    journal(open_home(home.settings).backend).tick()

    arrived = deliveries(backend, "snapshots")
    assert [each.incoming.sequence for each in arrived] == [0, *range(12)]
    assert [each.payload for each in backend.history("snapshots")] == [p.payload for p in encoded]
    assert backend.store("ingest", 0).unsent() == []
    Shard(Counter(), backend, 0, max_poison=100).consume(arrived)
    assert home.view.get(COUNTS, "a") == 12


def test_records_that_the_consumer_skipped_are_read_again(open_home, kafka_settings):
    home = open_home(kafka_settings(ONE_SHARD))
    say(home.backend, *"abcde")
    arrived = deliveries(home.backend, "records")
    journal(home.backend).consume([arrived[1], arrived[4], arrived[2]])
    assert home.view.get(TEXTS, "a") == list("abcde")


def test_topics_are_created_so_that_no_unread_input_expires(home, admin):
    home.backend.declare()
    prefix = home.settings.kafka.prefix
    names = [name for name in admin.list_topics() if name.startswith(prefix)]
    counts = {
        t["name"].removeprefix(prefix): len(t["partitions"]) for t in admin.describe_topics(names)
    }
    assert counts == {
        **dict.fromkeys(["records", "snapshots", "candidates", "evidence", "facts", "ready"], 2),
        **dict.fromkeys(["doubts", "labels", "dead-letters"], 1),
        **dict.fromkeys(["tasks.ann", "grants.ann", "verdicts.ann"], 1),
    }
    configs = admin.describe_configs([ConfigResource("topic", name) for name in names])["topic"]
    expiring = {name for name in names if configs[name]["retention.ms"]["value"] != "-1"}
    assert expiring == {f"{prefix}tasks.ann", f"{prefix}grants.ann"}


def test_a_group_is_found_again_when_the_broker_that_had_it_is_gone(home):
    cluster, group = home.backend.cluster, home.settings.kafka.prefix + "ingest"
    before = cluster.committed("ingest", [("records", 0)])
    # What the admin client is left with once that broker has dropped out of the metadata.
    cluster.ask(lambda admin: admin._manager.cluster._coordinators.update({(0, group): 99}))
    assert cluster.committed("ingest", [("records", 0)]) == before


def test_another_number_of_partitions_is_refused(home, open_home, kafka_settings, own_redis):
    home.backend.declare()
    with pytest.raises(VerirouteError, match="the state is split 2 ways"):
        open_home(kafka_settings({"partitions": 3})).backend.declare()
    elsewhere = kafka_settings({"partitions": 3}, {"url": own_redis.url})
    with pytest.raises(VerirouteError, match="has 2 partitions where 3 are needed"):
        open_home(elsewhere, "other").backend.declare()


@pytest.mark.parametrize(
    ("option", "value"),
    [("maxmemory-policy", "allkeys-lru"), ("appendonly", "no"), ("appendfsync", "everysec")],
)
def test_a_redis_that_may_forget_is_refused(open_home, own_settings, option, value):
    with redis.Redis.from_url(own_settings.redis.url) as client:
        client.config_set(option, value)
    with pytest.raises(VerirouteError, match=option):
        open_home(own_settings).backend.declare()


def test_a_redis_that_comes_back_empty_stops_the_services(
    open_home, own_settings, own_redis, start_toys
):
    home = open_home(own_settings)
    worker = start_toys(home, "Journal")
    say(home.backend, "one")
    worker.wait_until(lambda: home.view.get(TEXTS, "a"), "the first message")
    own_redis.kill()
    shutil.rmtree(own_redis.data)
    own_redis.start()
    assert worker.wait() == 1
    with pytest.raises(VerirouteError, match=r"is empty.*spend the budget again"):
        home.backend.checkpoint("ingest", 0)
    with pytest.raises(VerirouteError, match=r"is empty.*spend the budget again"):
        open_home(own_settings).backend.declare()


def test_a_redis_that_comes_back_behind_stops_the_services(
    open_home, own_settings, own_redis, start_toys, tmp_path
):
    home = open_home(own_settings)
    home.backend.declare()
    shutil.copytree(own_redis.data, tmp_path / "earlier")
    worker = start_toys(home, "Journal")
    say(home.backend, "one")
    worker.wait_until(lambda: home.backend.lag("ingest", ["records"]) == 0, "the first message")
    assert worker.stop() == 0
    own_redis.kill()
    shutil.copytree(tmp_path / "earlier", own_redis.data, dirs_exist_ok=True)
    own_redis.start()
    with pytest.raises(VerirouteError, match="is behind: it has 0 of ingest/0's 1 commits"):
        home.backend.checkpoint("ingest", 0)
    with pytest.raises(VerirouteError, match="is behind: ingest is at 0 in records/0"):
        journal(open_home(own_settings).backend)


def test_a_kafka_that_lost_messages_or_a_topic_is_refused(home, open_home, admin):
    home.backend.declare()
    home.backend.commit("ingest", 0, Checkpoint(1, {"records": 5}, {}), NOTHING, [])
    with pytest.raises(VerirouteError, match="Kafka is behind"):
        journal(home.backend)
    lost = home.settings.kafka.prefix + "labels"
    admin.delete_topics([lost])
    eventually(lambda: lost not in admin.list_topics(), "the broker to learn of the deletion")
    with pytest.raises(VerirouteError, match="labels is not the one"):
        open_home(home.settings).backend.declare()


def test_a_process_with_another_blob_store_is_refused(home, open_home):
    home.backend.declare()
    with pytest.raises(VerirouteError, match="another blob store"):
        open_home(home.settings, "elsewhere").backend.declare()


def test_a_store_that_fails_in_a_turn_makes_no_dead_letter(open_home, own_settings, own_redis):
    class Unlucky(Journal):
        def handle(self, messages, turn):
            own_redis.kill()
            super().handle(messages, turn)

    home = open_home(own_settings)
    say(home.backend, "one")
    arrived = deliveries(home.backend, "records")
    with pytest.raises(VerirouteError, match="Redis at"):
        Shard(Unlucky(), home.backend, 0, max_poison=100).consume(arrived)
    own_redis.start()
    journal(home.backend).consume(arrived)
    assert home.view.get(TEXTS, "a") == ["one"]
    assert list(home.backend.history("dead-letters")) == []


def test_a_wrong_password_or_a_silent_redis_is_not_tried_again(
    open_home, kafka_settings, own_redis
):
    login = {"url": own_redis.url, "username": "nobody", "password": "wrong", "timeout": "1d"}
    with pytest.raises(VerirouteError, match="invalid username-password"):
        open_home(kafka_settings(redis=login)).backend.declare()
    backend = open_home(kafka_settings(redis={"url": own_redis.url, "timeout": 1})).backend
    with redis.Redis.from_url(own_redis.url) as client:
        before = client.info("stats")["total_connections_received"]
        own_redis.pause()
        with pytest.raises(VerirouteError, match="Timeout"):
            backend.checkpoint("ingest", 0)
        own_redis.resume()
        assert client.info("stats")["total_connections_received"] == before


def test_more_threads_than_connections_wait_out_a_paused_redis(
    open_home, kafka_settings, own_redis
):
    backend = open_home(kafka_settings(redis={"url": own_redis.url})).backend
    backend.commit("ingest", 0, Checkpoint(1, {}, {}), NOTHING, [])
    store = backend.store("ingest", 0)
    own_redis.pause()
    with ThreadPoolExecutor(GATEWAY_THREADS) as pool:
        calls = [pool.submit(store.head) for _ in range(GATEWAY_THREADS)]
        ended, _ = wait(calls, timeout=2)
        own_redis.resume()
    assert not ended
    assert [call.result().version for call in calls] == [1] * GATEWAY_THREADS


def test_a_password_may_be_in_a_file(open_home, kafka_settings, tmp_path):
    with running(RedisServer(tmp_path / "redis", "a redis secret")) as server:
        settings = kafka_settings(redis={"url": server.url, "password_file": tmp_path / "secret"})
        with pytest.raises(VerirouteError, match=r"password_file.*No such file.*secret"):
            open_home(settings).backend.checkpoint("ingest", 0)
        (tmp_path / "secret").write_text("a redis secret\n")
        assert open_home(settings).backend.checkpoint("ingest", 0).version == 0
