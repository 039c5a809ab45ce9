"""Choices, documents and second opinions, on the real resolver and assigner."""

import itertools
import random
from functools import partial

import numpy as np
import pytest
from msgspec.structs import replace

from tests.support.bench import Bench, Clock
from tests.support.builders import answered, candidate, scored, settings_with
from veriroute.assigner.service import Assigner
from veriroute.assigner.tables import LEDGER, TASKS
from veriroute.core.examples import Example
from veriroute.core.gain.grouping import group_rivals
from veriroute.messages.tasks import MAX_MENTIONS, MAX_OPTIONS, Claim, Proposal, Verdict
from veriroute.queries.opinions import shortfalls
from veriroute.resolver.service import Resolver
from veriroute.resolver.tables import AUDITS, CASES
from veriroute.storage.blobs import Texts
from veriroute.storage.models import Models

TEXT = "Mira Holt met Oslo's mayor. Holt left Oslo for Bergen."
SPANS = [(0, 4), (0, 9), (5, 9), (14, 18), (28, 32), (38, 42)]
NAMES = [candidate(f"c{i}", a, b, "name", value=TEXT[a:b]) for i, (a, b) in enumerate(SPANS)]
TOTALS = [replace(candidate(value, attribute="total"), field=0) for value in ("5", "6")]


class Desk:
    def __init__(self, backend, blobs, agent=(), assigner=(), **more):
        self.settings = settings_with(
            agents={"expert": {"trusted": True, "asks": "choice", **dict(agent)}},
            assigner={"audit_share": 0, **dict(assigner)},
            **more,
        )
        Texts(blobs).write("r", TEXT)
        clock, self._count = Clock(), itertools.count(1)
        self.resolver = Bench(Resolver(self.settings, Texts(blobs), Models(blobs)), backend, clock)
        self.assigner = Bench(Assigner(self.settings, Texts(blobs)), backend, clock)

    def show(self, *messages):
        self.resolver.send(*messages)
        self.assigner.send()
        self.assigner.tick(10)
        return self

    def claim(self, count=1000, **more):
        request = str(next(self._count))
        self.assigner.send(Claim(agent="expert", request=request, count=count, **more))
        return self.assigner.sent("grants.expert")[-1].tasks

    def answer(self, task, *picked, **more):
        words = {"verdict": bool(picked), "picked": list(picked), "given_at": next(self._count)}
        self.assigner.send(Verdict(agent="expert", task=task.id, **words | more))
        self.show()

    def facts(self):
        return {f.id: (f.accepted, f.basis) for f in self.resolver.view.get(CASES, "d").facts()}

    @property
    def ledger(self):
        return self.assigner.view.get(LEDGER, "all")

    @property
    def charged(self):
        return self.ledger.accounts["expert"].charged


@pytest.fixture
def desk(backend, blobs):
    return partial(Desk, backend, blobs)


def test_readings_and_mentions_are_one_question_for_one_unit_and_can_be_revised(desk):
    one = desk().show(scored([0.5] * 6, NAMES))
    holt, oslo = one.claim(by_document=True)
    shown = [(o.value, len(o.mentions)) for task in (holt, oslo) for o in task.options]
    assert shown == [("Mira", 1), ("Mira Holt", 1), ("Holt", 2), ("Oslo", 2)]
    assert (holt.value, holt.marked, holt.single) == ("Mira", "Mira", False)
    one.answer(holt, "1")
    one.answer(holt, "2", "3", unticked=["3.1"])
    one.answer(oslo)
    assert one.facts() == {f"c{i}": (i in (1, 4), "trusted") for i in range(6)}
    assert (one.charged, one.claim()) == (2, [])


@pytest.mark.parametrize(
    ("picked", "more", "cause"),
    [
        (["3"], {}, "no option"),
        (["1", "2"], {}, "at most one"),
        (["1"], {"unticked": ["1.2"]}, "no mention"),
        ([], {"values": [Proposal(value=" ")]}, "blank"),
        (["1"], {"values": [Proposal(value="6")]}, "on offer"),
        (["1"], {"values": [Proposal(value="7")]}, "not both"),
    ],
)
def test_an_answer_that_does_not_fit_its_task_is_refused(desk, picked, more, cause):
    one = desk(attributes={"total": {"single_valued": True}}).show(scored([0.5, 0.4], TOTALS))
    one.answer(one.claim()[0], *picked, **more)
    assert cause in one.assigner.sent("dead-letters")[0].cause
    assert {basis for _, basis in one.facts().values()} == {"votes"}


def test_values_are_placed_taken_back_by_a_revision_and_erased_with_the_document(desk):
    message = scored([0.5] * 6, NAMES)
    one = desk().show(message)
    task = one.claim(by_document=True)[1]
    one.answer(task, values=[Proposal(value="Oslo's")])
    one.answer(task, values=[Proposal(value="Bergen", attribute="place")])
    added = [f for f in one.resolver.view.get(CASES, "d").facts() if not f.systems]
    assert [(f.attribute, f.value, f.start, f.accepted) for f in added] == [
        ("place", "Bergen", 47, True)
    ]
    one.show(replace(message, deleted=True))
    assert "Bergen" not in repr(list(one.assigner.view.scan(TASKS)))


def test_a_held_question_that_is_settled_drops_out_but_a_late_answer_counts(desk):
    message = scored([0.5] * 6, NAMES)
    one = desk().show(message)
    holt, _ = one.claim(by_document=True, person="Ann")
    one.show(replace(message, priors=[0.0, 1.0, 0.0, 0.5, 1.0, 0.5]))
    assert (one.assigner.view.get(TASKS, holt.id).state, one.charged) == ("withdrawn", 1)
    one.answer(holt, "1")
    assert (one.facts()["c0"], one.charged) == ((True, "trusted"), 2)


def test_a_claim_by_document_takes_its_other_good_questions_too(desk):
    one = desk({"max_open": 1})
    one.show(
        scored([0.4, 0.5, 0.4, 0.1], [NAMES[0], NAMES[3], NAMES[4], candidate("x")]),
        scored([0.4], [candidate("y")], doc_id="e"),
    )
    assert [task.value for task in one.claim(by_document=True)] == ["Mira", "Oslo", "Holt"]
    # What one reader holds leaves `max_open` to the others.
    assert [task.value for task in one.show().claim(by_document=True, person="Bo")] == ["y"]


def test_the_only_document_is_read_in_one_pass(desk):
    one = desk({"max_open": 1}).show(scored([0.5, 0.1], [NAMES[0], NAMES[3]]))
    assert len(one.claim(by_document=True)) == 2


def test_two_people_read_different_documents(desk):
    twins = [replace(one, id=f"other {one.id}") for one in NAMES]
    one = desk().show(scored([0.5] * 6, NAMES), scored([0.5] * 6, twins, doc_id="e"))
    read = [one.claim(1, by_document=True, person=who)[0].doc_id for who in ("Ann", "Bo") * 2]
    assert read[0] == read[2] != read[1] == read[3]


def test_an_empty_field_that_is_usually_filled_is_asked_once(desk):
    message = scored([], [])
    message.tally.usually_filled = {"total": 1.0}
    one = desk(assigner={"audit_share": 0.5}).show(message)
    [task] = one.claim()
    assert (task.attribute, task.value, task.options, task.single) == ("total", "", [], True)
    one.answer(task)
    assert one.claim() == []


def test_a_second_opinion_needs_another_person_and_a_tie_a_third(desk):
    one = desk(attributes={"total": {"opinions": 2}}).show(scored([0.5, 0.4], TOTALS))
    one.answer(one.claim(person="Ann")[0], "2")
    assert one.facts()["6"] == (True, "evidence")
    case = one.resolver.view.get(CASES, "d")
    assert not Example.of(case.scored.tally, case.evidence, one.settings).known.any()
    assert one.claim(person="Ann") == one.claim() == []
    assert [(s.needed, s.known) for s in shortfalls(one.settings, one.ledger)] == [(2, 1)]
    one.answer(one.claim(person="Bo")[0], "1")
    assert one.facts()["6"][1] == "disputed"
    assert one.claim(person="Bo") == list(shortfalls(one.settings, one.ledger)) == []
    one.answer(one.claim(person="Cy")[0], "1")
    assert one.facts() == {"5": (True, "trusted"), "6": (False, "trusted")}


@pytest.mark.parametrize("other", ["Bo", None])
def test_nobody_is_asked_about_their_own_correction_under_another_agent(desk, other):
    message = scored([0.5], [candidate("c0", systems=())])
    one = desk().show(message, answered("crowd", True, person="Ann"))
    assert (len(one.claim(person="Ann")), len(one.claim(person=other))) == (0, 1)


def test_a_person_who_confirms_a_rival_later_has_changed_their_mind(desk):
    one = desk({"asks": "yes-no"}).show(scored([0.5, 0.4], TOTALS))
    for task in sorted(one.claim(person="Ann"), key=lambda task: task.value):
        one.answer(task, "1")
    assert one.facts() == {"5": (False, "trusted"), "6": (True, "trusted")}


def test_a_test_of_known_truth_looks_like_any_choice(desk):
    one = desk({"trusted": False}, {"probe_share": 1})
    rates = {"expert": (0.9, 0.1)}
    real = scored([0.5, 0.4], TOTALS, rates=rates)
    twins = [replace(c, id=f"known {c.id}") for c in TOTALS]
    one.show(real, scored([0.5, 0.4], twins, ["known 5"], rates, doc_id="e")).show()
    first, second = (replace(task, id="", doc_id="") for task in one.claim())
    assert first == second
    assert {task.purpose for _, task in one.assigner.view.scan(TASKS)} == {"doubt", "probe"}


@pytest.mark.parametrize("trained", [True, False])
def test_only_what_was_drawn_counts_as_an_audit_so_that_probabilities_stay_true(
    desk, trained, monkeypatch
):
    # Every task is drawn, so that the router takes none of the population that is estimated.
    monkeypatch.setattr("veriroute.assigner.window._MOST_SAMPLED", 180)
    sizes = [1] * 300 + [5] * 60
    rivals = [
        candidate(f"{group}.{i}", attribute=f"a{group}", start=0, end=4, value="Mira")
        for group, size in enumerate(sizes)
        for i in range(size)
    ]
    rivals = [replace(one, subject=one.attribute) for one in rivals]
    assigner = {"audit_share": 1} if trained else {}
    one = desk({"capacity": 180, "max_open": 180}, assigner)
    one.show(scored([0.6] * 600, rivals, calibrated=trained))
    words = {"agent": "expert", "verdict": True, "picked": ["1"]}
    one.assigner.send(*(Verdict(task=task.id, **words) for task in one.claim()))
    one.resolver.send()
    chances = [result.audit.probability for result in one.resolver.view.get(AUDITS, "d")]
    assert sum(1 / chance for chance in chances) == pytest.approx(600, rel=0.15)
    assert one.charged < len(chances) < sum(b == "trusted" for _, b in one.facts().values())


@pytest.mark.parametrize("seed", range(5))
def test_questions_stay_small_however_the_spans_chain(seed):
    rng = random.Random(seed)
    starts = sorted(rng.randrange(300) for _ in range(400))
    spans = [
        candidate(f"c{i}", at, at + rng.randint(1, 9), value=str(int(rng.paretovariate(0.4))))
        for i, at in enumerate(starts)
    ]
    question = group_rivals(spans, np.full(400, 0.5), [None] * 400)
    for number in set(question):
        own = [spans[i].value for i in np.flatnonzero(question == number)]
        assert len(own) <= MAX_MENTIONS
        assert len(set(own)) <= MAX_OPTIONS
    assert len(set(question)) < 80


@pytest.mark.parametrize("bridge", [(6, 19), (0, 42)])
def test_overlaps_do_not_chain_unrelated_values(bridge):
    text = "Volga Canal, Kazakh SSR and their two seas"
    places = [(0, 5), (0, 11), bridge, (13, 19), (13, 23)]
    spans = [candidate(f"c{a}-{b}", a, b, value=text[a:b]) for a, b in places]
    question = group_rivals(spans, np.array([0.9, 0.4, 0.1, 0.9, 0.2]), [None] * 5)
    assert question[0] == question[1] != question[3] == question[4]
