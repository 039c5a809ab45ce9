"""A shared set with some of its labels, fused in memory as `veriroute.fuse` does it."""

import random
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import msgspec
import numpy as np
from msgspec.structs import replace

from tests.support.folds import Fold, never_labelled, read_rows
from tests.support.measures import author_words, cell_accuracy, cell_of, filled_cells, key
from veriroute.api.batch import Batch
from veriroute.core.output.nested import nested_row
from veriroute.core.output.selection import DocumentFacts, Selection
from veriroute.core.profile.inference import profile_of, with_part
from veriroute.inputs.folder import Folder, read_folder
from veriroute.messages.values import CollectedVerdict
from veriroute.settings import Settings

BY_CELLS = ("cards", "rct")


@dataclass
class Trial:
    """`limit` keeps only the first documents, for a quick test."""

    source: Path
    limit: int | None = None
    seed: int = 0

    @cached_property
    def settings(self):
        return Settings(
            seed=self.seed,
            scorer={"encoder": "none"},
            agents={"expert": {"trusted": True}},
            attributes={name: {"labelled": True} for name in never_labelled(self.source)},
        )

    @cached_property
    def folder(self):
        folder = read_folder(self.source, self.settings)
        folder.snapshots = folder.snapshots[: self.limit]
        return folder

    @property
    def ids(self):
        """Of the documents that have gold."""
        return [one.doc_id for one in self.folder.snapshots if one.gold is not None]

    @cached_property
    def systems(self):
        return sorted({system for snapshot in self.folder.snapshots for system in snapshot.reports})

    def batch(self, labelled=(), edit=lambda snapshot: snapshot):
        """With the gold of the `labelled` documents alone, and no verdicts."""
        labelled = set(labelled)
        snapshots = [
            edit(replace(one, gold=one.gold if one.doc_id in labelled else None, collected=[]))
            for one in self.folder.snapshots
        ]
        profile = profile_of(snapshots, self.settings, self.folder.texts.get)
        snapshots = [with_part(one, profile) for one in snapshots]
        return Batch(Folder(snapshots, self.folder.texts), self.settings)

    def run(self, labelled=(), edit=lambda snapshot: snapshot):
        """The facts of the other documents."""
        return self.facts(self.batch(labelled, edit))

    def facts(self, batch):
        batch.fit()
        beliefs = (one for one in batch.beliefs(self.settings) if one.scored.tally.gold is None)
        return [DocumentFacts(one.scored.tally, one.facts(), str) for one in beliefs]

    @cached_property
    def _bare(self):
        return self.batch()

    @cached_property
    def unlabelled(self):
        return self._bare.tallies, self.facts(self._bare)

    def with_gold(self, labelled):
        """As `run`, but quicker: only the documents that the gold changes are counted again."""
        batch, bare = self.batch(labelled), self._bare
        pairs = zip(batch.folder.snapshots, bare.folder.snapshots, strict=True)
        changed = Folder([new for new, old in pairs if new != old], self.folder.texts)
        counted = {tally.doc_id: tally for tally in Batch(changed, self.settings).tallies}
        batch.tallies = [counted.get(tally.doc_id, tally) for tally in bare.tallies]
        return self.facts(batch)

    def with_verdicts(self, facts):
        """The facts, once a trusted agent's true verdicts on these have been collected."""
        said = {}
        for fact in facts:
            place = {name: getattr(fact, name) for name in ("attribute", "value", "start", "end")}
            verdict = {"candidate": fact.id, "agent": "expert", "verdict": self.is_true(fact)}
            said.setdefault(fact.doc_id, []).append(CollectedVerdict(**place, **verdict))
        batch = Batch(self.folder, self.settings)
        batch.tallies = [replace(t, verdicts=said.get(t.doc_id, [])) for t in self.unlabelled[0]]
        return self.facts(batch)

    def halves(self, edit=lambda snapshot: snapshot):
        """Each document's facts with the other half labelled."""
        return [one for half in (0, 1) for one in self.run(self.ids[half::2], edit)]

    def is_true(self, fact):
        if self.source.name == "books":
            return author_words(fact.value) == author_words(self._outputs[fact.doc_id]["authors"])
        if self.source.name in BY_CELLS:
            truth = filled_cells(self._outputs[fact.doc_id])
            return not truth.isdisjoint(cell_of(fact.attribute, fact.value))
        if self._outputs:
            return fact.id in self._true_cells
        return self.holds(fact.doc_id, fact)

    def holds(self, doc_id, value):
        return key({"doc_id": doc_id, **msgspec.structs.asdict(value)}) in self._truth

    def score(self, documents):
        """F1, or the mean share of right cells for `docubench`, and of right books for `books`."""
        if self._outputs:
            rows = (msgspec.json.encode(nested_row(one, Selection())) for one in documents)
            rows = (row for row in map(msgspec.json.decode, rows) if row["doc_id"] in self._outputs)
            return self.score_objects([(row["doc_id"], row["output"]) for row in rows])
        ids = {one.tally.doc_id for one in documents}
        accepted = [
            key(msgspec.structs.asdict(f)) for d in documents for f in d.facts if f.accepted
        ]
        gold = sum(value[0] in ids for value in self._truth)
        return 200 * len(self._truth.intersection(accepted)) / (len(accepted) + gold)

    def score_objects(self, outputs):
        """Of pairs of a document's id and its object."""
        pairs = [(output, self._outputs[doc_id]) for doc_id, output in outputs]
        if self.source.name == "books":
            words = [[author_words(one.get("authors")) for one in pair] for pair in pairs]
            return 100 * np.mean([given == true for given, true in words])
        if self.source.name in BY_CELLS:
            return self.score_cells((doc_id, filled_cells(output)) for doc_id, output in outputs)
        return 100 * np.mean([cell_accuracy(*pair) for pair in pairs])

    def score_cells(self, filled):
        """F1, of pairs of a document's id and its filled cells."""
        pairs = [(cells, filled_cells(self._outputs[doc_id])) for doc_id, cells in filled]
        hits = sum(len(given & true) for given, true in pairs)
        return 200 * hits / sum(len(given) + len(true) for given, true in pairs)

    def calibration_error(self, documents):
        """Of the facts that call the model's confidence calibrated, or `None` if none does."""
        facts = [f for d in documents for f in d.facts if f.calibrated and f.basis == "votes"]
        ids = set(self.ids)
        if not (facts := [fact for fact in facts if fact.doc_id in ids]):
            return None
        confidence = np.array([fact.confidence for fact in facts])
        errors = confidence - [self.is_true(fact) for fact in facts]
        return np.abs(np.bincount(np.minimum(confidence * 10, 9).astype(int), errors)).sum() / len(
            facts
        )

    @cached_property
    def _truth(self):
        return Fold(self.source, None).truth

    @cached_property
    def _outputs(self):
        rows = read_rows(self.source / "gold.jsonl")
        return {row["doc_id"]: row["output"] for row in rows if "output" in row}

    @cached_property
    def _true_cells(self):
        return {one for tally in self.batch(self.ids).tallies for one in tally.gold}


def only(systems):
    """An edit that keeps these systems: a collection, or a function of the document's id."""

    def edit(snapshot):
        kept = systems(snapshot.doc_id) if callable(systems) else systems
        reports = {name: own for name, own in snapshot.reports.items() if name in kept}
        return replace(snapshot, reports=reports, silent=[s for s in snapshot.silent if s in kept])

    return edit


def unseen_by(systems):
    """An edit that takes away these systems' rows, as if they had not run on the document."""

    def edit(snapshot):
        gone = set(systems(snapshot.doc_id))
        reports = {name: [] if name in gone else own for name, own in snapshot.reports.items()}
        return replace(snapshot, reports=reports, silent=sorted(gone.union(snapshot.silent)))

    return edit


def harm(trial, kind, count, seed):
    """What some labels change against none, on the same documents, and the calibration error."""
    draw, before = random.Random(seed), trial.unlabelled[1]
    if kind == "gold":
        labelled = draw.sample(trial.ids, count)
        after = trial.with_gold(labelled)
        before = [one for one in before if one.tally.doc_id not in labelled]
    else:
        ids = set(trial.ids)
        facts = [fact for one in before for fact in one.facts if fact.doc_id in ids]
        draw.shuffle(facts)
        if kind == "doubtful":
            facts.sort(key=lambda fact: round(abs(fact.confidence - 0.5), 2))
        elif kind != "random":
            facts = [fact for fact in facts if trial.is_true(fact) == (kind == "yes")]
        after = trial.with_verdicts(facts[:count])
    return trial.score(after) - trial.score(before), trial.calibration_error(after)
