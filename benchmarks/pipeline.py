"""The whole pipeline's speed and growth, each against a baseline from the same run."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from functools import partial
from pathlib import Path

import numpy as np
from prometheus_client import REGISTRY

from benchmarks.assigner import timed
from benchmarks.corpus import write_corpus
from benchmarks.quality import DATA, LAKE, NO_TEXT, veriroute
from tests.changes.earlier import source_of
from tests.support.folds import Fold, read_rows, write_rows
from tests.support.kafka_server import KafkaServer
from tests.support.processes import ROOT, eventually, running
from tests.support.redis_server import RedisServer
from tests.support.stack import Stack
from veriroute.assigner.tables import TASKS
from veriroute.cli.options import settings_for
from veriroute.core.candidates.tally import tally_of
from veriroute.core.training.bundle import Bundle
from veriroute.inputs.folder import read_folder
from veriroute.messages.records import Document, Report
from veriroute.runtime.embedded import Embedded
from veriroute.runtime.home import Home
from veriroute.scorer.features import FeatureCache

RELEASE = "1689ea6"  # 0.2.0
ROUNDS = 4
HOPS = ("ingest", "ensemble", "scorer", "resolver")
ENSEMBLE = {"service": "ensemble"}
EXPERT = '[assigner]\nwindow = "1s"\n[agents.expert]\ntrusted = true\nmax_open = 1000000\n'


# A child starts with its parent's peak memory as its own, so a small process stands between.
_LAUNCHER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
"""


def measured(*arguments, source=ROOT / "services"):
    """The CPU-seconds and the peak megabytes of a Python process."""
    command = [sys.executable, "-c", _LAUNCHER, sys.executable, "-m", *arguments]
    variables = os.environ | {"PYTHONPATH": str(source)}
    return tuple(map(float, subprocess.check_output(command, env=variables).split()))


def fitted(source, scratch, settings):
    """The blobs of a home with a model from half the documents, and nothing else."""
    data, home = Fold(source, 0).write(scratch / "gold", settings), scratch / "fitted"
    veriroute("fit", data, "--home", home)
    shutil.rmtree(home / "blobs" / "v1" / "documents")
    return home / "blobs"


def release(data, scratch, sizes):
    """Each release fits its own model, and the two take turns. It needs the git history."""
    sources = {"0.2.0": source_of(RELEASE), "now": ROOT / "services"}
    lakes = Fold(data / LAKE, 0, told=False).write(scratch / "lakes", NO_TEXT)
    write_corpus(data / LAKE, scratch / "corpus", sizes[0])
    jobs = {
        "the lakes, fit included": (lakes, 2 * ROUNDS),
        f"{sizes[0]:,} documents": (scratch / "corpus", ROUNDS),
    }
    for job, (folder, rounds) in jobs.items():
        seconds = {name: [] for name in sources}
        for name in [*sources] * rounds:
            home, blobs = scratch / "home", scratch / name / "v1" / "models"
            if folder != lakes:
                shutil.copytree(blobs, home / "blobs" / "v1" / "models")
            run = ("veriroute", "run", folder, "--until-idle", "--home", home)
            seconds[name].append(measured(*run, source=sources[name])[0])
            shutil.copytree(home / "blobs" / "v1" / "models", blobs, dirs_exist_ok=True)
            shutil.rmtree(home)
        before, now = map(np.median, seconds.values())
        print(
            f"{job}: {before:.1f} CPU-s in 0.2.0, {now:.1f} now, {now / before:.2f} times",
            flush=True,
        )


def growth(data, scratch, sizes):
    """The extractions are in order of system, so each document is read in six parts."""
    blobs, runs = fitted(data / LAKE, scratch, NO_TEXT), []
    for documents in sizes:
        corpus, home = scratch / "corpus", scratch / "home"
        extractions = write_corpus(data / LAKE, corpus, documents)
        shutil.copytree(blobs, home / "blobs")
        seconds, memory = measured("veriroute", "run", corpus, "--until-idle", "--home", home)
        runs.append((seconds, memory))
        rate = f"{extractions / seconds:,.0f} extractions a second"
        print(f"{documents:,} documents: {seconds:.1f} CPU-s, {memory:.0f} MB, {rate}", flush=True)
        for folder in (corpus, home):
            shutil.rmtree(folder)
    seconds, memory = np.divide(runs[-1], runs[0])
    print(f"time grew {seconds:.1f} times, and peak memory {memory:.2f} times")


def edit(data, scratch, sizes):
    """Adds a character to the end of one text, and counts what the ensemble is sent."""
    corpus, blobs = scratch / "corpus", fitted(data / "wnut17", scratch, NO_TEXT)
    write_corpus(data / "wnut17", corpus, sizes[-1])
    shutil.copytree(blobs, scratch / "home" / "blobs")
    with Home(scratch / "home", settings_for(corpus, None)) as home:
        first = timed(whole_pipeline(home, corpus))[1]
        documents = read_rows(corpus / "documents.jsonl")
        documents[len(documents) // 2]["text"] += "."
        write_rows(corpus / "documents.jsonl", documents)
        sent = partial(REGISTRY.get_sample_value, "veriroute_messages_in_total", ENSEMBLE)
        before, again = sent(), timed(whole_pipeline(home, corpus))[1]
    print(
        f"an edit to 1 of {sizes[-1]:,} documents sent {sent() - before:.0f} down the pipeline, "
        f"in {again:.1f} s against {first:.1f} s for the first run"
    )


def scorer_alone(home, corpus):
    settings = home.settings
    bundle, folder = Bundle.from_files(home.models.open(1)), read_folder(corpus, settings)
    assert bundle.scorer.encoder, "text earned no place in this model"
    for revision, text in folder.texts.items():
        home.texts.write(revision, text)
    tallies = [tally_of(one, folder.texts[one.revision], settings) for one in folder.snapshots]
    fused = bundle.ensemble.fuse(tallies, settings)
    return lambda: bundle.scorer.score(fused, FeatureCache(settings, home.texts), settings)


def whole_pipeline(home, corpus):
    return lambda: Embedded(home, corpus).run_until_idle()


def encoder(data, scratch, _sizes):
    """The two take turns, so that a change in the machine's load reaches both."""
    blobs = fitted(data / "wnut17", scratch, "")
    corpus = Fold(data / "wnut17", None).write(scratch / "corpus")
    seconds = {scorer_alone: [], whole_pipeline: []}
    for way in [*seconds] * ROUNDS:
        shutil.copytree(blobs, scratch / "home" / "blobs")
        os.sync()  # or the first commits would wait for that copy
        with Home(scratch / "home", settings_for(corpus, None)) as home:
            seconds[way].append(timed(way(home, corpus))[1])
        shutil.rmtree(scratch / "home")
    alone, whole = map(np.mean, seconds.values())
    print(f"wnut17: scorer {alone:.1f} s, pipeline {whole:.1f} s, {alone / whole:.0%} of its rate")


def records_of(corpus):
    """Per document, what a live producer would send."""
    folder = read_folder(corpus, settings_for(corpus, None))
    return [
        [
            Document(doc_id=one.doc_id, category=one.category, text=folder.texts[one.revision]),
            *(Report(doc_id=one.doc_id, system=s, extractions=e) for s, e in one.reports.items()),
        ]
        for one in folder.snapshots
    ]


def latency(name, home, documents):
    """Ten documents a second, one-second windows, and an agent with room for every task."""
    sent = {}
    home.backend.publish(documents[0])
    eventually(lambda: next(home.view.scan(TASKS), None), "the services to start")
    for records in documents[1:]:
        sent[records[0].doc_id] = time.time()
        home.backend.publish(records)
        time.sleep(0.1)
    time.sleep(3)
    tasks = (task for _, task in home.view.scan(TASKS) if task.doc_id in sent)
    waits = [task.offered_at - sent[task.doc_id] for task in tasks if task.purpose == "doubt"]
    median, tail = np.percentile(waits, [50, 99])
    print(
        f"{name}: ingest to task {median:.2f} s at the median, {tail:.2f} s at the 99th percentile"
    )


def to_task(data, scratch, _sizes):
    blobs, empty = fitted(data / LAKE, scratch, NO_TEXT), scratch / "empty"
    write_corpus(data / LAKE, scratch / "corpus", 200)
    write_corpus(data / LAKE, empty, 0)
    later = records_of(scratch / "corpus")
    systems = {report.system for records in later for report in records[1:]}
    named = "".join(f'[systems."{system}"]\n' for system in systems)
    (empty / "veriroute.toml").write_text(NO_TEXT + named + EXPERT)
    shutil.copytree(blobs, scratch / "live" / "home" / "blobs")
    with (
        running(KafkaServer(scratch / "kafka")) as broker,
        running(RedisServer(scratch / "redis")) as state,
        Stack(scratch / "live", empty, broker, state) as live,
    ):
        latency("Kafka", live.start(*HOPS, "assigner").home, later)
    shutil.copytree(blobs, scratch / "home" / "blobs")
    with Home(scratch / "home", settings_for(empty, None)) as home:
        stop = threading.Event()
        run = threading.Thread(target=Embedded(home, empty).run_until, args=[stop])
        run.start()
        try:
            latency("embedded", home, later)
        finally:
            stop.set()
            run.join()


if __name__ == "__main__":
    parts = {part.__name__: part for part in (release, growth, edit, encoder, to_task)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--data", type=Path, default=DATA)
    parser.add_argument("--sizes", nargs="+", type=int, default=[2000, 20_000])
    options = parser.parse_args()
    for part in options.parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[part](options.data, Path(scratch), options.sizes)
