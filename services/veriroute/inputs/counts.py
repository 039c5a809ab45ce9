"""Who says how much about which documents, counted as a folder is read."""

import sys
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from veriroute.inputs.chunks import Chunk
from veriroute.inputs.layout import Source
from veriroute.inputs.shapes.shape import Shape
from veriroute.inputs.snapshots import SnapshotBuilder
from veriroute.messages.candidates import Snapshot
from veriroute.messages.records import Deletion, Document, Gold, Report


@dataclass
class AuthorCounts:
    """What one system, the gold or the collected verdicts bring.

    `documents` and `unknown` count the ids that it names, and cover the whole folder. The counts
    after them cover only the documents that were released.
    """

    bit: int
    files: set[str] = field(default_factory=set)
    documents: int = 0
    unknown: int = 0
    unknown_id: str = ""
    categories: set[str] = field(default_factory=set)
    labelled: int = 0
    values: int = 0
    values_on_labelled: int = 0
    attributes: set[str] = field(default_factory=set)
    refused: int = 0
    first_refusal: str = ""
    further_answers: int = 0

    @property
    def place(self) -> str:
        first, *others = sorted(self.files)
        return f"{first} and {len(others)} more files" if others else first


@dataclass
class FileCount:
    rows: int = 0
    refused: int = 0
    first_refusal: str = ""
    skipped: int = 0
    failed: int = 0
    shapes: dict[str, Shape] = field(default_factory=dict)


class FolderCounts:
    """Keeps two small values for each document: its category, and a bit per contribution."""

    def __init__(self) -> None:
        self.gold, self.verdicts = AuthorCounts(1), AuthorCounts(2)
        self.systems: dict[str, AuthorCounts] = {}
        self.files: dict[str, FileCount] = defaultdict(FileCount)
        self.categories: dict[str, str] = {}
        self.has_labels = False
        self.partial = self.unreviewed = 0
        self.coverage: dict[str, set[str]] = defaultdict(set)
        self.agents: set[str] = set()
        self.revised: Counter[str] = Counter()
        self._deleted: set[str] = set()
        self._mentions: dict[str, int] = defaultdict(int)

    def count_chunk(self, source: Source, chunk: Chunk) -> None:
        file = self.files[source.name]
        file.rows += chunk.rows
        file.refused += len(chunk.problems)
        file.skipped += chunk.skipped
        file.failed += chunk.failed
        file.shapes = chunk.shapes
        if source.kind == "documents":
            # Rows about these are no fault of their own files.
            self._deleted.update(problem.doc_id for problem in chunk.problems if problem.doc_id)
        for problem in chunk.problems[:1]:
            file.first_refusal = file.first_refusal or f"line {problem.line}: {problem.cause}"
        last_row = None
        for record in chunk.records:
            doc_id = record.doc_id
            if isinstance(record, Document):
                self.revised[source.name] += (
                    source.kind == "documents" and doc_id in self.categories
                )
                if record.text or record.category or doc_id not in self.categories:
                    self.categories[doc_id] = sys.intern(record.category)
            elif isinstance(record, Deletion):
                self.categories.pop(doc_id, None)
                self._deleted.add(doc_id)
            else:
                if isinstance(record, Report):
                    contribution = self._system(record.system)
                    if record.row.role == "object" and record.row is not last_row:
                        contribution.further_answers += bool(
                            self._mentions[doc_id] & contribution.bit
                        )
                    last_row = record.row  # a long answer comes in several records
                else:
                    contribution = self.gold if isinstance(record, Gold) else self.verdicts
                contribution.files.add(source.name)
                self._mentions[doc_id] |= contribution.bit

    def close(self) -> None:
        """Once every file is read, match the ids that were named with the documents."""
        alike: Counter[tuple[str | None, int]] = Counter()
        samples: dict[int, str] = {}
        for doc_id, bits in self._mentions.items():
            category = self.categories.get(doc_id)
            if category is not None or doc_id not in self._deleted:
                alike[category, bits] += 1
            if category is None:
                samples.setdefault(bits, doc_id)
        contributions = [self.gold, self.verdicts, *self.systems.values()]
        for (category, bits), count in alike.items():
            for contribution in (c for c in contributions if c.bit & bits):
                if category is None:
                    contribution.unknown += count
                    contribution.unknown_id = contribution.unknown_id or samples[bits]
                else:
                    contribution.documents += count
                    contribution.labelled += count * bool(bits & self.gold.bit)
                    contribution.categories.add(category)
        for system, contribution in self.systems.items():
            for category in contribution.categories:
                self.coverage[category].add(system)

    def count_release(self, release: SnapshotBuilder, snapshot: Snapshot) -> None:
        labelled = snapshot.gold is not None
        self.has_labels |= labelled
        self.partial += snapshot.partial_gold
        self.unreviewed += snapshot.unreviewed_gold
        self.agents.update([verdict.agent for verdict in snapshot.collected])
        self.verdicts.values += len(snapshot.collected)
        for system, stated in (*snapshot.reports.items(), ("", snapshot.gold or [])):
            if system and system not in self.systems:
                continue
            contribution = self.systems[system] if system else self.gold
            values = [value for value in stated if value.kind != "null"]
            contribution.values += len(values)
            contribution.values_on_labelled += len(values) * labelled
            contribution.attributes.update([value.attribute for value in values])
        for system, letters in release.bad_rows.items():
            contribution = self.systems[system] if system else self.gold
            contribution.refused += len(letters)
            if not contribution.first_refusal:
                contribution.first_refusal = f"line {letters[0].line}: {letters[0].cause}"

    def _system(self, name: str) -> AuthorCounts:
        if name not in self.systems:
            self.systems[name] = AuthorCounts(4 << len(self.systems))
        return self.systems[name]
