"""The questions that are worth the most, and their answers as verdicts."""

import heapq
from collections.abc import Iterable, Iterator, Mapping
from operator import itemgetter
from typing import Any, TypeAlias

import pandas as pd
from msgspec.structs import asdict, replace

from veriroute.api.batch import Batch
from veriroute.core.candidates.evidence import empty_field
from veriroute.core.candidates.mentions import nearest_mention
from veriroute.core.gain.doubts import doubts_of
from veriroute.core.gain.task import task_for
from veriroute.errors import VerirouteError
from veriroute.inputs.fields import BadRowError, as_truth, quoted, verdict_of
from veriroute.inputs.formats.json_text import Row
from veriroute.inputs.formats.lines import Unreadable
from veriroute.inputs.formats.native import native_rows
from veriroute.messages.candidates import Candidate
from veriroute.messages.doubts import Doubt, Doubts
from veriroute.messages.identity import normal_form
from veriroute.messages.values import CollectedVerdict
from veriroute.settings import Settings, settings_from

Answers: TypeAlias = Mapping[str, bool | str | None] | pd.DataFrame | Iterable[Mapping[str, Any]]

_YES_OR_NO = ("yes", "no", "y", "n", "true", "false")
_SHOWN = ("doc_id", "subject", "attribute", "value", "cells", "before", "marked", "after")
_COLUMNS = ["id", *_SHOWN, "start", "end", "description", "confidence", "gain", "verdict"]


def with_agent(settings: Settings, agent: str) -> Settings:
    """An agent that the settings do not name is the caller, who is trusted."""
    named = settings_from({"agents": {agent: {"trusted": True}}}, "agent").agents
    return settings.model_copy(update={"agents": named | settings.agents})


def best_questions(batch: Batch, count: int, agent: str) -> pd.DataFrame:
    settings = with_agent(batch.settings, agent)
    choice = settings.agents[agent].asks == "choice"
    documents = map(doubts_of, batch.beliefs(settings))
    offers = (offer for document in documents for offer in _offers(document, agent, choice))
    rows = []
    for number, (gain, best, document) in enumerate(
        heapq.nlargest(count, offers, key=itemgetter(0)), 1
    ):
        text = batch.folder.texts[document.revision]
        rivals = (one for one in document.doubts if one.question == best.question)
        for doubt in rivals if choice else [best]:
            task = task_for(doubt, document, text, settings, doubt.candidate.id, 0.0)
            more = {"question": number, "confidence": doubt.confidence, "gain": gain}
            rows.append(asdict(task) | more | {"verdict": None})
    frame = pd.DataFrame(rows, columns=["question"] * choice + _COLUMNS, dtype=object)
    return frame.astype({"start": "Int64", "end": "Int64", "confidence": float, "gain": float})


def _offers(document: Doubts, agent: str, choice: bool) -> Iterable[tuple[float, Doubt, Doubts]]:
    """One for each choice or field, since its answer may settle the rivals too."""
    best: dict[object, tuple[float, Doubt, Doubts]] = {}
    for doubt in document.doubts:
        if agent in doubt.weights and not doubt.known:
            candidate, offer = doubt.candidate, (doubt.weights[agent], doubt, document)
            field = candidate.id if candidate.field is None else candidate.field
            place = doubt.question if choice else field
            best[place] = max(best.get(place, offer), offer, key=_rank)
    return best.values()


def _rank(offer: tuple[float, Doubt, Doubts]) -> tuple[float, float]:
    return offer[0], offer[1].confidence


def verdicts_in(
    answers: Answers, batch: Batch, agent: str, person: str | None
) -> Iterator[tuple[str, CollectedVerdict]]:
    """Each with its document's id. A row that has neither verdict nor correction is unanswered."""
    if isinstance(answers, Mapping):
        answers = [
            {"id": key, "correction" if _is_a_value(answer) else "verdict": answer}
            for key, answer in answers.items()
        ]
    asked = {
        one.id: (tally, one)
        for tally in (scored.tally for scored in batch.scored)
        for one in (
            *tally.candidates,
            *(empty_field(tally.doc_id, a) for a in tally.usually_filled),
        )
    }
    for number, row in native_rows(answers):
        try:
            if isinstance(row, Unreadable):
                raise BadRowError(row.cause)
            if (found := asked.get(str(row.get("id")))) is None:
                raise BadRowError(f"no candidate has the `id` {quoted(row.get('id'))}")
            tally, candidate = found
            for said in _said(row, candidate, batch.folder.texts[tally.revision]):
                verdict = verdict_of({"person": person} | said, number, agent)
                yield tally.doc_id, replace(verdict, line=None)
        except BadRowError as error:
            raise VerirouteError(f"answers, row {number}: {error}") from None


def _is_a_value(answer: object) -> bool:
    return isinstance(answer, str) and answer.strip().lower() not in _YES_OR_NO


def _said(row: Row, candidate: Candidate, text: str) -> Iterator[Row]:
    about = {name: getattr(candidate, name) for name in ("id", "attribute", "subject")}
    own = about | {"value": candidate.value, "start": candidate.start, "end": candidate.end}
    if "verdict" not in row and "correction" not in row:
        raise BadRowError("it needs a `verdict` or a `correction`")
    verdict, right = as_truth("verdict", row.get("verdict")), row.get("correction")
    if right is None or not str(right).strip():
        if verdict is not None and candidate.value:
            yield own | {"verdict": verdict}
        elif verdict is not None:  # "it has none" and "empty is right" are the same answer
            yield {"id": candidate.id, "verdict": False}
    elif normal_form(str(right)) == normal_form(candidate.value):
        yield own | {"verdict": True}
    elif verdict:
        raise BadRowError("a `correction` goes with the verdict false")
    else:
        yield from [own | {"verdict": False}] if candidate.value else []
        proposal = about | {"value": right, "verdict": True, "correction": True}
        if candidate.start is not None and (
            (start := nearest_mention(str(right), text, candidate.start)) is not None
        ):
            proposal |= {"start": start, "end": start + len(str(right))}
        yield proposal
