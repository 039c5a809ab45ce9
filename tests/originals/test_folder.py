"""A data folder's originals, through the services and in one batch alike."""

import json

import pytest

import veriroute
from tests.originals.files import image_bytes, pdf_bytes
from veriroute.ingest.tables import DOCUMENTS
from veriroute.inputs.folder import read_folder
from veriroute.inputs.inspection import inspect_folder
from veriroute.messages.identity import revision_of
from veriroute.messages.records import Deletion, Restoration
from veriroute.resolver.tables import CASES
from veriroute.runtime.dead_letters import read_letters
from veriroute.runtime.embedded import Embedded
from veriroute.runtime.home import Home
from veriroute.settings import Settings

SETTINGS = {"scorer": {"encoder": "none"}, "ingest": {"ocr": False}}


class Project:
    def __init__(self, data, home):
        self.data, self.home = data, home

    def list(self, *documents):
        reports = [
            {"doc_id": one["doc_id"], "system": system, "output": {"total": "9.50"}}
            for one in documents
            for system in "ab"
        ]
        for name, rows in (("documents", documents), ("extractions", reports)):
            self.put(f"{name}.jsonl", "".join(json.dumps(row) + "\n" for row in rows).encode())

    def put(self, name, content):
        (self.data / name).parent.mkdir(parents=True, exist_ok=True)
        (self.data / name).write_bytes(content)

    def run(self):
        """Each document's text."""
        Embedded(self.home, self.data).run_until_idle()
        return {key: self.home.texts.read(one) for key, one in self.revisions().items()}

    def revisions(self):
        return {key: e.revision for key, e in self.home.view.scan(DOCUMENTS) if e.revision}

    def box(self, doc_id):
        return self.home.view.get(CASES, doc_id).scored.tally.candidates[0].box

    def stored(self):
        return len(list(self.home.folder.rglob("original")))


@pytest.fixture
def project(tmp_path):
    with Home(tmp_path / "home", Settings(**SETTINGS)) as home:
        yield Project(tmp_path / "data", home)


def test_an_original_gives_boxes_and_the_text_where_none_is_given(project):
    named = {"doc_id": "named", "source": "scans/1.PDF"}
    plain = {"doc_id": "plain", "source": "Reuters"}
    project.list({"doc_id": "2026/a"}, {"doc_id": "told", "text": "Own"}, named, plain)
    for name in ("originals/2026/a.pdf", "originals/told.pdf", "scans/1.PDF", "originals/x.pdf"):
        project.put(name, pdf_bytes([["Total 9.50"]]))
    assert project.run() == {
        "2026/a": "Total 9.50",
        "told": "Own",
        "named": "Total 9.50",
        "plain": "",
    }
    assert [bool(project.box(key)) for key in ("2026/a", "told", "named", "plain")] == [1, 1, 1, 0]
    revisions, folder = project.revisions(), read_folder(project.data, project.home.settings)
    assert (revisions["told"], revisions["plain"]) == (
        revision_of("told", "Own"),
        revision_of("plain", ""),
    )
    assert {one.doc_id: one.revision for one in folder.snapshots} == revisions
    assert not folder.problems
    assert "originals/x.pdf" in inspect_folder(project.data, project.home.settings).warnings[-1]


@pytest.mark.parametrize("name", ["originals/a.pdf", "a.pdf"])
def test_the_home_follows_the_file_and_keeps_no_earlier_one(project, name):
    project.list({"doc_id": "a", "source": "" if "/" in name else name})
    for text in ("", "First", "Second", "First"):
        if text:
            project.put(name, pdf_bytes([[text]]))
        assert (project.run(), project.stored()) == ({"a": text}, bool(text))
    (project.data / name).unlink()
    assert (project.run(), project.stored()) == ({"a": ""}, 0)


def test_a_row_that_stops_naming_a_file_loses_it(project):
    project.put("a.pdf", pdf_bytes([["First"]]))
    project.list({"doc_id": "a", "source": "a.pdf"}, {"doc_id": "b", "source": "a.pdf"})
    assert project.run() == {"a": "First", "b": "First"}
    project.list({"doc_id": "a"}, {"doc_id": "b", "source": "a.pdf"})
    assert project.run() == {"a": "", "b": "First"}


def test_bad_files_and_paths_are_refused_by_name_and_stop_nothing(project, tmp_path):
    (outside := tmp_path / "outside.pdf").write_bytes(pdf_bytes([["Private"]]))
    paths = {"up": "../outside.pdf", "root": str(outside), "gone": "no.pdf", "nul": "a\0.pdf"}
    others = ({"doc_id": key} for key in ("linked", "broken", "good"))
    project.list(*({"doc_id": key, "source": path} for key, path in paths.items()), *others)
    project.put("originals/broken.png", image_bytes("a")[:100])
    project.put("originals/good.pdf", pdf_bytes([["Good"]]))
    (project.data / "originals/linked.pdf").symlink_to(outside)
    assert project.run() == dict.fromkeys([*paths, "linked", "broken"], "") | {"good": "Good"}
    letters = [letter.content for letter in read_letters(project.home.backend)]
    for refused in (letters, read_folder(project.data, project.home.settings).problems):
        causes = {one.doc_id: f"{one.source}: {one.cause}" for one in refused}
        assert len(refused) == len(causes) == 6
        assert all("outside the data folder" in causes[key] for key in ("up", "root", "linked"))
        assert causes["broken"].startswith("originals/broken.png: the original is damaged")
    with pytest.raises(veriroute.VerirouteError, match="outside the data folder"):
        veriroute.fuse(project.data, settings=SETTINGS)


def test_deletion_erases_the_file_and_its_words_until_it_is_undone(project):
    project.list({"doc_id": "a"}, {"doc_id": "b", "text": "Own"})
    for name in "ab":
        project.put(f"originals/{name}.pdf", pdf_bytes([["Secret"]]))
    assert (project.run()["a"], project.stored()) == ("Secret", 2)
    project.home.backend.publish([Deletion(doc_id="a"), Deletion(doc_id="b")])
    assert project.run() == {}
    project.put("originals/a.pdf", pdf_bytes([["Again"]]))
    assert project.run() == {}
    assert not list(project.home.folder.rglob("documents/*/*/*"))
    project.home.backend.publish([Restoration(doc_id="a")])
    assert (project.run(), project.stored()) == ({"a": "Again"}, 1)
