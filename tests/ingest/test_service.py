import pytest

from tests.ingest.folders import TEXT, doc, fill, found, values
from veriroute.ingest import service
from veriroute.ingest.tables import PROGRESS, current_revision
from veriroute.messages import decode, encode, limits
from veriroute.messages.identity import revision_of
from veriroute.messages.records import Collected, Deletion, Document, Finished, Gold, Origin, Report
from veriroute.messages.values import CollectedVerdict, Extraction
from veriroute.runtime.backend import Incoming
from veriroute.runtime.sqlite import SqliteBackend
from veriroute.runtime.worker import Worker
from veriroute.settings import Settings
from veriroute.storage.blobs import Texts
from veriroute.storage.models import Models

GRACE = Settings().ingest.grace
DOCUMENT = Document(doc_id="d", text=TEXT)


def report(system, *words, doc_id="d", **more):
    extractions = [Extraction(attribute="name", value=word) for word in words]
    return Report(doc_id=doc_id, system=system, extractions=extractions, **more)


def collected(agent, verdict):
    item = CollectedVerdict(attribute="name", value="Ada", agent=agent, verdict=verdict)
    return Collected(doc_id="d", verdicts=[item])


@pytest.fixture
def live(pipeline):
    return pipeline.restart(systems={"a": {}, "b": {}})


def test_a_document_is_released_once_every_expected_system_has_reported(live):
    arrived = live.clock.now
    assert live.send(report("a", "Ada"), DOCUMENT, after=1) == []
    (snapshot,) = live.send(report("b"))
    assert (values(snapshot), snapshot.received_at) == ({"a": ["Ada"], "b": []}, arrived)


def test_after_the_grace_a_silent_system_is_missing_and_its_late_report_revises(live):
    assert live.send(DOCUMENT, report("a", "Ada"), after=GRACE - 1) == []
    assert values(*live.send(after=1)) == {"a": ["Ada"]}
    assert values(*live.send(report("b", "Bob"))) == {"a": ["Ada"], "b": ["Bob"]}


def test_the_first_system_to_turn_up_is_not_taken_for_all_of_them(pipeline):
    assert pipeline.send(DOCUMENT, report("a", "Ada")) == pipeline.send(report("b")) == []
    assert values(*pipeline.send(after=GRACE)) == {"a": ["Ada"], "b": []}
    second = Document(doc_id="e", text=TEXT), report("a", doc_id="e"), report("b", doc_id="e")
    assert len(pipeline.send(*second)) == 1


def test_an_end_marker_ends_the_wait(live):
    live.send(Document(doc_id="e", text=TEXT), report("a", doc_id="e"), report("b", doc_id="e"))
    # In so small a corpus each document moves the profile, which sends the other one again.
    assert "d" not in [s.doc_id for s in live.send(DOCUMENT, report("a", "Ada"))]
    released = {s.doc_id: values(s) for s in live.send(Finished(systems=["b"]))}
    assert released["d"] == {"a": ["Ada"]}


def test_a_new_report_replaces_the_old_and_verdicts_add_up(live):
    live.send(DOCUMENT, report("a", "Ada"), collected("x", True), draining=True)
    (snapshot,) = live.send(report("a", "Bob"), collected("y", False), collected("x", None))
    assert values(snapshot) == {"a": ["Bob"]}
    assert [(v.agent, v.verdict) for v in snapshot.collected] == [("x", None), ("y", False)]


def test_a_whole_report_replaces_a_files(data, pipeline):
    fill(data, documents=[doc()], extractions=[found("Ada")])
    pipeline.run()
    assert values(*pipeline.send(report("a", "Bob"))) == {"a": ["Bob"]}


def test_repeated_and_stale_records_change_nothing(live):
    old, new = (Origin(file="f", delivery=n) for n in (1, 2))
    records = [
        DOCUMENT,
        report("a", "Ada", origin=old),
        report("b", "Bob", "Bob", origin=new),
        Gold(doc_id="d", values=[]),
        collected("x", True),
        Finished(systems=[], ends_pass=True, rewritten=[new]),
    ]
    assert values(*live.send(*records)) == {"b": ["Bob"]}
    for record in records:
        assert live.send(record, draining=True) == []
    assert not live.ingest.view.get(PROGRESS, "all").pass_open


def test_changed_text_waits_for_new_reports_and_then_the_old_text_goes(live):
    (old,) = live.send(DOCUMENT, report("a"), report("b"))
    assert live.send(Document(doc_id="d", text="Eve"), report("a")) == []
    assert live.texts.read(old.revision) == TEXT
    (new,) = live.send(report("b"))
    assert (live.texts.read(old.revision), live.texts.read(new.revision)) == (None, "Eve")
    assert current_revision(live.ingest.view, "d") == new.revision


def test_a_revision_that_returns_keeps_its_text(live):
    live.send(DOCUMENT, draining=True)
    live.ingest.send(Document(doc_id="d", text="Eve"))
    live.ingest.worker.tick(draining=True)  # retires the first text, which the next would remove
    live.send(DOCUMENT, draining=True)
    assert live.texts.read(revision_of("d", TEXT)) == TEXT
    assert live.texts.read(revision_of("d", "Eve")) is None


def test_deletion_forgets_the_reports_and_corrects_the_counts(live):
    def counts():
        progress = live.ingest.view.get(PROGRESS, "all")
        return progress.documents, progress.released, progress.extractions, progress.waiting

    live.send(DOCUMENT, report("a", "Ada", "Bob"))
    assert counts() == (1, 0, 0, 1)
    live.send(report("b"))
    assert counts() == (1, 1, 2, 0)
    assert [s.deleted for s in live.send(Deletion(doc_id="d"))] == [True]
    assert counts() == (0, 0, 0, 0)
    assert current_revision(live.ingest.view, "d") is None
    assert values(*live.send(DOCUMENT, draining=True)) == {}


def test_a_new_model_or_setting_releases_every_document_again(live, monkeypatch):
    monkeypatch.setattr(service, "PAGE_DOCUMENTS", 2)
    live.send(*(Document(doc_id=str(n), text=TEXT) for n in range(5)), draining=True)
    live.models.promote(live.models.save({"weights": b"1"}))
    assert [s.model for s in live.send()] == [1] * 5
    assert len(live.restart(ensemble={"match": "value"}).send()) == 5
    assert live.restart(ensemble={"match": "value"}, assigner={"window": 1}).send() == []


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        (Document(doc_id="d" * 513, text=""), "limit is 512"),
        (Document(doc_id="d", text="x" * 5_000_001), "limit is 5,000,000"),
        (Document(doc_id="d\0", text=""), "control character"),
        (report("s" * 257), "limit is 256"),
        (report("a", "x" * 20_001), "limit is 20,000"),
        (report("a", *map(str, range(limits.MAX_CANDIDATES + 1))), "50,000 candidates"),
        (report("a", *(str(n).zfill(20_000) for n in range(1300))), "bytes of values"),
    ],
    ids=lambda case: case if isinstance(case, str) else "",
)
def test_a_record_past_a_limit_is_refused_and_the_rest_go_on(live, record, cause):
    (snapshot,) = live.send(DOCUMENT, record, report("b", "Bob"), draining=True)
    (letter,) = live.letters()
    assert cause in letter.cause
    assert len(letter.cause) < 400
    assert {system: own for system, own in values(snapshot).items() if own} == {"b": ["Bob"]}


def test_systems_past_the_limit_are_refused(live, monkeypatch):
    monkeypatch.setattr(limits, "MAX_SYSTEMS", 500)
    reports = [report(f"s{n}") for n in range(limits.MAX_SYSTEMS + 1)]
    (snapshot,) = live.send(DOCUMENT, *reports, draining=True)
    assert (len(snapshot.reports), len(live.letters())) == (limits.MAX_SYSTEMS, 1)


class TwoShards(SqliteBackend):
    def shards(self, owner):
        return 2

    def store(self, owner, shard):
        return super().store(f"{owner}{shard}", 0)

    def checkpoint(self, owner, shard):
        return super().checkpoint(f"{owner.rstrip('01')}{shard}", 0)

    def commit(self, owner, shard, *rest):
        super().commit(f"{owner}{shard}", shard, *rest)


def test_coverage_is_the_union_over_shards(tmp_path, blobs):
    backend = TwoShards(tmp_path / "shards.sqlite")
    ingest = service.Ingest(Settings(), Texts(blobs), Models(blobs))
    workers = [Worker(ingest, backend, shard) for shard in (0, 1)]
    span = Extraction(attribute="name", value="Ada", start=0, end=3)
    for worker, system in zip(workers, "ab", strict=True):
        origin = Origin(file="f", delivery=1)
        records = [
            Document(doc_id=system, text=TEXT, origin=origin),
            Report(doc_id=system, system=system, extractions=[span], origin=origin),
            Finished(systems=["a", "b"], ends_pass=True),
        ]
        worker.consume([Incoming("records", n, encode(r)) for n, r in enumerate(records)])
        while any([worker.tick() for worker in workers]):  # noqa: C419 (each must tick)
            pass
    last = {s.doc_id: s for s in (decode(i.payload) for i in backend.history("snapshots"))}
    backend.close()
    assert values(last["a"]) == {"a": ["Ada"], "b": []}
    assert values(last["b"]) == {"a": [], "b": ["Ada"]}


def test_a_verdict_that_is_given_again_is_the_latest_word(live):
    live.send(DOCUMENT, report("a", "Ada"), report("b"))
    for verdict in (True, None, True):
        (snapshot,) = live.send(collected("ann", verdict))
        assert [item.verdict for item in snapshot.collected] == [verdict]
