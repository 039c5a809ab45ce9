"""Refreshed rates and new fusions, through the services of a whole embedded home."""

import time
from dataclasses import replace

import pytest

from tests.support.bench import Bench, Clock
from tests.support.builders import answered, settings_with
from veriroute.assigner.tables import BACKLOG
from veriroute.core.reliability.rates import AgentRates
from veriroute.core.reliability.record import TrackRecord
from veriroute.core.training.bundle import Bundle
from veriroute.core.training.card import AgentRecord, Card
from veriroute.messages.records import Collected, Document, Report
from veriroute.messages.values import CollectedVerdict, Extraction
from veriroute.resolver.tables import CASES
from veriroute.runtime import pacing
from veriroute.runtime.embedded import Embedded
from veriroute.runtime.home import Home
from veriroute.runtime.wiring import build_service

DOCUMENTS = [f"d{number:02}" for number in range(80)]
ANSWERED, ASKABLE = DOCUMENTS[::4], DOCUMENTS[:30]


def records(doc_id):
    found = [Extraction(attribute="fish", value="pike", start=0, end=4)]
    yield Document(doc_id=doc_id, text="pike", category="lake" if doc_id in ASKABLE else "sea")
    yield Report(doc_id=doc_id, system="a", extractions=found)
    yield Report(doc_id=doc_id, system="b", extractions=[])
    if doc_id in ANSWERED:
        verdict = CollectedVerdict(attribute="fish", value="pike", agent="crowd", verdict=True)
        yield Collected(doc_id=doc_id, verdicts=[verdict])


def promote(home, skill, fusion=None):
    record = TrackRecord(habit=[0, 0, 0, 0], skill=skill)
    blank = Bundle.from_files({})
    card = Card(fusion=fusion, agents={"crowd": AgentRecord(answers=99, accuracy=1, weight=skill)})
    scorer = blank.scorer.with_rates(AgentRates(records={"crowd": record}))
    home.models.promote(home.models.save(replace(blank, scorer=scorer, card=card).to_files()))


def settle(home):
    """Gives the documents that were resolved anew."""
    before = {doc_id: case.logged for doc_id, case in home.view.scan(CASES)}
    Embedded(home, home.folder.parent).run_until_idle()
    return [name for name, case in home.view.scan(CASES) if case.logged != before.get(name)]


def outcomes(home):
    return [(c.confidences, c.accepted, c.scored.threshold) for _, c in home.view.scan(CASES)]


@pytest.fixture
def home(tmp_path):
    for name in ("documents.jsonl", "extractions.jsonl"):
        (tmp_path / name).touch()
    crowd = {"capacity": 1, "categories": ["lake"]}
    with Home(tmp_path / "home", settings_with(agents={"crowd": crowd})) as opened:
        promote(opened, 2.0)
        opened.backend.publish([record for doc_id in DOCUMENTS for record in records(doc_id)])
        assert settle(opened) == DOCUMENTS
        yield opened


def test_refreshed_rates_reach_only_what_the_agent_has_answered_with_the_same_facts(home):
    first = outcomes(home)
    promote(home, 2.3, fusion=1)
    assert settle(home) == ANSWERED
    refreshed = outcomes(home)
    assert refreshed != first
    home.models.roll_back()
    assert (settle(home), outcomes(home)) == (ANSWERED, first)
    promote(home, 2.3)
    assert (settle(home), outcomes(home)) == (DOCUMENTS, refreshed)


def test_a_verdict_on_an_untouched_document_is_weighed_by_the_live_rates(home):
    promote(home, 2.3, fusion=1)
    settle(home)
    (fact,) = (case := home.view.get(CASES, "d79")).facts()
    revision = case.scored.tally.revision
    home.backend.publish(
        [answered("crowd", True, fact.value, fact.attribute, "d79", revision=revision)]
    )
    settle(home)
    assert home.view.get(CASES, "d79").confidences == home.view.get(CASES, "d76").confidences
    promote(home, 2.2, fusion=1)
    assert settle(home) == [*ANSWERED, "d79"]


def test_small_moves_add_up_and_a_useless_agent_is_asked_nothing(home):
    assert home.view.get(BACKLOG, "d01").latest.doubts
    promote(home, 1.6, fusion=1)
    assert settle(home) == ANSWERED
    promote(home, 1.3, fusion=1)
    assert settle(home) == sorted({*ANSWERED, *ASKABLE})
    promote(home, 0.0, fusion=1)
    settle(home)
    assert not any(entry.latest.doubts for _, entry in home.view.scan(BACKLOG))


def test_a_rescoring_waits_for_its_queues_and_lets_a_new_document_pass(home, monkeypatch):
    monkeypatch.setattr(pacing, "_USUALLY_PER_SHARD", 64 * 21)  # each of these has one extraction
    ingest = Bench(build_service("ingest", home), home.backend, Clock(time.time()))
    promote(home, 2.0)
    ingest.tick()
    assert len(ingest.sent("snapshots")) == 64
    ingest.send(*records("new"))
    ingest.tick(after=600)
    assert [one.doc_id for one in ingest.sent("snapshots")[64:]] == ["new"]
    assert settle(home) == [*DOCUMENTS, "new"]
