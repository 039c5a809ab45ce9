"""A new task's record: what its agent is shown, and what is needed to read the answer."""

from collections.abc import Mapping

from veriroute.assigner.backlog import Waiting
from veriroute.assigner.tables import Assignment, Purpose
from veriroute.core.answers.display import Display
from veriroute.core.gain.task import as_choice, numbered_mentions, task_for
from veriroute.messages.rates import Audit
from veriroute.settings import Settings


def new_assignment(
    task_id: str,
    waiting: Waiting,
    agent: str,
    purpose: Purpose,
    audits: Mapping[str, Audit],
    text: str,
    settings: Settings,
    now: float,
) -> Assignment:
    """`audits` has the candidates that were drawn. Their rivals are only asked along with them."""
    document, choice = waiting.entry.latest, settings.agents[agent].asks == "choice"
    rivals = waiting.rivals() if choice else [waiting.doubt]
    first, mentions = rivals[0].candidate, numbered_mentions(rivals)
    task = task_for(
        rivals[0], document, text, settings, task_id, now + settings.assigner.offer_time
    )
    members = {mention: doubt.candidate.id for mention, doubt in mentions.items()}
    display = Display(text, document.lines)
    return Assignment(
        id=task_id,
        agent=agent,
        doc_id=document.doc_id,
        candidate=first.id,
        purpose=purpose,
        reason=_reason(waiting, len(rivals), purpose, audits, settings),
        cost=settings.agents[agent].cost,
        state="offered",
        offered_at=now,
        task=as_choice(task, mentions, text, settings) if choice else task,
        revision=document.revision,
        document_audit=document.audit,
        shown={mention: display.value(doubt.candidate) for mention, doubt in mentions.items()},
        whole=choice and rivals[0].whole,
        audits={mention: audits[own] for mention, own in members.items() if own in audits},
        members=members if choice else {},
        topic=waiting.doubt.topic if purpose == "doubt" else None,
        alike=task.alike,
        on_wording=purpose == "doubt" and waiting.doubt.is_rationed(agent),
        worth=waiting.doubt.weights[agent],
        place=task.context_start + len(task.before),
        again=any(agent in doubt.again for doubt in rivals),
        not_for=sorted({person for doubt in rivals for person in doubt.not_for}),
    )


def _reason(
    waiting: Waiting, shown: int, purpose: Purpose, audits: Mapping[str, Audit], settings: Settings
) -> str:
    doubt, document = waiting.doubt, waiting.entry.latest
    if purpose == "probe":
        return "its truth is known, so it tests the agent"
    if purpose == "audit":
        chance = audits[doubt.candidate.id].probability
        return f"an audit, drawn at random with probability {chance:.2g}"
    if document.audit:
        return "its document was drawn at random, to be checked whole"
    weights = ", ".join(f"{name} {weight:.3f}" for name, weight in doubt.weights.items())
    # One candidate's confidence would be shown with the verdicts on all the others.
    how = f"in a choice of {shown}" if shown > 1 else f"at confidence {doubt.confidence:.3f}"
    return (
        f"{how} under model {document.model}, the "
        f"{settings.assigner.objective} of asking was: {weights}"
    )
