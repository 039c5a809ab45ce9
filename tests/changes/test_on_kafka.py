"""Deployments on real Kafka and Redis: upgraded from each release, edited, and erased from."""

import json
import random
import time
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest
import redis

from tests.changes.earlier import crash_until_done
from tests.changes.edits import Edits
from tests.changes.first_release import FirstRelease
from tests.changes.outcomes import fresh_outcome, outcome_of
from tests.changes.project import Project, files_holding, holds, mentions, spellings
from tests.changes.second_release import SecondRelease
from tests.gateway.site import answer, claim
from tests.ingest.folders import append, doc
from tests.support.processes import eventually
from veriroute.messages.records import Deletion, Restoration
from veriroute.runtime.kafka import database
from veriroute.runtime.kafka.store import RedisStore
from veriroute.service.state import STATE_FORMAT
from veriroute.settings import Settings

MARKER = "Xq7Zebulon9Kw"
RETENTION = 4.0
BUSY_MACHINE = 40.0


@pytest.fixture
def on_kafka(kafka_server, own_redis, monkeypatch):
    monkeypatch.setenv("VERIROUTE_RUNTIME", "kafka")
    return f"""
        [kafka]
        bootstrap_servers = "{kafka_server.address}"
        prefix = "upgrade-{uuid.uuid4().hex[:8]}."
        partitions = 2
        session_timeout = 3
        [redis]
        url = "{own_redis.url}"
    """


def test_a_crash_between_the_two_markers_of_the_upgrade_is_made_good(own_redis, blobs, monkeypatch):
    settings = Settings(redis={"url": own_redis.url})
    with monkeypatch.context() as patch:
        patch.setattr(database, "STATE_FORMAT", 1)
        database.Database(settings, blobs).close()
    before = blobs.read("deployment.json")
    database.Database(settings, blobs).close()
    blobs.write("deployment.json", before)  # as if only Redis had been written
    database.Database(settings, blobs).close()
    assert json.loads(blobs.read("deployment.json"))["state_format"] == STATE_FORMAT


def format_once_opened(project):
    with project.opened() as home:
        return home.backend.oldest_format()


def topics_holding(home):
    cluster = home.backend.cluster
    return {
        topic
        for topic in cluster.topics()
        for record in home.backend.history(topic)
        if any(spelling in record.payload for spelling in spellings(MARKER))
    }


def segments_holding(home, broker):
    partitions = broker.data.glob(f"{home.settings.kafka.prefix}*")
    return [file for folder in partitions for file in files_holding(folder, MARKER)]


def keys_holding(server):
    with redis.Redis.from_url(server.url) as client:
        hashes = [key for key in client.scan_iter() if client.type(key) == b"hash"]
        return {
            key for key in hashes if any(holds(row, MARKER.encode()) for row in client.hvals(key))
        }


def test_a_home_of_the_second_release_opens_whole_through_crashes(on_kafka, tmp_path, monkeypatch):
    """A crash comes after a commit to Redis, and before its outbox has been sent."""
    deployment = SecondRelease(Project(tmp_path), on_kafka)
    assert crash_until_done(deployment.project, RedisStore, monkeypatch, every=15) > 3
    with deployment.running():
        deployment.check_upgraded()


def test_upgrade_then_edits_then_a_deletion(
    on_kafka, kafka_server, own_redis, tmp_path, monkeypatch
):
    deployment = FirstRelease(project := Project(tmp_path), on_kafka)
    with ThreadPoolExecutor() as services:  # they all start at once, and each migrates
        assert set(services.map(format_once_opened, [project] * 3)) == {STATE_FORMAT}
    monkeypatch.setenv("VERIROUTE_KAFKA__RETENTION", str(RETENTION))
    with deployment.running():
        deployment.check_upgraded()
        assert "upgrade veriroute" in deployment.earlier("-m", "veriroute", "status").stderr
        with project.opened() as home:
            erase(deployment, home, own_redis, kafka_server)
            edit(project, home, tmp_path, monkeypatch)


def erase(deployment, home, redis_server, broker):
    project, text = deployment.project, f"{MARKER} met Bob in Oslo."
    append(project.data / "documents.jsonl", doc("secret", text))
    rows = list(mentions("secret", text, [MARKER, "Bob"]))
    append(project.data / "extractions/a.jsonl", *rows, rows[0] | {"start": 1})
    tasks = eventually(lambda: claim(deployment.expert), every=0.3)
    answer(deployment.expert, tasks[0], True).raise_for_status()
    eventually(lambda: {"facts", "labels"} <= topics_holding(home), every=0.3)
    assert keys_holding(redis_server)
    assert segments_holding(home, broker)
    project("delete", "secret")
    deleted_at, bound = time.monotonic(), 2 * RETENTION + BUSY_MACHINE
    eventually(lambda: not topics_holding(home), "every topic to lose it", bound, every=0.5)
    eventually(lambda: not segments_holding(home, broker), "the brokers' files", bound, every=0.5)
    print(f"left every topic and segment file after {time.monotonic() - deleted_at:.1f} s")
    eventually(lambda: not files_holding(redis_server.data, MARKER), "Redis's log", every=0.5)
    assert (keys_holding(redis_server), files_holding(project.home, MARKER)) == (set(), [])


def edit(project, home, tmp_path, monkeypatch):
    def post(doc_id, deleted):
        home.backend.publish([(Deletion if deleted else Restoration)(doc_id=doc_id)])

    for path in project.data.glob("extractions/*"):
        path.unlink()
    edits = Edits(project.data, random.Random(0), post)
    # The end markers of systems that begin while the reader runs.
    ends = ({"system": system, "finished": True} for system in "abcst")
    append(project.data / "extractions.jsonl", *ends)
    for doc_id in ("d", "edited"):  # what the upgrade kept is not in the folder
        post(doc_id, True)
    monkeypatch.delenv("VERIROUTE_RUNTIME")
    embedded = home.settings.model_copy(update={"runtime": "embedded"})
    for step in range(5):
        for _ in range(4):
            edits.step(moves=False)
        fresh = fresh_outcome(tmp_path / f"fresh{step}", edits, embedded)
        eventually(lambda fresh=fresh: outcome_of(home) == fresh, "a fresh home's facts", 60, 0.3)
