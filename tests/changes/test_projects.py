"""The folder is the truth, and a home belongs to one folder."""

import shutil

import pytest

from tests.changes.project import TEXT, Project, mentions, votes
from tests.ingest.folders import append, doc, write
from veriroute.errors import VerirouteError
from veriroute.messages import limits


def documents(project):
    return sorted({fact["doc_id"] for fact in project.facts()})


def test_a_renamed_or_removed_extractor_no_longer_votes(project):
    project.write(d=TEXT).run()
    (project.data / "extractions/a.jsonl").rename(project.data / "extractions/a_v2.jsonl")
    (project.data / "extractions/b.jsonl").unlink()
    project.run()
    assert [fact["systems"] for fact in project.facts()] == [["a_v2"]] * 3


def test_a_second_gold_file_adds_to_the_first(project):
    write(project.write(d=TEXT).data / "gold/persons.jsonl", *mentions("d", TEXT, ["Bob"]))
    project.run()
    write(project.data / "gold/places.jsonl", *mentions("d", TEXT, ["Oslo"]))
    project.run()
    assert {(fact["accepted"], fact["basis"]) for fact in project.facts()} == {(True, "gold")}


def test_a_moved_folder_is_followed_and_its_removed_rows_go(project, tmp_path):
    project.write(d=TEXT, e=TEXT, f=TEXT).run()
    project.data = project.data.rename(tmp_path / "moved")
    project.write(d=TEXT, e=f"Now {TEXT}").run()
    fresh = Project(tmp_path / "fresh").write(d=TEXT, e=f"Now {TEXT}")
    fresh.run()
    assert votes(project.facts()) == votes(fresh.facts())


def test_documents_without_text_are_known_by_their_values(tmp_path):
    def folder(name, *totals):
        project = Project(tmp_path / name, tmp_path / "home")
        rows = ({"doc_id": n, "total": total, "currency": "EUR"} for n, total in enumerate(totals))
        write(project.data / "extractions/llm.jsonl", *rows)
        return project

    folder("first", 10, 20, 30).run()
    folder("moved", 10, 20).run()
    with pytest.raises(VerirouteError, match="belongs to the project"):
        folder("other", 11, 22).run()


def test_another_project_is_refused_and_the_home_stays_as_it_was(project, tmp_path):
    project.write(d=TEXT).run()
    facts, settings = project.facts(), (project.home / "v1/settings.json").read_bytes()
    other = Project(tmp_path / "other", project.home).write(d="Bob is from Oslo.")
    other.configure("[agents.other]\n")
    with pytest.raises(VerirouteError, match=r"belongs to the project in .*--home.*--moved"):
        other.run()
    assert (project.facts(), (project.home / "v1/settings.json").read_bytes()) == (facts, settings)
    other.run("--moved")
    assert [fact["start"] for fact in project.facts()] == [0, 12]


def test_under_compose_another_folder_is_known_by_its_name(project, monkeypatch):
    monkeypatch.setenv("VERIROUTE_INGEST__PROJECT", "sample")
    project.write(d=TEXT).run()
    monkeypatch.setenv("VERIROUTE_INGEST__PROJECT", "./my-data")
    with pytest.raises(VerirouteError, match="belongs to the project in sample"):
        project.write(d="Bob is from Oslo.").run()


def test_a_model_fitted_on_one_folder_serves_another(project, tmp_path):
    labelled = Project(tmp_path / "labelled", project.home).write(g=TEXT, h=TEXT)
    write(labelled.data / "gold.jsonl", *(row for d in "gh" for row in mentions(d, TEXT, ["Oslo"])))
    labelled("fit", labelled.data)
    project.write(d="Bob is from Oslo.").run()
    assert {(fact["doc_id"], fact["model"]) for fact in project.facts()} == {("d", 1)}


def test_a_deletion_in_one_file_outlasts_a_typo_fixed_in_another(project):
    project.write(d=TEXT, e=TEXT).run()
    append(project.data / "documents/0-deleted.jsonl", {"doc_id": "d", "deleted": True})
    project.run()
    project.write(d=TEXT, e=TEXT + "!").run()
    assert documents(project) == ["e"]
    with pytest.raises(VerirouteError, match=r"deleted by a row of documents/0-deleted\.jsonl"):
        project("delete", "d", "--undo")
    shutil.rmtree(project.data / "documents")
    project.run()
    assert documents(project) == ["d", "e"]


@pytest.mark.parametrize("shared", [False, True])
def test_a_home_that_already_existed_is_private(project, shared):
    project.home.mkdir(mode=0o755)
    if shared:
        (project.home / "notes.txt").touch(0o600)
    project.write(d=TEXT).run()
    (project.home / "state.sqlite").chmod(0o644)  # as release 0.1.0 left it
    with project.served():
        modes = {p.name: p.stat().st_mode & 0o077 for p in project.home.iterdir()}
        assert {"state.sqlite", "state.sqlite-wal", "blobs"} < modes.keys()
        assert [name for name, mode in modes.items() if mode] == []
    assert project.home.stat().st_mode & 0o777 == (0o755 if shared else 0o700)


@pytest.mark.parametrize("labelled", [False, True])
def test_run_leads_with_the_cause_and_not_with_its_consequences(project, labelled):
    project.write(d=TEXT, long="Bob in Oslo. " * 20)
    write(project.data / "gold.jsonl", *mentions("d", TEXT, ["Oslo"] * labelled))
    text = "x" * (limits.MAX_DOCUMENT_CHARACTERS + 1)
    write(project.data / "documents.jsonl", doc("d", TEXT), doc("long", text))
    told = project.run(code=3).stderr.partition("shows them all.")[2]
    assert " ".join(told.split()).startswith("documents.jsonl, line 2: `text` has 5,000,001")
    assert "60 more rows only wait for a document that was refused" in " ".join(told.split())
    assert "there is no document" not in told
