"""Small data folders, and the reader and ingest running on them."""

import json

import msgspec

from tests.support.bench import Bench, Clock
from veriroute.ingest.reader import FolderReader
from veriroute.ingest.service import Ingest
from veriroute.settings import Settings
from veriroute.storage.blobs import Texts
from veriroute.storage.models import Models

TEXT = "Ada met Bob in Oslo."


def doc(doc_id="d", text=TEXT, **more):
    return {"doc_id": doc_id, "text": text, **more}


def found(value, system="a", doc_id="d", attribute="name", text=TEXT, **more):
    start = text.index(value)
    row = {"doc_id": doc_id, "attribute": attribute, "value": value}
    return {"system": system, **row, "start": start, "end": start + len(value), **more}


def gold(value, **more):
    return {key: cell for key, cell in found(value, **more).items() if key != "system"}


def write(path, *rows, mode="w"):
    """A row is a dict, or a line as it is."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open(mode, encoding="utf-8", newline="") as file:
        file.writelines((row if isinstance(row, str) else json.dumps(row)) + "\n" for row in rows)


def append(path, *rows):
    write(path, *rows, mode="a")


def fill(folder, **files):
    for name, rows in files.items():
        write(folder / f"{name}.jsonl", *rows)
    return folder


def values(snapshot):
    return {system: [e.value for e in report] for system, report in snapshot.reports.items()}


class Pipeline:
    def __init__(self, folder, backend, blobs):
        self.folder, self.backend, self.clock = folder, backend, Clock()
        self.texts, self.models = Texts(blobs), Models(blobs)
        self._taken = {"snapshots": 0, "dead-letters": 0}
        self.restart()

    def restart(self, **settings):
        self.settings = Settings(**settings)
        self.reader = Bench(FolderReader(self.folder, self.settings), self.backend, self.clock)
        service = Ingest(self.settings, self.texts, self.models)
        self.ingest = Bench(service, self.backend, self.clock)
        return self

    def run(self, after=0.0, draining=False):
        """The snapshots that are new since the last call."""
        self.reader.tick(after, draining)
        snapshots = self.send(draining=draining)
        while self.reader.worker.tick(draining=draining):  # a deletion was undone
            snapshots += self.send(draining=draining)
        return snapshots

    def send(self, *records, after=0.0, draining=False):
        self.ingest.send(*records)
        self.ingest.tick(after, draining)
        return self._new("snapshots")

    def letters(self):
        return self._new("dead-letters")

    def current(self):
        """Each live document's last snapshot, as `read_folder` would give it."""
        last = {snapshot.doc_id: snapshot for snapshot in self.ingest.sent("snapshots")}
        live = (last[doc_id] for doc_id in sorted(last) if not last[doc_id].deleted)
        return [msgspec.structs.replace(snapshot, received_at=0.0) for snapshot in live]

    def _new(self, topic):
        sent = self.ingest.sent(topic)
        fresh, self._taken[topic] = sent[self._taken[topic] :], len(sent)
        return fresh
