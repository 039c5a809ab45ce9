"""A deletion erases, and a replay undoes nothing newer."""

import time

import pytest
from msgspec.structs import replace

from tests.changes.project import EXPERT, TEXT, Project, files_holding, mentions
from tests.gateway.site import answer, claim
from tests.ingest.folders import append, write
from tests.support.processes import eventually
from veriroute.errors import VerirouteError
from veriroute.ingest.tables import current_revision
from veriroute.messages import encode
from veriroute.messages.candidates import Labels, Snapshot
from veriroute.messages.records import DeadLetter, Document, Origin, Report
from veriroute.messages.tasks import Verdict
from veriroute.messages.values import Extraction
from veriroute.resolver.tables import CASES

MARKER = "Xq7Zebulon9Kw"
SECRET = f"{MARKER} met Bob in Oslo, and then Bob left."


def write_secret(project):
    """The marker is in a text, a value, a row with wrong offsets and an unreadable row."""
    project.write(secret=SECRET, other=TEXT)
    (row,) = mentions("secret", SECRET, [MARKER])
    bad = [row | {"start": 1}, row | {"start": MARKER}]
    append(project.data / "extractions/a.jsonl", row, *bad)


def test_nothing_of_a_deleted_document_is_left_while_the_services_run(project):
    write_secret(project.configure(EXPERT + "max_open = 9\n"))
    project.run(code=3)
    with project.served() as site:
        tasks = [task for task in claim(site.agent(), count=9) if task["value"] == "Bob"]
        task = next(task for task in tasks if task["doc_id"] == "secret")
        answer(site.agent(), task, False, correction={"value": f"{MARKER} met"})
        site.home.backend.publish([Document(doc_id="secret", text=SECRET, title="t" * 3000)])
        eventually(lambda: len(site.facts(doc_id="secret")) == 5)
        assert {"text", "state.sqlite-wal"} <= {p.name for p in files_holding(project.home, MARKER)}
        site.post({"deletions": ["secret"]})
        eventually(lambda: not files_holding(project.home, MARKER), seconds=30, every=0.5)
        assert {fact["doc_id"] for fact in site.facts()} == {"other"}
    assert project("dead-letters", "list").stdout.count("its document has been deleted") == 3

    append(project.data / "extractions/b.jsonl", *mentions("secret", SECRET, [MARKER]))
    path = project.data / "documents.jsonl"
    path.write_text(path.read_text().replace("Bergen", "Bergan"))
    with project.served() as site:
        eventually(lambda: files_holding(project.home, "Bergan"), every=0.5)
        assert files_holding(project.home, MARKER) == []
    assert {fact["doc_id"] for fact in project.facts()} == {"other"}


def test_the_command_erases_at_once_and_undo_reads_the_folder_again(project):
    write_secret(project)
    project.run(code=3)
    before = project.facts()
    with pytest.raises(VerirouteError, match="no document 'secrte'; nothing was deleted"):
        project("delete", "other", "secrte")
    assert project("delete", "secret").stdout == "Erased 1 document.\n"
    assert files_holding(project.home, MARKER) == []
    project.run()
    assert {fact["doc_id"] for fact in project.facts()} == {"other"}
    project("delete", "secret", "--undo")
    project.run(code=3)
    assert project.facts() == before


def test_a_deletion_does_not_wait_for_a_pass_that_was_cut_short(project):
    write_secret(project)
    project.run(code=3)
    unfinished = Origin(file="documents.jsonl", delivery=9)
    with project.opened() as home:
        home.backend.publish([Document(doc_id="half", text="Read", origin=unfinished)])
    assert project("delete", "secret").stdout == "Erased 1 document.\n"
    assert files_holding(project.home, MARKER) == []


def test_a_document_that_is_deleted_and_posted_again_has_lost_its_verdicts(project):
    project.configure(EXPERT).write(d=TEXT).run()
    with project.served() as site:
        answer(site.agent(), *claim(site.agent()), True).raise_for_status()
    assert project.status()["verdicts"] == 1
    with project.served() as site:
        site.post({"deletions": ["d"], "documents": [{"doc_id": "d", "text": TEXT}]})
    assert (len(project.facts()), project.status()["verdicts"]) == (3, 0)


@pytest.mark.parametrize("run_on", ["this folder", "an edited folder", "another folder"])
def test_what_a_fit_has_stored_is_erased_too(project, tmp_path, run_on):
    project.write(secret=SECRET, other=TEXT)
    rows = [*mentions("secret", SECRET, [MARKER, "Oslo"]), *mentions("other", TEXT, ["Oslo"])]
    write(project.data / "gold.jsonl", *rows)
    project("fit", project.data)
    assert files_holding(project.home, MARKER)
    if run_on == "another folder":
        project = Project(tmp_path / "next", project.home).write(next=TEXT)
    elif run_on == "an edited folder":
        project.write(secret=SECRET + "!", other=TEXT)
    project.run()
    project("delete", "secret")
    project("fit", tmp_path / "data")
    assert files_holding(project.home, MARKER) == []


def refuse(project, message):
    letter = DeadLetter(
        service="", source=message.topic, cause="a fault", payload=encode(message), at=time.time()
    )
    with project.opened() as home:
        home.backend.publish([letter])


def report(system, value):
    found = [Extraction(attribute="name", value=value)]
    return Report(doc_id="d", system=system, extractions=found)


@pytest.mark.parametrize("queued", [False, True])
def test_a_replay_never_overwrites_something_newer(project, queued):
    project.write(d=TEXT).run()
    for message in (report("a", "old"), report("c", "only")):
        refuse(project, message)
    with project.opened() as home:
        home.backend.publish([report("a", "new")])
    if not queued:
        project.run()
    told = project("dead-letters", "replay", "--all", code=0 if queued else 3).stderr
    assert ("something newer has come since" in told) != queued
    project.run()
    assert sorted(fact["value"] for fact in project.facts()) == ["Oslo", "new", "only"]


def test_a_replayed_snapshot_is_the_present_one(project):
    project.write(d=TEXT).run()
    facts = project.facts()
    with project.opened() as home:
        revision = current_revision(home.view, "d")
    refuse(project, Snapshot(doc_id="d", revision=revision, reports={"a": []}))
    project("dead-letters", "replay", "--all")
    project.run()
    assert project.facts() == facts


def test_a_replay_does_not_take_back_a_revised_verdict(project):
    project.configure(EXPERT).write(d=TEXT).run()
    with project.served() as site:
        (task,) = claim(site.agent())
        first = Verdict(agent="expert", task=task["id"], verdict=True)
        site.home.backend.publish([first, replace(first, verdict=False)])
    with project.opened() as home:
        (latest,) = home.view.get(CASES, "d").answers
    stale = [
        first,
        replace(latest, number=1),
        Labels(doc_id="d"),
    ]
    for message in stale:
        refuse(project, message)
    told = project("dead-letters", "replay", "--all", code=3).stderr
    assert told.count("something newer has come since") == len(stale)
