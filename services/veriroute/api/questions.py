"""The questions that the assigner would ask next, as a frame."""

from collections.abc import Collection, Iterable, Iterator
from itertools import compress
from typing import Any

import pandas as pd
from msgspec.structs import asdict

from veriroute.api.allocation import collector_paused
from veriroute.api.batch import Batch
from veriroute.api.documents import Assessments
from veriroute.assigner.rehearsal import next_tasks
from veriroute.assigner.tables import Account, Assignment
from veriroute.core.gain.repeats import topic_of
from veriroute.core.gain.task import task_for
from veriroute.core.output.selection import Selection
from veriroute.errors import VerirouteError
from veriroute.messages.doubts import Doubts
from veriroute.settings import Settings, settings_from
from veriroute.storage.blobs import Texts
from veriroute.storage.memory import MemoryBlobs

_SHOWN = ("doc_id", "subject", "attribute", "value", "cells", "before", "marked", "after")
_COLUMNS = ["id", *_SHOWN, "start", "end", "description", "confidence", "gain", "drawn"]
_COLUMNS += ["verdict", "alike", "same"]
_NUMBERS = dict.fromkeys(("confidence", "gain", "drawn"), float)


def with_agent(settings: Settings, agent: str) -> Settings:
    """An agent that the settings do not name is the caller, who is trusted."""
    named = settings_from({"agents": {agent: {"trusted": True}}}, "agent").agents
    return settings.model_copy(update={"agents": named | settings.agents})


@collector_paused()
def best_questions(
    batch: Batch,
    assessments: Assessments,
    count: int,
    agent: str,
    attributes: Collection[str],
    random: bool,
) -> pd.DataFrame:
    """Audits of some attributes say nothing of the rest, so those are drawn only if asked for."""
    settings, wanted = assessments.settings, Selection(attributes=attributes)
    known = {one.attribute for tally in batch.tallies for one in tally.candidates}
    if unknown := [n for n in attributes if not any(map(Selection(attributes=[n]).names, known))]:
        raise VerirouteError(f"no document has the attribute {unknown[0]!r:.60}")
    if random and agent not in settings.trusted:
        raise VerirouteError(f"a random sample measures only if {agent} is trusted")
    documents = {one.doc_id: one for one in assessments.doubts(bool(attributes or random))}
    texts = Texts(MemoryBlobs({}))
    for document in documents.values():
        _narrow(document, wanted)
        texts.write(document.revision, batch.folder.texts[document.revision])
    share = 1.0 if random else 0.0 if attributes else settings.assigner.audit_share
    account = Account() if random else _account(batch, agent, share)
    beliefs = (assessments.by_id[doc_id].belief for doc_id in batch.answers)
    answered = (topic_of(one) for own in beliefs for one in compress(own.candidates, own.settled))
    one_round = _one_round(settings, agent, count, share, random)
    tasks = next_tasks(documents.values(), one_round, texts, account, answered)
    rows = (
        row | {"question": number}
        for number, task in enumerate(sorted(tasks, key=lambda one: -one.worth * (not random)), 1)
        for row in _rows(task, documents[task.doc_id], batch.folder.texts[task.revision], settings)
    )
    columns = ["question"] * (settings.agents[agent].asks == "choice") + _COLUMNS
    frame = pd.DataFrame(rows, columns=columns, dtype=object)
    if attributes and random:
        frame["narrow"] = True
    return frame.astype({"start": "Int64", "end": "Int64", **_NUMBERS})


def _narrow(document: Doubts, wanted: Selection) -> None:
    """A field gets one question in a round, since its answer may settle the rivals too."""
    document.doubts = [one for one in document.doubts if wanted.names(one.candidate.attribute)]
    for doubt in document.doubts:
        if doubt.candidate.field is not None:
            doubt.topic = doubt.topic or f"{doubt.candidate.field} {document.doc_id}"
        if wanted.attributes:
            doubt.share, doubt.unmodelled = None, False


def _one_round(settings: Settings, agent: str, count: int, share: float, random: bool) -> Settings:
    """The caller's `count` takes the place of capacities, budgets and the least gain."""
    own = settings.agents[agent].model_copy(update={"capacity": None, "max_open": count})
    changes = {"budget": None, "min_gain": 0.0, "audit_share": share}
    changes |= {"aimed_audits": False} if random else {}
    assigner = settings.assigner.model_copy(update=changes)
    return settings.model_copy(update={"agents": {agent: own}, "assigner": assigner})


def _account(batch: Batch, agent: str, share: float) -> Account:
    """Counts the questions since the last audit was due, so that small rounds get audits too."""
    answers = (one for log in batch.answers.values() for one in log if one.source == "task")
    asked = sum(
        r.says in ("right", "wrong") for a in answers if a.agent == agent for r in a.remarks
    )
    return Account(paid=asked % round(1 / share) if share else 0)


def _rows(
    task: Assignment, document: Doubts, text: str, settings: Settings
) -> Iterator[dict[str, Any]]:
    doubts = {doubt.candidate.id: doubt for doubt in document.doubts}
    for mention, own in (task.members or {"1.1": task.candidate}).items():
        doubt, audit = doubts[own], task.audits.get(mention)
        is_first = doubt.alike[:1] == [doubt.candidate.value]
        yield asdict(task_for(doubt, document, text, settings, own, 0.0)) | {
            "confidence": doubt.confidence,
            "gain": task.worth,
            "drawn": audit and audit.probability,
            "alike": doubt.alike[1] if is_first else None,
            **dict.fromkeys(("verdict", "same")),
        }


def as_asked(frame: pd.DataFrame) -> Iterable[tuple[str, dict[str, Any]]]:
    """What `answer` needs to know of each question, if it is given only its id."""
    kept = frame.filter(["confidence", "gain", "drawn", "narrow"]).astype(object)
    return zip(frame["id"], kept.where(kept.notna(), None).to_dict("records"), strict=True)
