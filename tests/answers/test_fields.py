"""What a trusted clerk said of a field stays, whatever is inferred or proposed later."""

import pytest

import veriroute
from tests.answers.office import records
from veriroute.errors import BadAnswerError


def each(attribute, *values):
    return {system: {attribute: value} for system, value in zip("abcd", values, strict=False)}


def european_documents(office, attribute, spellings):
    rows = (records(f"eu{n}", "Rechnung", each(attribute, *[spellings(n)] * 3)) for n in range(25))
    office.send(*(record for own in rows for record in own))


@pytest.mark.parametrize(
    ("attribute", "picked", "other", "european"),
    [
        ("date", "03/04/2026", "04/03/2026", "{}/05/2026"),
        ("date", "04/03/2026", "03/04/2026", "{}/05/2026"),
        ("total", "1.250", "1,250", "1.3{},50"),
        ("total", "1,250", "1.250", "1.3{},50"),
    ],
)
@pytest.mark.parametrize("typed", [False, True])
def test_a_spelling_stays_when_conventions_are_settled(
    office, attribute, picked, other, european, typed
):
    if typed:
        office.audit_everything()
    office.post(f"It says {picked}.", **each(attribute, other if typed else picked, other, other))
    office.answer(office.task(attribute), **{"typed" if typed else "pick": picked})
    european_documents(office, attribute, lambda n: european.format(13 + n % 15))
    assert office.output() == {attribute: picked}
    assert office.fact(picked).basis == "trusted"


def test_an_answer_is_set_aside_when_its_document_is_reissued_and_returns_with_its_text(office):
    first = "Invoice 7\nTotal 108.00\nThank you"
    office.post(first, **each("total", 100, 100, 90)).answer(office.task("total"), typed="108")
    assert office.output() == {"total": 108}
    office.post(first.replace("108", "250"), **each("total", 250, 250, 250))
    assert (office.output(), office.set_aside, office.asked()) == ({"total": 250}, 1, {"total"})
    office.post(first, **each("total", 100, 100, 90))
    assert (office.output(), office.set_aside, office.asked()) == ({"total": 108}, 0, set())


def test_an_answer_follows_an_edit_elsewhere_and_stops_counting_once_it_is_given_again(office):
    text = "Invoice 7 of the year\nThe total to pay is 108.00\nThank you"
    office.post(text, **each("total", 100, 100, 90)).answer(office.task("total"), typed="108")
    office.post(f"COPY\n{text}")
    assert (office.output(), office.asked()) == ({"total": 108}, set())
    office.post("Nothing but 250.", **each("total", 250, 250, 250))
    office.answer(office.task("total"), "250")
    assert (office.set_aside, office.fact("250").basis) == (0, "trusted")


def test_a_value_whose_words_stand_is_marked_if_most_systems_read_the_new_text_otherwise(office):
    text = "Invoice 7 of the year\nTotal 108.00\nThank you very much"
    office.post(text, **each("total", 108, 108, 90)).answer(office.task("total"), "108")
    office.post(f"{text}\nCorrected total 250.00", **each("total", 250, 250, 250))
    assert (office.fact("108").basis, office.asked()) == ("outdated", {"total"})
    office.answer(office.task("total"), "250")
    assert (office.output(), office.asked()) == ({"total": 250}, set())


def test_with_no_text_a_change_by_most_systems_marks_the_cell_and_asks_again(office):
    office.post("", **each("total", 100, 100, 90)).answer(office.task("total"), typed="108")
    office.post(a={"total": 250})
    assert (office.fact("108").basis, office.asked()) == ("trusted", set())
    office.post(b={"total": 250})
    assert (office.output(), office.fact("108").basis) == ({"total": 108}, "outdated")
    office.answer(office.task("total"), "108")
    assert (office.fact("108").basis, office.asked()) == ("trusted", set())


def test_a_field_that_is_empty_stays_empty(office):
    office.post("No order.", **each("order", "PO-1", None, None)).answer(office.task("order"))
    office.post(b={"order": "PO-77"}, c={"order": "PO-77"})
    assert (office.output(), office.asked()) == ({"order": None}, set())


def test_a_field_that_no_system_filled_stays_empty(office):
    filled = (records(str(n), "Ann", each("name", "Ann", "Ann", "Ann")) for n in range(9))
    office.send(*(record for own in filled for record in own))
    office.post("Nobody", **each("name", None, None, None)).answer(office.task("name"))
    office.post(a={"name": "Bo"}, b={"name": "Bo"})
    assert office.output() == {"name": None}


def test_an_empty_field_is_asked_again_when_a_new_text_may_have_it(office):
    office.post("No order.", **each("order", "PO-1", None, None)).answer(office.task("order"))
    office.post("Order PO-1.", **each("order", "PO-1", "PO-1", "PO-1"))
    assert (office.output(), office.asked()) == ({"order": "PO-1"}, {"order"})


def test_a_no_to_one_value_says_nothing_of_the_next(office):
    office.audit_everything({"asks": "yes-no"}).post("Total 12", **each("total", 10, 10, 10))
    office.answer(office.task("total"), verdict=False, picked=None)
    assert office.post(**each("total", 12, 12, 12)).output() == {"total": 12}


@pytest.mark.parametrize("right", ["ACME Ltd", "Acme Ltd."])
def test_a_correction_of_case_or_a_full_stop_is_kept_as_typed(office, right):
    office.post(f"From {right}", **each("vendor", "Acme Ltd", "Acme Ltd", "Bolt"))
    office.answer(office.task("vendor"), typed=right)
    assert office.output() == office.post(c={"vendor": "Acme Ltd"}).output() == {"vendor": right}
    assert office.fact(right).systems == ["a", "b", "c"]


@pytest.mark.parametrize(
    ("attribute", "values", "slip", "cause"),
    [
        ("total", ["12.00", "12.00", "13.50"], "12.5O", "is not a valid"),
        ("address", ["1 Mill Lane", "1 Mill Lane", "Oslo"], "N/A", "stands for no value"),
    ],
)
def test_a_value_that_does_not_fit_is_refused_unless_its_author_insists(
    office, attribute, values, slip, cause
):
    task = office.post("Text", **each(attribute, *values)).task(attribute)
    office.answer(task, typed=slip)
    assert (office.output(), cause in office.refusals[0]) == ({attribute: values[0]}, True)
    with pytest.raises(BadAnswerError, match=cause):
        office.correct(values=[{"attribute": attribute, "value": slip}])
    office.answer(task, values=[{"value": slip, "insist": True}])
    assert office.output() == {attribute: slip}


def test_a_ruling_ends_a_dispute_for_the_whole_field(office):
    office.restart(attributes={"total": {"opinions": 2}}).post("10 or 70", **each("total", 10, 70))
    office.answer(office.task("total", person="Ann"), "10")
    office.answer(office.task("total", person="Bo"), "70")
    assert {fact.basis for fact in office.document().facts} == {"disputed"}
    office.rule(office.fact("70"), True)
    assert [(f.accepted, f.basis) for f in map(office.fact, ["10", "70"])] == [
        (False, "override"),
        (True, "override"),
    ]
    assert office.asked() == set()


def test_three_people_with_three_values_leave_a_dispute_and_not_an_empty_field(office):
    office.restart(attributes={"total": {"opinions": 2}}).post("?", **each("total", 1, 2, 3))
    office.answer(office.task("total", person="Ann"), "1")
    office.answer(office.task("total", person="Bo"), "2")
    office.answer(office.task("total", person="Cy"), typed="3")
    assert {fact.basis for fact in office.document().facts} == {"disputed"}


def test_an_operator_types_a_value_and_can_take_it_back(office):
    office.post("Total 108", **each("total", 100, 100, 100))
    office.correct(values=[{"attribute": "total", "value": "108"}])
    assert (office.output(), office.fact("108").basis) == ({"total": 108}, "override")
    assert office.rule(office.fact("108"), None).output() == {"total": 100}
    assert office.correct(values=[{"attribute": "total", "value": None}]).output()["total"] is None


def test_an_agent_that_is_switched_to_choices_gets_whole_ones(office):
    office.restart({"asks": "yes-no"}).post("10 or 70", **each("total", 10, 70))
    (task,) = office.restart().claim()
    assert [option.value for option in task.options] == ["10", "70"]


def test_pythons_saved_verdicts_keep_their_places_in_a_later_run(tmp_path):
    def rows(*outputs, more=0):
        own = [("d", one) for one in outputs]
        return [
            {"system": system, "doc_id": doc_id, "output": output}
            for system, first in zip("abc", own, strict=True)
            for doc_id, output in [first, *((n, {"date": "25/05/2026"}) for n in range(more))]
        ]

    dates = [{"date": date, "order": None} for date in ("03/04/2026", "04/03/2026", "04/03/2026")]
    documents = [{"doc_id": doc_id, "text": "Some text"} for doc_id in ("d", *range(25))]
    settings = {"agents": {"reviewer": {"trusted": True}}, "scorer": {"encoder": "none"}}
    result = veriroute.fuse(rows(*dates), documents, settings=settings)
    result = result.answer({result.facts.query("value == '03/04/2026'").id.item(): True})
    result = result.correct("d", [{"attribute": "order", "value": None}])
    result.verdicts.to_csv(saved := tmp_path / "verdicts.csv", index=False)
    later = rows(*(one | {"order": "PO-1"} for one in dates), more=25)
    again = veriroute.fuse(later, documents, verdicts=saved, settings=settings)
    (output,) = (one["output"] for one in again.documents() if one["doc_id"] == "d")
    assert output == {"date": "03/04/2026", "order": None}
