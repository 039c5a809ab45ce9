"""A home of release 0.1.0, which knew no meanings, fields or items."""

from tests.changes.earlier import EarlierHome, soon
from tests.changes.project import EXPERT, TEXT, mentions
from tests.gateway.site import answer, claim
from tests.ingest.folders import append, doc, write
from veriroute.ingest.tables import current_revision

GONE = "Wq4Marguerite8Zx"  # in a document that it deleted
TOTALS = {"a": "$1,080.00", "b": "1080.0", "c": "1080.00"}
POSTED = "Bob has moved to Oslo."
BILLS = [f"i{number}" for number in range(5)]
PAPERS = [f"p{number}" for number in range(12)]

_KEPT = ("id", "value", "start", "systems", "accepted", "basis")


class FirstRelease(EarlierHome):
    COMMIT, BLOBS = "a50ba12", "veriroute.blobs"
    SETTINGS = (
        EXPERT + 'max_open = 50\nattributes = ["name", "total"]\n[agents.clerk]\ncapacity = 0\n'
    )

    def fill(self):
        data = self.project.write(d=TEXT, e=TEXT, edited=TEXT).data
        others = (doc(doc_id, "Bill") for doc_id in BILLS + PAPERS)
        append(data / "documents.jsonl", doc("gone", GONE), *others)
        write(data / "extractions/spooled.jsonl", *mentions("d", TEXT, ["Bergen"]))
        append(
            data / "extractions/a.jsonl", *(r | {"end": 1} for r in mentions("gone", GONE, [GONE]))
        )
        for system, total in TOTALS.items():
            rows = [(doc_id, "total", total) for doc_id in BILLS]
            rows += [(doc_id, "author", f"Ada {doc_id}") for doc_id in PAPERS]
            rows += [("p0", "author", "Grace Hopper")] * (system == "a")
            keys = "doc_id", "attribute", "value"
            append(
                data / f"extractions/{system}.jsonl",
                *(dict(zip(keys, row, strict=True)) for row in rows),
            )

    def decide(self):
        """Verdicts, a correction, rulings, two open tasks, a deletion and a posted revision."""
        soon(lambda: len(self.facts()) == 38, "the facts")
        reports = [{"system": system, "doc_id": "edited", "extractions": []} for system in "ab"]
        edit = {"deletions": ["gone"], "documents": [doc("edited", POSTED)], "reports": reports}
        self.producer.post("records", json=edit).raise_for_status()
        soon(lambda: (len(self.facts()), self.status()["agents"]["expert"]["offered"]) == (35, 22))
        tasks = {(t["doc_id"], t["start"] or t["value"]): t for t in claim(self.expert, count=50)}
        for place, verdict in {
            ("d", 8): True,
            ("i0", "1080.0"): True,
            ("i1", "1080.00"): False,
        }.items():
            answer(self.expert, tasks.pop(place), verdict).raise_for_status()
        answer(self.expert, tasks.pop(("e", 8)), False, correction={"value": "Ada"})
        self.open = [tasks.pop(("e", 30)), tasks.pop(("i2", "1080.0"))]
        for task in tasks.values():
            answer(self.expert, task, None).raise_for_status()
        self.rule("i3", "1080.00", False)
        self.rule("i4", "1080.00", False)
        self.rule("i4", "1080.0", True)
        self.rule("p0", "Ada p0", True)
        self.rule("p0", "Grace Hopper", True)
        soon(lambda: sum(len(fact["verdicts"]) for fact in self.facts()) == 26, "the verdicts")
        self.before, self.charged = self.facts(), self.charges()

    def leave(self):
        (self.project.data / "extractions/spooled.jsonl").unlink()

    def check_upgraded(self):
        """Call it while the present release is `running`."""
        soon(lambda: len(self.facts(attribute="total")) == len(BILLS), "the spellings to merge")
        assert self.charges() == self.charged
        for old in self.before:
            new = self.today(old)
            if old["attribute"] == "total":
                assert new["systems"] == list(TOTALS)
            elif old["verdicts"]:
                assert [new[key] for key in _KEPT] == [old[key] for key in _KEPT]
            said = [one for one in old["verdicts"] if one["verdict"] is not None]
            assert all(verdict in new["verdicts"] for verdict in said)
        for task in self.open:
            answer(self.expert, task, True).raise_for_status()
        soon(lambda: all(self.basis_of(task) == "trusted" for task in self.open), "the answers")
        *totals, conflicting = [(f["accepted"], f["basis"]) for f in self.facts(attribute="total")]
        assert totals == [
            (True, "trusted"),
            (False, "trusted"),
            (True, "trusted"),
            (False, "override"),
        ]
        assert conflicting[1] == "disputed"
        assert self.accepted("p0", "author") == [
            ("Ada p0", "override"),
            ("Grace Hopper", "override"),
        ]
        with self.project.opened() as home:
            assert home.texts.read(current_revision(home.view, "edited")) == POSTED

    def basis_of(self, task):
        facts = self.facts(doc_id=task["doc_id"])
        return next(fact["basis"] for fact in facts if fact["start"] == task["start"])
