"""Bytes per candidate in each store, with no agent and with every candidate in the backlog."""

import shutil
import tempfile
from pathlib import Path

import redis

from benchmarks.corpus import write_corpus
from benchmarks.pipeline import fitted
from benchmarks.quality import DATA, LAKE, NO_TEXT, veriroute
from tests.support.kafka_server import KafkaServer
from tests.support.processes import running
from tests.support.redis_server import RedisServer
from tests.support.stack import Stack

DOCUMENTS = 1000
AGENTS = {"no agent": "", "an expert": "[agents.expert]\ntrusted = true\n"}


def size_of(paths):
    return sum(path.stat().st_blocks * 512 for path in paths)


def embedded(corpus, blobs, home):
    shutil.copytree(blobs, home / "blobs")
    veriroute("run", corpus, "--until-idle", "--home", home)
    text = size_of((home / "blobs/v1/documents").rglob("*"))
    return {"SQLite": size_of(home.glob("*.sqlite*")), "text": text}


def on_kafka(corpus, blobs, folder):
    """Also gives the number of candidates."""
    shutil.copytree(blobs, folder / "home" / "blobs")
    with (
        running(KafkaServer(folder / "kafka")) as broker,
        running(RedisServer(folder / "redis")) as state,
        Stack(folder, corpus, broker, state) as stack,
    ):
        status = stack.start().wait_until_idle(lambda status: status.resolved == DOCUMENTS)
        with redis.Redis.from_url(state.url) as client:
            used = sum(client.memory_usage(key, samples=0) for key in client.scan_iter())
        return {"Redis": used, "Kafka": size_of(broker.data.rglob("*.log"))}, status.candidates


def main(scratch):
    blobs, corpus = fitted(DATA / LAKE, scratch, NO_TEXT), scratch / "corpus"
    write_corpus(DATA / LAKE, corpus, DOCUMENTS)
    for name, agents in AGENTS.items():
        (corpus / "veriroute.toml").write_text(NO_TEXT + agents)
        sizes, candidates = on_kafka(corpus, blobs, scratch / name)
        sizes |= embedded(corpus, blobs, scratch / name / "embedded")
        each = ", ".join(f"{store} {size / candidates:.0f}" for store, size in sizes.items())
        print(f"{name}, {candidates:,} candidates, bytes for each: {each}", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
