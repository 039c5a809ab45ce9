import pytest

from tests.support.bench import Bench
from tests.support.builders import answered, candidate, scored, settings_with
from veriroute.core.belief.estimate import Totals
from veriroute.messages.rates import Audit
from veriroute.resolver.service import Resolver
from veriroute.resolver.tables import AUDITS, CASES, current_totals
from veriroute.storage.blobs import Texts
from veriroute.storage.models import Models


@pytest.fixture
def resolver(backend, blobs):
    settings = settings_with(agents={"ann": {"trusted": True}})
    return Bench(Resolver(settings, Texts(blobs), Models(blobs)), backend)


def judged(verdict, **more):
    return answered("ann", verdict, **more)


def confidences(resolver):
    return [fact.confidence for fact in resolver.view.get(CASES, "d").facts()]


def test_verdicts_outlast_rescoring_and_a_candidate_that_comes_and_goes(resolver):
    resolver.send(scored([0.3, 0.3]), judged(True))
    resolver.send(scored([0.2], [candidate("c1")]))
    resolver.send(scored([0.1, 0.1]))
    assert confidences(resolver) == [1, 0.1]
    assert [fact.accepted for fact in resolver.sent("facts")[-1].facts] == [True, False]


def test_an_undone_verdict_leaves_no_trace(resolver):
    resolver.send(scored([0.3]))
    audit = Audit(probability=0.1, confidence=0.3, accepted=False)
    resolver.send(judged(True, audit=audit))
    assert (current_totals(resolver.view).accepted, len(list(resolver.view.scan(AUDITS)))) == (1, 1)
    resolver.send(judged(None, audit=audit))
    assert confidences(resolver) == [0.3]
    assert (current_totals(resolver.view).accepted, list(resolver.view.scan(AUDITS))) == (0, [])
    assert [labels.tally is None for labels in resolver.sent("labels")] == [False, True]


def test_rescoring_teaches_the_trainer_nothing_new(resolver):
    resolver.send(scored([0.3], gold=["c0"]))
    resolver.send(scored([0.8], gold=["c0"]))
    assert len(resolver.sent("labels")) == 1


def test_a_deleted_document_takes_its_facts_doubts_and_labels(resolver):
    resolver.send(scored([0.3], gold=["c0"]))
    resolver.send(scored([], deleted=True), judged(True))
    assert (resolver.view.get(CASES, "d"), current_totals(resolver.view)) == (None, Totals())
    assert resolver.sent("facts")[-1].facts == []
    assert resolver.sent("doubts")[-1].deleted
    assert resolver.sent("labels")[-1].tally is None


def test_a_fact_answers_to_its_first_id_and_its_latest_few(resolver):
    for number in range(20):
        resolver.send(scored([0.3], [candidate(f"id{number}", value="12 m")]))
    resolver.send(judged(True, value="12 m"))
    case = resolver.view.get(CASES, "d")
    assert case.aliases == {f"id{number}": "id19" for number in (0, *range(12, 19))}
    assert confidences(resolver) == [1]
