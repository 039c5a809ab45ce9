import csv
import io
import json
import shutil
from random import Random

import pytest

from tests.changes.project import TEXT, Project
from tests.queries.happenings import document, gone, happening
from tests.support.builders import answered
from veriroute.core.output.selection import Selection
from veriroute.queries.export import BadExportError, Export
from veriroute.queries.export.changes import BadCursorError, documents_in
from veriroute.resolver import history

UNTOLD = ("confidence", "calibrated", "document_confidence", "reasons")


def exported(home, since=None, by="fact", **filters):
    selection, out = Selection(since=since, **filters), io.BytesIO()
    documents, cursor = documents_in(home, selection, by_value=by == "value")
    Export(by, "jsonl", selection).write(documents, out)
    return [json.loads(line) for line in out.getvalue().splitlines()], cursor


def apply(rows, copy, key):
    for row in rows:
        if row.pop("change", None) == "withdrawn":
            copy.pop(row[key], None)
        else:
            copy[row[key]] = {k: v for k, v in row.items() if k not in UNTOLD}
    return copy


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("key", "options"),
    [
        ("id", {}),
        ("id", {"categories": ["x"], "attributes": ["name"]}),
        ("doc_id", {"by": "document"}),
        ("id", {"by": "value"}),
        ("id", {"by": "value", "categories": ["x"], "attributes": ["name"]}),
    ],
)
def test_applying_every_export_in_turn_gives_the_full_one(home, resolver, seed, key, options):
    random, copy, cursor, kinds = Random(seed), {}, "0", set()
    for _ in range(50):
        for _ in range(random.randrange(3)):
            resolver.send(*(happening(random) for _ in range(random.randrange(1, 4))))
        rows, cursor = exported(home, cursor, **options)
        kinds.update(row["change"] for row in rows)
        assert apply(rows, copy, key) == apply(exported(home, **options)[0], {}, key)
    assert kinds == {"accepted", "changed", "withdrawn"}


def test_only_what_changed_is_told_and_not_a_confidence_that_moved(home, resolver):
    values = ["Neuchâtel", "Bodensee", "滋賀県", "琵琶湖"]
    resolver.send(document("d", values, [0.9, 0.9, 0.1, 0.1]))
    _, cursor = exported(home)
    resolver.send(document("d", values, [0.7, 0.6, 0.2, 0.3]))
    assert exported(home, cursor)[0] == exported(home, cursor, "document")[0] == []
    resolver.send(document("d", values, [0.7, 0.4, 0.8, 0.3]))
    resolver.send(answered("ann", True, "Neuchâtel", "place"))
    rows, cursor = exported(home, cursor)
    changes = [(row["value"], row["change"]) for row in rows]
    assert changes == [("Neuchâtel", "changed"), ("Bodensee", "withdrawn"), ("滋賀県", "accepted")]
    resolver.send(gone("d"))
    withdrawn = [{"change": "withdrawn", "doc_id": "d", "id": f"d-{n}"} for n in (0, 2)]
    assert exported(home, cursor)[0] == withdrawn


def test_a_change_during_an_export_is_not_missed(home, resolver):
    resolver.send(document("d", ["Bodensee"], [0.1]))
    documents, cursor = documents_in(home, Selection(since="0"))
    resolver.send(document("d", ["Bodensee"], [0.9]))
    assert [one.changes for one in documents] == [{"d-1": "accepted"}]
    resolver.send(document("d", ["Bodensee"], [0.1]))
    assert [row["change"] for row in exported(home, cursor)[0]] == ["withdrawn"]


def test_a_cursor_that_would_give_a_wrong_copy_is_refused(home, resolver, monkeypatch):
    monkeypatch.setattr(history, "_MOST_WITHDRAWN", 1)
    resolver.send(document("d", ["Bodensee", "Łódź"], [0.9, 0.9]))
    _, cursor = exported(home)
    began, _ = cursor.split(".")
    resolver.send(document("d", ["ガス"], [0.9]))
    resolver.send(document("d", ["カス"], [0.9]))
    causes = {"yesterday": "no export's", "7.1": "another", f"{began}.9": "backup", cursor: "many"}
    for wrong, cause in causes.items():
        with pytest.raises(BadCursorError, match=cause):
            exported(home, wrong)
    for filters in ({"categories": ["x"]}, {"attributes": ["name"]}):
        with pytest.raises(BadCursorError, match="other filters"):
            exported(home, exported(home, "0", **filters)[1])
    with pytest.raises(BadExportError, match="whatever their confidence"):
        exported(home, "0", min_confidence=0.7)


def test_a_cursor_is_refused_after_a_restore_even_once_the_log_has_caught_up(tmp_path):
    project = Project(tmp_path).write(a=TEXT)
    project.run()
    kept = {name: tmp_path / name for name in ("before", "after")}
    project("export", "--cursor-file", kept["before"])
    shutil.copytree(project.home, tmp_path / "backup")
    project.write(a=TEXT, b=TEXT).run()
    project("export", "--cursor-file", kept["after"])
    shutil.rmtree(project.home)
    shutil.copytree(tmp_path / "backup", project.home)
    project.write(a=TEXT, c=TEXT, d=TEXT).run()
    assert '"doc_id":"c"' in project("export", "--cursor-file", kept["before"]).stdout
    with project.opened() as home, pytest.raises(BadCursorError, match="backup"):
        exported(home, kept["after"].read_text())


def test_the_command_keeps_its_cursor_and_http_gives_the_same(tmp_path):
    project, kept = Project(tmp_path).write(a=TEXT, b=TEXT), tmp_path / "cursor"

    def changes():
        written = project("export", "--cursor-file", kept, "--format", "csv").stdout
        return [(r["change"], r["doc_id"], r["id"]) for r in csv.DictReader(written.splitlines())]

    project.run()
    first, cursor = changes(), kept.read_text().strip()
    assert {row[:2] for row in first} == {("accepted", "a"), ("accepted", "b")}
    assert changes() == []
    project.write(a=TEXT).run()
    withdrawn = changes()
    assert sorted(withdrawn) == sorted(("withdrawn", *row[1:]) for row in first if row[1] == "b")
    for form in ("xlsx", "parquet"):
        for by in ("fact", "document"):
            told = project("export", "--since", cursor, "--by", by, "--out", tmp_path / f"o.{form}")
            assert kept.read_text().strip() in told.stderr
    with project.served() as gateway:
        reply = gateway.operator.get("export", params={"since": cursor})
        assert [tuple(json.loads(row).values()) for row in reply.text.splitlines()] == withdrawn
        assert reply.headers["Next-Cursor"] == kept.read_text().strip()
        assert gateway.operator.get("export", params={"since": "1.1"}).status_code == 422
