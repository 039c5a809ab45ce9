"""A repeated fact is asked about once in a round, and free text has its share."""

import random
from collections import Counter

import pytest

import veriroute
from tests.answers.office import records
from veriroute.messages.records import Document, Report
from veriroute.messages.values import Extraction

NO_MODEL = {"trainer": {"retrain": False}, "assigner": {"audit_share": 0}}
WORDINGS = [
    "Change in {} from baseline to week 12",
    "Mean reduction of {} after 12 weeks of treatment",
    "Difference between arms at 12 weeks, in {}",
]


def triples(doc_id, *found):
    """Each of `found` is a subject, its country, and the systems that say so."""
    return [
        {
            "doc_id": doc_id,
            "system": system,
            "subject": subject,
            "attribute": "country",
            "value": value,
        }
        for subject, value, systems in found
        for system in systems
    ]


def studies(count=30):
    draw = random.Random(0)
    for number in range(count):
        for system, wording in zip("abc", draw.sample(WORDINGS, 3), strict=True):
            output = {
                "outcome": wording.format(f"score {number}"),
                "n": 100 + number + (system == "c"),
            }
            yield {
                "doc_id": str(number),
                "system": system,
                "output": output | {"arms": 2 + (system == "a")},
            }


def test_a_repeated_fact_is_worth_its_repeats_only_until_it_is_first_answered():
    rows = []
    for name, copies in (("Bergen", 9), ("Kyiv", 7), ("Lima", 3), ("Quito", 2)):
        for copy in range(copies):
            rows += triples(f"{name}{copy}", ("Oslo", "Norway", "abc"), (name, "Sweden", "a"))
    result, asked = veriroute.fuse(rows, settings=NO_MODEL), []
    for _ in range(2):
        question = result.questions(2)
        result = result.answer(question.assign(verdict=False))
        asked.append(set(question["subject"]))
    assert asked == [{"Bergen", "Kyiv"}, {"Lima", "Quito"}]


def test_a_repeated_fact_has_one_task_at_a_time_and_its_answer_settles_no_other_document(office):
    for number in range(4):
        rows = triples(
            "",
            ("Oslo", "Norway", "abc"),
            ("Bergen", "Sweden", "a"),
            (f"Town {number}", "Peru", "ab"),
        )
        reports = (
            Report(
                doc_id=f"d{number}",
                system=s,
                extractions=[
                    Extraction(attribute="country", subject=r["subject"], value=r["value"])
                    for r in rows
                    if r["system"] == s
                ],
            )
            for s in "abc"
        )
        office.send(Document(doc_id=f"d{number}", text="Oslo, Bergen"), *reports)
    tasks = office.claim()
    assert max(Counter(task.subject for task in tasks).values()) == 1
    first = next(task for task in tasks if task.subject == "Bergen")
    (second,) = (
        task for task in office.answer(first, pick="Sweden").claim() if task.subject == "Bergen"
    )
    assert office.fact("Sweden", second.doc_id).basis == "votes"


def test_by_value_a_systems_repeats_add_nothing_and_other_systems_do():
    def confidences(*backers):
        rows = [
            r
            for n, own in enumerate(backers)
            for r in triples(n, ("Oslo", "Norway", own), ("Lima", "Peru", "abcd"))
        ]
        result = veriroute.fuse(
            rows, settings={"attributes": {"country": {"single_valued": False}}}
        )
        value = result.values.set_index("subject").loc["Oslo"]
        assert len(value["documents"]) == len(backers)
        return value["confidence"], result.accepted.query("subject == 'Oslo'")[
            "confidence"
        ].tolist()

    repeated, own = confidences("ab", "ab", "ab", "bc")
    assert repeated == max(own)
    apart, (first, second) = confidences("ab", "cd")
    assert apart == pytest.approx(1 - (1 - first) * (1 - second), abs=1e-5)


def test_free_text_takes_its_share_of_the_questions_and_is_no_dispute():
    result = veriroute.fuse(list(studies()), settings=NO_MODEL)
    assert Counter(result.questions(30)["attribute"])["outcome"] == 10
    assert result.questions(30, attributes="outcome")["attribute"].tolist() == ["outcome"] * 30
    assert result.tables()["documents"]["outcome:review"].isna().all()
    reasons = [reason for one in result.documents() for reason in one["reasons"]]
    assert reasons
    assert not any("outcome" in reason for reason in reasons)
    plain = veriroute.fuse(
        list(studies()), settings=NO_MODEL | {"attributes": {"outcome": {"free_text": False}}}
    )
    assert Counter(plain.questions(30)["attribute"])["outcome"] > 20
    with pytest.raises(veriroute.VerirouteError, match="no document has the attribute 'outcom'"):
        result.questions(attributes="outcom")


def test_two_people_who_word_free_text_differently_do_not_disagree():
    result = veriroute.fuse(list(studies(6)), settings=NO_MODEL)
    for person, wording in (("Ann", "Pain at week 12"), ("Bo", "Pain after twelve weeks")):
        result = result.correct(0, [{"attribute": "outcome", "value": wording}], person=person)
    accepted = result.accepted.query("doc_id == '0' and attribute == 'outcome'")
    assert accepted[["value", "basis"]].to_numpy().tolist() == [
        ["Pain after twelve weeks", "trusted"]
    ]


def test_the_services_ration_free_text_too(office):
    office.restart({"capacity": 30, "max_open": 6})
    office.send(
        *(
            r
            for one in studies()
            for r in records(one["doc_id"], "", {one["system"]: one["output"]})
        )
    )
    asked = Counter()
    while tasks := office.claim():
        asked.update(task.attribute for task in tasks)
        for task in tasks:
            office.answer(task, pick=task.value)
    assert (asked.total(), asked["outcome"]) == (30, 10)
