"""Random edits to a data folder, of every kind that a second week brings."""

import json

from tests.changes.project import mentions
from tests.ingest.folders import append, doc, write

IDS = "12345"
WORDS = ["Ada", "Bob", "Oslo"]
TEXTS = ["Ada met Bob in Oslo.", "Eve met Bob in Oslo.", "Then Ada met Bob in Oslo."]
KINDS = ["documents", "extractions", "extractions", "gold", "verdicts"]


class Edits:
    """`post` is told of each deletion that is made or undone outside the folder."""

    def __init__(self, data, rng, post):
        self.data, self.deleted = data, set()
        self._rng, self._post = rng, post
        # This file stays, so that the folder is never empty and is known again when it moves.
        write(data / "documents.jsonl", *(doc(f"fixed{n}", f"Text {n}") for n in range(6)))
        write(data / "documents/a.jsonl", *(doc(doc_id, TEXTS[0]) for doc_id in IDS))

    def step(self, moves=True):
        steps = [self.append] * 4 + [self.rewrite, self.split, self.rename, self.remove]
        self._rng.choice([*steps, self.delete, *[self.move] * moves])()

    def append(self):
        path = self._name(self._rng.choice(KINDS))
        append(path, *self._rows(path))

    def rewrite(self):
        for path in self._some_file():
            lines = [line for line in path.read_text().splitlines() if self._rng.random() < 0.7]
            write(path, *self._rng.sample(lines, len(lines)), *self._rows(path)[:1])

    def split(self):
        for path in self._some_file():
            lines = path.read_text().splitlines()
            write(path, *lines[::2])
            append(self._name(path.parent.name), *lines[1::2])

    def rename(self):
        for path in self._some_file():
            path.replace(self._name(path.parent.name))

    def remove(self):
        for path in self._some_file():
            path.unlink()

    def move(self):
        self.data = self.data.rename(self.data.with_name(f"data{self._rng.getrandbits(32)}"))

    def delete(self):
        doc_id = self._rng.choice(IDS)
        self.deleted ^= {doc_id}
        self._post(doc_id, doc_id in self.deleted)

    def _name(self, kind):
        return self.data / kind / f"{self._rng.choice('abc')}.jsonl"

    def _some_file(self):
        files = sorted(self.data.glob("*/*.jsonl"))
        return self._rng.sample(files, min(len(files), 1))

    def _rows(self, path):
        return [json.dumps(self._row(path.parent.name)) for _ in range(self._rng.randrange(1, 6))]

    def _row(self, kind):
        choice, chance = self._rng.choice, self._rng.random
        if kind == "documents":
            if chance() < 0.15:
                return {"doc_id": choice(IDS), "deleted": True}
            return doc(choice(IDS), choice(TEXTS), category=choice("xy"))
        (row,) = mentions(choice(IDS), choice(TEXTS[::2]), [choice(WORDS)])
        if kind == "verdicts":
            # Without offsets: a verdict follows its words through an edit, and a fresh home cannot.
            said = {"verdict": chance() < 0.5, "correction": chance() < 0.5}
            return row | said | {"start": None, "end": None}
        return row | ({"system": choice("st")} if kind == "extractions" and chance() < 0.5 else {})
