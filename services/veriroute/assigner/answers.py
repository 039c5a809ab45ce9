"""What an answer amounts to: evidence on each candidate that was shown, and proposed values."""

from collections.abc import Iterator

from msgspec.structs import replace

from veriroute.assigner.tables import Assignment
from veriroute.core.candidates.mentions import nearest_mention
from veriroute.inputs.fields import BadRowError, quoted
from veriroute.inputs.validation import Text, check_value, checked_attribute
from veriroute.messages.candidates import Candidate
from veriroute.messages.evidence import Evidence, Judged
from veriroute.messages.identity import attribute_name, digest, normal_form
from veriroute.messages.records import Collected
from veriroute.messages.tasks import Proposal, Verdict
from veriroute.messages.values import CollectedVerdict


def check_answer(task: Assignment, verdict: Verdict, text: str | None = None) -> None:
    """Raises `BadRowError` if it does not fit its task, or the document's `text`."""
    mentions = task.members or {"1.1": task.candidate}
    options = {mention.partition(".")[0] for mention in mentions if not task.blank}
    picked = set(verdict.picked or ())
    if unknown := picked - options:
        raise BadRowError(f"the task has no option {quoted(min(unknown))}")
    if unknown := set(verdict.unticked).difference(mentions):
        raise BadRowError(f"the task has no mention {quoted(min(unknown))}")
    if verdict.picked is not None and verdict.verdict != bool(picked):
        raise BadRowError(
            "with `picked`, the verdict is true if it names any option, or else false"
        )
    about = task.about
    if about and about.field is not None and len(picked) > 1:
        raise BadRowError("this field has one value, so pick at most one option")
    if verdict.values and about is None:
        raise BadRowError("the task is from before the upgrade, and takes no `values`")
    for one in verdict.values:
        if not one.value.strip():
            raise BadRowError("the value is blank")
        checked_attribute(one.attribute or "unchanged")
        (check_value if text is None else Text(text).check)(one.value, one.start, one.end)
        _check_no_contradiction(task, verdict, one)


def _check_no_contradiction(task: Assignment, verdict: Verdict, one: Proposal) -> None:
    assert task.about is not None
    attribute = one.attribute or task.about.attribute
    start = None if task.about.start is None else one.start
    if mention := task.offered.get(offer_key(attribute, one.value, start)):
        answer = verdict if start is not None else replace(verdict, unticked=[])
        if answer.on(mention) is False:
            raise BadRowError(f"{quoted(one.value)} is on offer, so choose it instead")
    elif task.sole and _is_beside_a_pick(task.about, verdict, attribute):
        raise BadRowError(f"{attribute} has one value, so choose one or give one, and not both")


def offer_key(attribute: str, value: str, start: int | None) -> str:
    """A digest, since a task that has ended keeps none of its document's words."""
    return digest(attribute_name(attribute), normal_form(value), str(start))[:12]


def _is_beside_a_pick(about: Candidate, verdict: Verdict, attribute: str) -> bool:
    same = attribute_name(attribute) == attribute_name(about.attribute)
    return same and about.field is not None and verdict.verdict is True


def judgements(task: Assignment, verdict: Verdict) -> Iterator[Judged]:
    """A score is the chance that the answer's own value is true, so a choice has none."""
    for mention, candidate in (task.members or {"": task.candidate}).items():
        evidence = Evidence(
            candidate=candidate,
            agent=task.agent,
            verdict=verdict.on(mention),
            score=verdict.score if verdict.picked is None and mention in ("", "1.1") else None,
            person=verdict.person or task.person,
            at=task.answered_at or 0.0,
            task=task.id,
            reason=task.reason,
            audit=task.audits.get(mention, task.audit),
            mention=mention,
        )
        yield Judged(doc_id=task.doc_id, evidence=evidence)


def proposals(task: Assignment, verdict: Verdict, text: str) -> Iterator[Collected]:
    """Records that take back the values of the task's earlier verdict, and add this one's."""
    assert task.about is not None, "`check_answer` lets values pass only with it"
    earlier = task.verdict.values if task.verdict else []
    for values, stands in ((earlier, None), (verdict.values, True)):
        for one in values:
            attribute = attribute_name(one.attribute or task.about.attribute)
            start = _start_of(one, task.about, text) if stands else None
            said = CollectedVerdict(
                attribute=attribute,
                value=one.value,
                start=start,
                end=None if start is None else start + len(one.value),
                agent=task.agent,
                verdict=stands,
                person=verdict.person or task.person,
                correction=True,
                besides=_is_beside_a_pick(task.about, verdict, attribute),
                subject=task.about.subject,
                candidate=None if task.blank else task.candidate,
            )
            yield Collected(doc_id=task.doc_id, verdicts=[said], task=task.id)


def _start_of(proposal: Proposal, about: Candidate, text: str) -> int | None:
    """A rival of a value without offsets has none. Given ones may have moved in an edit."""
    is_rival = about.item or proposal.attribute in (None, about.attribute)
    near = about.start if proposal.start is None else proposal.start
    if near is None or (about.start is None and is_rival):
        return None
    return nearest_mention(proposal.value, text, near)
