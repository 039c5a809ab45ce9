"""A home of release 0.2.0, with every kind of answer that it took, stopped while it was behind."""

import json

from tests.agents.test_spreadsheet import rows_of, save
from tests.changes.earlier import EarlierHome, soon
from tests.changes.project import EXPERT, TEXT, mentions
from tests.gateway.site import answer, claim
from tests.ingest.folders import append, doc, write

INVOICE = "Acme sells 7 pens at 14.00 and 1 ink at 3.00. The total is 70, and not 10 or 90."
INVOICES = ["picked", "typed", "none", "cell", "ruled", "filed", "open", "late", "erased", "sheet"]
SYSTEMS = {"x": ("Acme", "10", "7"), "y": ("Apex", "70", "2"), "z": ("Ajax", "90", "5")}
BLANK = "typed", "none"  # no system gives their vendor
# It took the two printers for two lines.
ODD_LINES = {
    "Acme": [("Printer", "18", "774.00"), ("Tax", "11", "9.00")],
    "Apex": [("Printer", "16", "129.00")],
}
# The accepted values, once the messages that were unread have been taken.
SETTLED = {
    ("picked", "total"): [("70", "trusted")],
    ("typed", "total"): [("108", "trusted")],
    ("none", "total"): [],
    ("typed", "vendor"): [("Zenith", "trusted")],
    ("cell", "items.quantity"): [("1", "votes"), ("8", "trusted")],
    ("ruled", "total"): [("90", "override")],
    ("filed", "total"): [("10", "trusted")],
    ("late", "total"): [("109", "trusted")],
    ("late", "items.quantity"): [("1", "votes"), ("2", "override")],
    ("erased", "total"): [],
    ("posted", "total"): [("5", "votes")],
}

_KEPT = ("value", "start", "systems", "accepted", "basis")


def _output(doc_id, vendor, total, pens):
    items = [("Pens", pens, "14.00"), ("Ink", "1", "3.00")]
    items += ODD_LINES.get(vendor, []) if doc_id == "odd" else []
    cells = [dict(zip(("name", "quantity", "price"), item, strict=True)) for item in items]
    vendor = vendor if doc_id == "left" else None if doc_id in BLANK else "Acme"
    return {"vendor": vendor, "total": total, "items": cells}


class SecondRelease(EarlierHome):
    COMMIT, BLOBS = "1689ea6", "veriroute.storage.blobs"
    SETTINGS = f"""{EXPERT}
        max_open = 50
        attributes = ["name"]
        [agents.clerk]
        trusted = true
        asks = "choice"
        max_open = 60
        cost = 0.25
        attributes = ["vendor", "total", "items.quantity"]
    """

    def fill(self, away=("away",), left=("left",), moved=TEXT):
        data = self.project.write(
            **dict.fromkeys(("d", "e", "edited", *away), TEXT), moved=moved
        ).data
        bills = [*INVOICES, "odd", *left]
        append(data / "documents.jsonl", *(doc(name, INVOICE, category="bill") for name in bills))
        for system, values in SYSTEMS.items():
            rows = ({"doc_id": name, "output": _output(name, *values)} for name in bills)
            write(data / f"extractions/{system}.jsonl", *rows)
        total = {"doc_id": "filed", "attribute": "total", "value": "10"}
        rows = (total, next(mentions("moved", TEXT, ["Bob"])))
        write(data / "verdicts.jsonl", *(row | {"agent": "clerk", "verdict": True} for row in rows))

    def decide(self):
        soon(lambda: [one["offered"] for one in self.status()["agents"].values()] == [14, 50])
        spans = {(t["doc_id"], t["start"]): t for t in claim(self.expert, count=50)}
        choices = claim(self.clerk, count=60)
        self.cells = {(t["doc_id"], t["attribute"]): t for t in choices if len(t["options"]) != 1}
        self.cells |= {("odd", t["value"]): t for t in choices if t["doc_id"] == "odd"}
        self.clerk.post(f"tasks/{self.cells['sheet', 'total']['id']}/release").raise_for_status()
        for doc_id in ("d", "edited", "away"):
            answer(self.expert, spans[doc_id, 8], True).raise_for_status()
        answer(self.expert, spans["e", 8], False, correction={"value": "Ada"}).raise_for_status()
        self.choose("picked", "total", pick="70")
        self.choose("typed", "total", typed="108")
        self.choose("none", "total")
        self.choose("cell", "items.quantity", typed="8")
        self.choose("left", "vendor", pick="Apex")
        self.choose("left", "items.quantity", pick="5")
        self.choose("typed", "vendor", typed="Zenith")
        self.choose("none", "vendor")
        self.choose("odd", "18", pick="18")
        self.choose("odd", "16")
        self.choose("odd", "11", typed="none at all")
        self.rule("ruled", "10", True)
        self.rule("ruled", "90", True)
        soon(lambda: self.status()["verdicts"] == 36, "the verdicts")
        self._displace_verdicts()
        self._export()
        self.before = self.facts()
        self._fall_behind()
        self.charged = self.charges()

    def choose(self, doc_id, attribute, pick=None, typed=None):
        task = self.cells[doc_id, attribute]
        picked = [option["id"] for option in task["options"] if option["value"] == pick]
        values = [{"value": typed}] if typed else []
        answer(self.clerk, task, bool(picked), picked=picked, values=values).raise_for_status()

    def _displace_verdicts(self):
        """Two documents are edited, and two leave the folder."""
        self._post_text("edited", "Nobody came.")
        self.fill(away=(), left=(), moved=f"First {TEXT}")
        soon(lambda: not any(self.facts(doc_id=name) for name in ("edited", "away", "left")))
        soon(lambda: self.facts(doc_id="moved", basis="trusted")[0]["start"] == 14)

    def _post_text(self, doc_id, text):
        found = list(mentions(doc_id, text, ["Bob"]))
        found = [{key: one[key] for key in ("attribute", "value", "start", "end")} for one in found]
        reports = [{"system": s, "doc_id": doc_id, "extractions": found * (s == "a")} for s in "ab"]
        records = {"documents": [doc(doc_id, text)], "reports": reports}
        self.producer.post("records", json=records).raise_for_status()

    def _export(self):
        self.workbook = self.project.home.with_name("questions.xlsx")
        soon(lambda: self.status()["agents"]["clerk"]["offered"] == 1, "the released task")
        self.earlier("-m", "veriroute", "spreadsheet", "export", "clerk", "--out", self.workbook)
        self.exported = self.operator.get("export", params={"since": "0"}).raise_for_status()

    def _fall_behind(self):
        (self.project.home / "behind").touch()
        answered = self.status()["agents"]["clerk"]["answered"]
        self.choose("late", "total", typed="109")
        self.rule("late", "2", True)
        report = {"system": "x", "doc_id": "posted", "output": {"total": "5"}}
        records = {"documents": [doc("posted", "5", category="note")], "reports": [report]}
        self.producer.post("records", json=records | {"deletions": ["erased"]}).raise_for_status()
        soon(lambda: self.status()["agents"]["clerk"]["answered"] > answered, "the assigner")

    def leave(self):
        (self.project.home / "behind").unlink()

    def check_upgraded(self):
        """Call it while the present release is `running`."""
        soon(lambda: self.facts(doc_id="posted") and not any(self.status()["lag"].values()))
        assert {place: self.accepted(*place) for place in SETTLED} == SETTLED
        assert self.charges() == self.charged
        for old in (old for old in self.before if old["doc_id"] not in ("late", "erased", "odd")):
            new = self.today(old)
            overruled = (old["doc_id"], old["value"]) == ("ruled", "10")
            assert overruled or all(verdict in new["verdicts"] for verdict in old["verdicts"])
            if old["verdicts"]:
                assert [new[key] for key in _KEPT] == [old[key] for key in _KEPT]
        odd = {f["value"]: v["verdict"] for f in self.facts(doc_id="odd") for v in f["verdicts"]}
        assert odd == {"18": True, "16": False, "11": False, "none at all": True}
        self._check_work_in_progress()
        self._check_displaced_verdicts()
        self._check_empty_field()
        self._check_cursor()

    def _check_work_in_progress(self):
        """An open task is answered, an answer is revised, and the workbook comes back."""
        self.choose("open", "total", pick="90")
        self.choose("typed", "total", pick="70")
        (row,) = rows_of(self.workbook)
        self.project("spreadsheet", "import", "clerk", save(self.workbook, [row | {"Answer": "1"}]))
        wanted = {"open": "90", "typed": "70", "sheet": self.cells["sheet", "total"]["value"]}
        for doc_id, value in wanted.items():
            soon(
                lambda doc_id=doc_id, value=value: (
                    self.accepted(doc_id, "total") == [(value, "trusted")]
                ),
                doc_id,
            )

    def _check_displaced_verdicts(self):
        self._post_text("edited", TEXT)
        self.fill(moved=f"First {TEXT}")
        soon(lambda: self.accepted("left", "vendor") == [("Apex", "trusted")], "the vendor")
        assert self.accepted("left", "items.quantity") == [("1", "votes"), ("5", "trusted")]
        for doc_id in ("edited", "away"):
            soon(lambda doc_id=doc_id: ("Bob", "trusted") in self.accepted(doc_id, "name"), doc_id)

    def _check_empty_field(self):
        """What systems now invent for it is rejected."""
        reports = [{"system": s, "doc_id": "none", "output": {"vendor": "Acme"}} for s in SYSTEMS]
        self.producer.post("records", json={"reports": reports}).raise_for_status()
        (invented,) = soon(lambda: self.facts(doc_id="none", attribute="vendor"))
        assert (invented["accepted"], invented["basis"]) == (False, "trusted")

    def _check_cursor(self):
        """The earlier export, with the changes since its cursor, is today's."""
        soon(lambda: not any(self.status()["lag"].values()))
        cursor = self.exported.headers["Next-Cursor"]
        changes = self.operator.get("export", params={"since": cursor}).raise_for_status()
        rows = map(json.loads, (self.exported.text + changes.text).splitlines())
        held = {row["id"]: row for row in rows}
        assert {
            (key, row["value"]) for key, row in held.items() if row["change"] != "withdrawn"
        } == {(fact["id"], fact["value"]) for fact in self.facts(show="accepted")}
