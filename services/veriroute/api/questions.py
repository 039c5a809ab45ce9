"""The questions that are worth the most."""

import heapq
from collections.abc import Iterable
from operator import itemgetter

import pandas as pd
from msgspec.structs import asdict

from veriroute.api.batch import Batch
from veriroute.core.gain.doubts import doubts_of
from veriroute.core.gain.task import task_for
from veriroute.messages.doubts import Doubt, Doubts
from veriroute.settings import Settings, settings_from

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
