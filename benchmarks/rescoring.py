"""What refreshed rates cost, and how long new work waits while a new model takes over."""

import argparse
import shutil
import tempfile
import time
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from itertools import count, islice
from pathlib import Path
from random import Random

import httpx
import numpy as np
from msgspec import structs, to_builtins

from benchmarks.corpus import write_corpus
from benchmarks.pipeline import fitted, records_of
from benchmarks.quality import DATA, LAKE, NO_TEXT, veriroute
from tests.support.folds import read_rows, write_rows
from tests.support.kafka_server import KafkaServer
from tests.support.processes import Process, eventually, free_port, listens, running
from tests.support.redis_server import RedisServer
from tests.support.stack import Stack
from veriroute.agents.http import AgentClient
from veriroute.cli.options import settings_for
from veriroute.core.training.bundle import Bundle
from veriroute.gateway.tokens import Tokens
from veriroute.ingest.tables import PROGRESS
from veriroute.resolver.history import present_cursor
from veriroute.resolver.tables import CASES
from veriroute.runtime.embedded import Embedded
from veriroute.runtime.home import Home

FIXED_MODEL = NO_TEXT + "[trainer]\nretrain = false\n"
EXPERT = "[agents.expert]\ntrusted = true\nmax_open = 200\n"
VERDICTS, DOCUMENTS = 60, 10


def prepared(data, scratch, documents, agents):
    corpus, home = scratch / "corpus", scratch / "home"
    shutil.copytree(fitted(data / LAKE, scratch, NO_TEXT), home / "blobs")
    write_corpus(data / LAKE, corpus, documents)
    (corpus / "veriroute.toml").write_text(FIXED_MODEL + agents)
    return corpus, home


def promote(models, skill=None):
    """Model 1 as a new fusion, or else with the crowd's skill and weight multiplied."""
    bundle = Bundle.from_files(models.open(1))
    if skill:
        rates, card = bundle.scorer.rates, bundle.card
        rates.records["crowd"].skill_credit *= skill
        card.agents["crowd"].weight *= skill
        bundle = replace(bundle, card=structs.replace(card, fusion=1))
    models.promote(models.save(bundle.to_files()))


def resolutions(home):
    return sum(place.changes for place in present_cursor(home.view))


def rates(data, scratch, documents):
    """The crowd has answered on 1% of the documents, and could be asked about any."""
    corpus, folder = prepared(data, scratch, documents, "[agents.crowd]\ncapacity = 100\n")
    originals = [row["doc_id"] for row in read_rows(data / LAKE / "documents.jsonl")]
    answers = [row for row in read_rows(data / LAKE / "verdicts.jsonl") if row["agent"] == "crowd"]
    answered = {row["doc_id"] for row in answers}
    copies = (n for n in count() if originals[n % len(originals)] in answered)
    write_rows(
        corpus / "verdicts.jsonl",
        (
            row | {"doc_id": f"{n:07}"}
            for n in islice(copies, documents // 100)
            for row in answers
            if row["doc_id"] == originals[n % len(originals)]
        ),
    )
    changes = {"rates, a tenth off": 0.9, "rates, halved": 0.5, "a new fusion": None}
    with Home(folder, settings_for(corpus, None)) as home:
        embedded, costs = Embedded(home, corpus), {}
        embedded.run_until_idle()
        for name, skill in changes.items():
            promote(home.models, skill)
            before, started = resolutions(home), time.process_time()
            embedded.run_until_idle()
            costs[name] = resolutions(home) - before, time.process_time() - started
    for name, (touched, seconds) in costs.items():
        share = seconds / costs["a new fusion"][1]
        print(f"{name}: {touched:,} documents, {seconds:.2f} CPU-s, {share:.3f} of a full pass")


def waits(home, url, newcomers):
    """Seconds from sending a verdict until its fact has it, and a document until it has facts."""
    tokens, random, verdicts, arrivals = Tokens(home.blobs), Random(0), [], []

    def wait(send, has_arrived):
        time.sleep(random.uniform(0.1, 0.4))
        started = time.perf_counter()
        send()
        seen = None
        # Only the log's head is polled, which is small enough not to slow the services.
        while (now := resolutions(home)) == seen or not has_arrived():
            seen = now
            time.sleep(0.002)
        return time.perf_counter() - started

    with AgentClient(url, tokens.create("agent", "expert", None)) as expert:
        for task in islice(expert.tasks(batch=10), VERDICTS):
            verdicts.append(
                wait(
                    lambda task=task: expert.answer(task, True),
                    lambda task=task: any(
                        one.id == task.id for one in home.view.get(CASES, task.doc_id).answers
                    ),
                )
            )
    headers = {"Authorization": f"Bearer {tokens.create('ingest', None, None)}"}
    with httpx.Client(base_url=url, headers=headers) as producer:
        for document, *reports in newcomers:
            body = {"documents": [_plain(document)], "reports": list(map(_plain, reports))}
            arrivals.append(
                wait(
                    lambda body=body: producer.post("/v1/records", json=body).raise_for_status(),
                    lambda document=document: home.view.get(CASES, document.doc_id),
                )
            )
    return verdicts, arrivals


def _plain(record):
    wanted = ("doc_id", "text", "category", "system", "extractions")
    return {key: value for key, value in to_builtins(record).items() if key in wanted}


@contextmanager
def run_embedded(corpus, folder):
    veriroute("run", corpus, "--until-idle", "--home", folder)
    port = free_port()
    ports = {"VERIROUTE_GATEWAY__PORT": str(port), "VERIROUTE_METRICS__PORT": "0"}
    run = Process(["veriroute", "run", corpus, "--home", folder], folder.parent / "log", ports)
    with running(run), Home(folder, settings_for(corpus, None)) as home:
        eventually(lambda: listens(port))
        yield home, f"http://127.0.0.1:{port}"


@contextmanager
def run_on_kafka(corpus, folder):
    with ExitStack() as servers:
        broker = servers.enter_context(running(KafkaServer(folder.parent / "kafka")))
        state = servers.enter_context(running(RedisServer(folder.parent / "redis")))
        stack = servers.enter_context(Stack(folder.parent, corpus, broker, state))
        stack.start().wait_until_idle(seconds=3600)
        yield stack.home, f"http://127.0.0.1:{stack.gateway_port}"


def latency(deployed, data, scratch, documents):
    corpus, folder = prepared(data, scratch, documents, EXPERT)
    write_corpus(data / LAKE, scratch / "later", DOCUMENTS)

    def newcomers(prefix):
        return [
            [structs.replace(record, doc_id=prefix + record.doc_id) for record in records]
            for records in records_of(scratch / "later")
        ]

    with deployed(corpus, folder) as (home, url):
        operator = {"Authorization": f"Bearer {Tokens(home.blobs).create('operator', None, None)}"}
        httpx.get(f"{url}/v1/facts", headers=operator, timeout=3600)  # until the index is built
        idle, later = waits(home, url, newcomers("idle")), newcomers("busy")
        promote(home.models)
        before, started = resolutions(home), time.perf_counter()
        eventually(lambda: resolutions(home) > before, "the rescoring")
        busy = waits(home, url, later)
        pace = (resolutions(home) - before - VERDICTS - DOCUMENTS) / (time.perf_counter() - started)
        assert any(shard.sweep_after for shard in home.view.each(PROGRESS, "all")), "it has ended"
    for name, calm, during in zip(("a verdict", "a document"), idle, busy, strict=True):
        (calm, calm_tail), (during, tail) = np.percentile([calm, during], [50, 90], axis=1).T * 1000
        print(
            f"{name}: median {calm:.0f} ms idle and {during:.0f} ms while rescoring, "
            f"{during / calm:.1f} times; 90th percentile {calm_tail:.0f} and {tail:.0f} ms"
        )
    print(f"meanwhile {pace:.0f} of {documents:,} documents were rescored a second")


def embedded(data, scratch, documents):
    latency(run_embedded, data, scratch, documents)


def kafka(data, scratch, documents):
    latency(run_on_kafka, data, scratch, documents)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (rates, embedded, kafka)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--data", type=Path, default=DATA)
    parser.add_argument("--documents", type=int, default=20_000)
    options = parser.parse_args()
    for part in options.parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[part](options.data, Path(scratch), options.documents)
