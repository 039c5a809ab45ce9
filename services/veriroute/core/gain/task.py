"""A doubt as an agent is shown it."""

from veriroute.core.candidates.passage import passage_around
from veriroute.messages.candidates import Doubt, Doubts
from veriroute.messages.identity import attribute_name
from veriroute.messages.tasks import Task
from veriroute.settings import Settings


def task_for(
    doubt: Doubt, document: Doubts, text: str, settings: Settings, task_id: str, expires_at: float
) -> Task:
    candidate = doubt.candidate
    described = settings.attributes.get(attribute_name(candidate.attribute))
    passage = passage_around(candidate, text, settings.assigner.context, doubt.cells.values())
    return Task(
        id=task_id,
        doc_id=document.doc_id,
        title=document.title,
        category=document.category,
        attribute=candidate.attribute,
        description=described.description if described else "",
        value=candidate.value,
        start=candidate.start,
        end=candidate.end,
        expires_at=expires_at,
        subject=candidate.subject,
        cells=doubt.cells,
        **passage._asdict(),
    )
