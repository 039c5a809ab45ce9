"""A doubt, or a choice among several, as an agent is shown it."""

from collections import defaultdict
from collections.abc import Sequence

from msgspec.structs import replace

from veriroute.core.candidates.passage import passage_around
from veriroute.core.gain.grouping import option_key
from veriroute.messages.candidates import Candidate
from veriroute.messages.doubts import Doubt, Doubts
from veriroute.messages.identity import attribute_name
from veriroute.messages.tasks import Mention, Option, Task
from veriroute.settings import Settings

_MENTION_CONTEXT = 60


def task_for(
    doubt: Doubt, document: Doubts, text: str, settings: Settings, task_id: str, expires_at: float
) -> Task:
    candidate = doubt.candidate
    line = document.lines.get(candidate.item or "")
    cells = {k: v for k, v in line.cells.items() if k != candidate.attribute} if line else {}
    passage = passage_around(candidate, text, settings.assigner.context, cells.values())
    return Task(
        id=task_id,
        doc_id=document.doc_id,
        title=document.title,
        category=document.category,
        attribute=candidate.attribute,
        description=_description(candidate, settings),
        value=candidate.value,
        start=candidate.start,
        end=candidate.end,
        expires_at=expires_at,
        page=candidate.page,
        box=candidate.box,
        ocr=document.ocr,
        subject=candidate.subject,
        cells=cells,
        item=candidate.item,
        alike=doubt.alike,
        **passage._asdict(),
    )


def numbered_mentions(rivals: Sequence[Doubt]) -> dict[str, Doubt]:
    """Gives rivals their mention ids, in the tally's order, which tells nothing of confidence."""
    options = defaultdict(list)
    for doubt in rivals:
        options[option_key(doubt.candidate)].append(doubt)
    return {
        f"{option}.{mention}": doubt
        for option, mentions in enumerate(options.values(), 1)
        for mention, doubt in enumerate(mentions, 1)
    }


def as_choice(task: Task, mentions: dict[str, Doubt], text: str, settings: Settings) -> Task:
    """Turns the `task` of the first mention into a choice among all of them."""
    options: dict[str, Option] = {}
    context = min(settings.assigner.context, _MENTION_CONTEXT)
    for mention_id, doubt in mentions.items() if task.value else ():
        one, number = doubt.candidate, mention_id.partition(".")[0]
        if number not in options:
            options[number] = Option(
                id=number,
                attribute=one.attribute,
                description=_description(one, settings),
                value=one.value,
                start=one.start,
                end=one.end,
                mentions=[],
            )
        passage = passage_around(one, text, context, task.cells.values())
        mention = Mention(
            id=mention_id,
            start=one.start,
            end=one.end,
            page=one.page,
            box=one.box,
            **passage._asdict(),
        )
        options[number].mentions.append(mention)
    single = not options or mentions["1.1"].candidate.field is not None
    return replace(task, asks="choice", options=list(options.values()), single=single)


def _description(candidate: Candidate, settings: Settings) -> str:
    return settings.attribute(attribute_name(candidate.attribute)).description
