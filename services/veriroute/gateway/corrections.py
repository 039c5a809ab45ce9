"""A correction proposes the value that a task should have had."""

from fastapi import HTTPException

from veriroute.assigner.tables import Assignment
from veriroute.core.candidates.mentions import nearest_mention
from veriroute.gateway.routes import Body
from veriroute.inputs.fields import BadRowError
from veriroute.inputs.validation import Text
from veriroute.messages.base import Name, Offset
from veriroute.messages.identity import normal_form
from veriroute.messages.records import Collected
from veriroute.messages.values import CollectedVerdict
from veriroute.resolver.tables import CASES
from veriroute.runtime.home import Home


class Correction(Body, kw_only=True):
    """Without offsets, it is placed at the mention nearest to the task's value."""

    value: Name
    start: Offset | None = None
    end: Offset | None = None


def record_of(
    home: Home, task: Assignment, correction: Correction, person: str | None, *, stands: bool
) -> Collected:
    """The record that proposes the value or, unless it `stands`, takes that back."""
    case = home.view.get(CASES, task.doc_id)
    candidates = case.scored.tally.candidates if case else []
    fact_id = case.current_id(task.candidate) if case else None
    wrong = next((one for one in candidates if one.id == fact_id), None)
    text = home.texts.read(case.scored.tally.revision) if case else None
    if wrong is None or text is None:
        raise HTTPException(409, "the task's document has changed, so it takes no correction")
    value, start, end = correction.value, correction.start, correction.end
    if stands:
        Text(text).check(value, start, end)
    if wrong.start is None and (wrong.item or wrong.path):
        start = end = None  # it is a rival for the same cell, and no span
    elif start is None and (start := nearest_mention(value, text, wrong.start or 0)) is not None:
        end = start + len(value)
    by_value = None in (start, wrong.start)
    if normal_form(value) == normal_form(wrong.value) and (
        by_value or (start, end) == (wrong.start, wrong.end)
    ):
        raise BadRowError("the correction is the task's own value; answer yes instead")
    verdict = CollectedVerdict(
        attribute=wrong.attribute,
        value=value,
        start=start,
        end=end,
        agent=task.agent,
        verdict=stands or None,
        person=person,
        correction=True,
        subject=wrong.subject,
        candidate=wrong.id,
    )
    return Collected(doc_id=task.doc_id, verdicts=[verdict], task=task.id)
