"""The same records through the same four services, on Kafka and in the embedded runtime."""

import argparse
import os
import shutil
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np

from benchmarks.corpus import write_corpus
from benchmarks.pipeline import fitted, records_of
from benchmarks.quality import DATA, LAKE, NO_TEXT
from tests.support.kafka_server import KafkaServer
from tests.support.processes import ROOT, eventually, running
from tests.support.redis_server import RedisServer
from tests.support.stack import Stack
from veriroute.cli.options import settings_for
from veriroute.resolver.tables import current_totals
from veriroute.runtime.embedded import Embedded
from veriroute.runtime.home import Home

SERVICES = ("ingest", "ensemble", "scorer", "resolver")
WARM_UP = 100


def clocks():
    """The time, and the CPU seconds of this process and the servers and services that it runs."""
    ticks = 0
    for file in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            _, parent, *fields = file.read_text().rpartition(")")[2].split()
            ticks += int(fields[9]) + int(fields[10]) if int(parent) == os.getpid() else 0
    return np.array([time.perf_counter(), time.process_time() + ticks / os.sysconf("SC_CLK_TCK")])


def measure(home, batches, work):
    """How far the clocks go from sending the last batch to having its facts."""
    for documents in batches:
        goal, before = current_totals(home.view).documents + len(documents), clocks()
        home.backend.publish([record for records in documents for record in records])
        work()
        eventually(lambda goal=goal: current_totals(home.view).documents >= goal, "facts", 600, 0.1)
    return clocks() - before


def embedded(folder, data, batches):
    with Home(folder / "home", settings_for(data, None)) as home:
        return measure(home, batches, Embedded(home, data).run_until_idle)


def on_kafka(folder, data, batches, servers, source):
    with Stack(folder, data, *servers, {"PYTHONPATH": str(source.resolve())}) as stack:
        return measure(stack.start(*SERVICES).home, batches, lambda: None)


def main(options, scratch):
    blobs, empty = fitted(options.data / LAKE, scratch, NO_TEXT), scratch / "empty"
    write_corpus(options.data / LAKE, scratch / "corpus", WARM_UP + options.documents)
    documents = records_of(scratch / "corpus")
    batches = documents[:WARM_UP], documents[WARM_UP:]
    reports = [report for records in batches[1] for report in records[1:]]
    extractions = sum(len(report.extractions) for report in reports)
    write_corpus(options.data / LAKE, empty, 0)
    named = "".join(f'[systems."{system}"]\n' for system in {report.system for report in reports})
    (empty / "veriroute.toml").write_text(NO_TEXT + named)

    def show(name, way, *arguments):
        folder = Path(tempfile.mkdtemp(dir=scratch))
        shutil.copytree(blobs, folder / "home" / "blobs")
        seconds, cpu = way(folder, empty, batches, *arguments)
        rates = f"{extractions / seconds:,.0f} a second, {extractions / cpu:,.0f} a CPU second"
        print(f"{name}: {extractions:,} extractions, {rates}", flush=True)

    show("embedded", embedded)
    with (
        running(KafkaServer(scratch / "kafka")) as broker,
        running(RedisServer(scratch / "redis")) as state,
    ):
        for source in options.sources:
            show(f"Kafka, {source}", on_kafka, (broker, state), source)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DATA)
    parser.add_argument("--documents", type=int, default=2000)
    parser.add_argument(
        "--sources",
        nargs="+",
        type=Path,
        default=[ROOT / "services"],
        help="to compare versions: the services/ folder of each, in the order in which to run them",
    )
    with tempfile.TemporaryDirectory() as folder:
        main(parser.parse_args(), Path(folder))
