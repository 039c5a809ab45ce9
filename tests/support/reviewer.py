"""A simulated reviewer who knows each document's true object, and corrects what differs from it."""

from collections import defaultdict
from contextlib import suppress
from typing import NamedTuple

import veriroute
from tests.support.folds import read_rows
from tests.support.measures import letters

_MOST_LOOKS = 6  # a line that was added is looked at again, for the lists inside it


class Outcome(NamedTuple):
    doc_id: str
    output: dict
    truth: dict
    exact: bool
    edits: int


class Edits:
    """What it takes to turn a document's accepted facts into the `truth`, order aside."""

    def __init__(self, document, truth):
        self.values, self.lines, self.rejected = [], [], []
        self._paths = {item: own.path for item, own in document.tally.items.items()}
        self._cells = defaultdict(lambda: defaultdict(list))
        for fact in (fact for fact in document.facts if fact.accepted):
            self._cells[fact.item][fact.attribute].append(fact)
        self._compare(None, "", truth)

    def __len__(self):
        return len(self.values) + len(self.lines) + len(self.rejected)

    def _compare(self, item, prefix, truth):
        cells, lists = _parts(truth, prefix)
        for name in sorted(cells.keys() | self._cells[item].keys()):
            facts, true = self._cells[item][name], cells.get(name, [])
            wrong = [fact for fact in facts if not any(_says(fact, one) for one in true)]
            missed = [one for one in true if not any(_says(fact, one) for fact in facts)]
            place = {"attribute": name, "item": item, "insist": True}
            if missed or (wrong and not true):
                self.values += [place | {"value": one} for one in true or [None]]
            self.rejected += [fact.id for fact in wrong if true]
        found = self._lists_in(item)
        for name in sorted(lists.keys() | found.keys()):
            self._compare_lines(item, name, found[name], lists.get(name, []))

    def _compare_lines(self, owner, name, items, truths):
        def agreeing(item, truth):
            cells, own = _parts(truth, f"{name}.")[0], self._cells[item]
            return sum(
                1 + sum(map(str.isalpha, str(v)))
                for a in cells
                for v in cells[a]
                if any(_says(f, v) for f in own[a])
            )

        pairs, taken = {}, set()
        ranked = ((-agreeing(i, t), at, i) for at, t in enumerate(truths) for i in items)
        for score, at, item in sorted(ranked, key=lambda pair: pair[:2]):
            if score and at not in pairs and item not in taken:
                pairs[at] = item
                taken.add(item)
        self.lines += [{"says": "absent", "item": item} for item in items if item not in taken]
        for at, truth in enumerate(truths):
            if at in pairs:
                self._compare(pairs[at], f"{name}.", truth)
            elif cells := {a: own[0] for a, own in _parts(truth, f"{name}.")[0].items()}:
                before = next((pairs[later] for later in sorted(pairs) if later > at), None)
                edit = {"cells": cells, "before": before, "item": owner, "insist": True}
                self.lines.append({"says": "missing", **edit})

    def _lists_in(self, owner):
        outer, lists = self._paths.get(owner, ()), defaultdict(list)
        for item, path in sorted(self._paths.items(), key=lambda entry: entry[1][-1]):
            inside = path[: len(outer)] == outer and len(path) > len(outer)
            directly = inside and not any(isinstance(step, int) for step in path[len(outer) : -1])
            if directly and any(self._cells[item].values()):
                lists[".".join(step for step in path if isinstance(step, str))].append(item)
        return lists


def review(folder, truths):
    """Each document before and after its review. None has a label, and nothing is refitted."""
    true = {row["doc_id"]: row["output"] for row in read_rows(folder / truths)}
    files = sorted(folder.glob("extractions/*.jsonl")) or [folder / "extractions.jsonl"]
    rows = [{"system": file.stem} | row for file in files for row in read_rows(file)]
    documents = read_rows(folder / "documents.jsonl")
    model = veriroute.fit(rows, documents, settings={"scorer": {"encoder": "none"}})
    before, after = [], []
    for document in documents:
        doc_id, count = document["doc_id"], 0
        result = model.apply([row for row in rows if row["doc_id"] == doc_id], [document])
        for look in range(_MOST_LOOKS):
            edits = Edits(result._documents[0], true[doc_id])
            outcome = Outcome(
                doc_id, result.documents()[0]["output"], true[doc_id], not edits, count
            )
            before += [outcome] * (look == 0)
            if not edits:
                break
            count += len(edits)
            result = result.answer(dict.fromkeys(edits.rejected, False))
            result = result.correct(doc_id, edits.values, edits.lines)
        after.append(outcome)
    return before, after


def _parts(value, prefix):
    """An object's values by attribute, and its lists of objects."""
    cells, lists = {}, {}
    for key, inner in value.items():
        name, many = prefix + key, inner if isinstance(inner, list) else [inner]
        if isinstance(inner, dict):
            own_cells, own_lists = _parts(inner, f"{name}.")
            cells, lists = cells | own_cells, lists | own_lists
        elif any(isinstance(one, dict) for one in many):
            lists[name] = [one for one in many if isinstance(one, dict)]
        elif filled := [one for one in many if one not in (None, "", []) and str(one).strip()]:
            cells[name] = filled
    return cells, lists


def _says(fact, true):
    if isinstance(true, int | float) and not isinstance(true, bool):
        with suppress(ValueError):
            return round(float(fact.normalized), 6) == round(true, 6)
    return letters(true) in (letters(fact.value), letters(fact.normalized))
