import pytest

from tests.answers.office import records
from veriroute.core.output.selection import Selection
from veriroute.queries.export.changes import START, BadCursorError, documents_in
from veriroute.queries.readiness import readiness_status

INVOICE = {"vendor": "Alder Tools", "total": 108.0}


def changes(office, cursor):
    documents, cursor = documents_in(office.home, Selection(since=cursor, ready=True))
    return [(one.tally.doc_id, one.change, len(one.changes)) for one in documents], cursor


def post_agreed(office, numbers):
    outputs = {n: {system: {"total": 100.0 + n} for system in "abc"} for n in numbers}
    office.send(*(one for n, own in outputs.items() for one in records(f"d{n}", f"{n}", own)))


def work(office, right=True):
    """Answers all that is offered, and gives the documents that it was about."""
    tasks = office.claim()
    for task in tasks:
        office.answer(task, *([task.options[0].value] if right else [None, "1.00"]))
    return {task.doc_id for task in tasks}


def test_a_clerk_with_no_capacity_is_not_asked_about_an_agreed_document(office):
    office.post("Invoice", a=INVOICE, b=INVOICE, c=INVOICE)
    assert office.asked() == set()
    assert readiness_status(office.home).ready == 1


def test_an_export_of_changes_tells_when_a_document_becomes_ready_and_stops_being_so(office):
    office.post("Invoice", a=INVOICE, b=INVOICE | {"total": 180.0})
    found, cursor = changes(office, START)
    assert found == []
    office.answer(office.task("total"), "108.0")
    found, cursor = changes(office, cursor)
    assert found == [("d", "accepted", 2)]
    assert changes(office, cursor)[0] == []
    office.post(b=INVOICE | {"vendor": "Birch Paper"})
    assert changes(office, cursor)[0] == [("d", "withdrawn", 2)]
    with pytest.raises(BadCursorError, match="other filters"):
        documents_in(office.home, Selection(since=cursor))


def test_audits_let_the_rest_through_and_drift_holds_them_back_again(office):
    office.restart(documents={"max_error": 0.2, "audit_share": 0.2})
    post_agreed(office, range(60))
    status = readiness_status(office.home)
    assert status.ready == 0
    assert f"about {status.certificate.missing} more audits" in status.promise
    audited = set()
    while done := work(office):
        audited |= done
    status = readiness_status(office.home)
    assert status.checked == status.certificate.audits == len(audited) < 40
    assert status.ready > 55
    assert "at most 20%" in status.promise

    post_agreed(office, range(60, 110))
    assert len(work(office, right=False)) >= 4
    status = readiness_status(office.home)
    assert status.certificate.drifted_at is not None
    assert status.ready == status.checked
    assert "has risen" in status.promise


def test_what_was_shown_for_one_bound_says_nothing_of_a_stricter_one(office):
    office.restart(documents={"max_error": 0.2})
    post_agreed(office, range(40))
    while work(office):
        pass
    assert readiness_status(office.home).ready > 35
    status = readiness_status(office.restart(documents={"max_error": 0.01}).home)
    assert status.ready == status.checked < 35
