"""Keeps a shard's documents in step with what has been shown of `max_error`, and draws audits."""

import math
from collections.abc import Iterator
from itertools import islice, takewhile

from veriroute.core.belief.estimate import Totals
from veriroute.core.documents.certificate import MOST_OPEN_AUDITS, certify
from veriroute.core.documents.confidence import DocumentModel
from veriroute.core.documents.readiness import Assessment, audit_of
from veriroute.messages.documents import Certificate, DocumentAudit
from veriroute.messages.identity import digest
from veriroute.resolver.case import Case
from veriroute.resolver.tables import (
    CASES,
    CERTIFIED,
    OWNER,
    TOTALS,
    TRIALS,
    Certified,
    current_totals,
)
from veriroute.service import Turn
from veriroute.service.state import Ranking, State
from veriroute.settings import Settings
from veriroute.storage.models import Loaded, Models

_PAGE = 32

_UNCHECKED = Ranking(OWNER, "unchecked")  # documents that a threshold decides on, by confidence
_UNDRAWN = Ranking(OWNER, "undrawn")  # those that could be audited, by their random draw
_DUE = Ranking(OWNER, "reassess")  # those that are to be resolved again


class Certification:
    def __init__(self, settings: Settings, models: Models) -> None:
        self._settings, self._max_error = settings, settings.documents.max_error
        self.models = Loaded(models, DocumentModel.from_files)

    def certificate(self, state: State) -> Certificate:
        return (state.get(CERTIFIED, "all") or Certified()).shown_for(self._max_error)

    def file(
        self, case: Case, assessment: Assessment, answered: bool, state: State
    ) -> DocumentAudit | None:
        """Notes where a document stands. Gives its audit, if it is being audited."""
        if self._max_error is None:
            return None
        doc_id, certificate = case.scored.doc_id, self.certificate(state)
        # The outcome stays as people found it, whatever systems say later.
        if answered and (trial := assessment.trial(case.answers)):
            state.put(TRIALS, doc_id, trial)
            case.trials += 1
        draw = assessment.draw(certificate)
        audit = audit_of(case.answers, case.scored.tally.revision)
        case.drawn = draw is not None and (
            case.drawn or draw < self._settings.documents.audit_share
        )
        if assessment.checked:
            audit = None
        elif case.drawn:
            audit = audit or assessment.as_drawn(certificate)
        state.rank(_UNDRAWN, doc_id, None if audit else draw)
        is_open = not (assessment.checked or assessment.faults)
        state.rank(_UNCHECKED, doc_id, assessment.confidence if is_open else None)
        return audit

    def forget(self, doc_id: str, state: State) -> None:
        """Forgets a document but not its trial: dropping wrong ones would flatter the rest."""
        for ranking in (_UNCHECKED, _UNDRAWN, _DUE):
            state.rank(ranking, doc_id, None)

    def next_cases(self, live: int, turn: Turn) -> Iterator[Case]:
        """Yields a page of the cases that a new threshold concerns, or that are to be audited."""
        state = turn.state
        if self._max_error is not None:
            self._recertify(self._max_error, live, turn)
            self._draw(turn)
        for doc_id, _ in list(islice(state.ranked(_DUE), _PAGE)):
            state.rank(_DUE, doc_id, None)
            if case := state.get(CASES, doc_id):
                yield case

    def _recertify(self, max_error: float, live: int, turn: Turn) -> None:
        state, basis = turn.state, digest(live, max_error, current_totals(turn.view).trials)
        if (state.get(CERTIFIED, "all") or Certified()).basis == basis:
            return
        audits = sorted((trial for _, trial in turn.view.scan(TRIALS)), key=lambda one: one.at)
        before, now = self.certificate(state), certify(self.models[live].gold, audits, max_error)
        state.put(CERTIFIED, "all", Certified(basis=basis, max_error=max_error, certificate=now))
        for finished in (True, False):
            _reassess_between(before.threshold(finished), now.threshold(finished), state)

    def _draw(self, turn: Turn) -> None:
        """Draws extra audits, a few at a time, for as long as `max_error` has not been shown."""
        state, shards = turn.state, len(turn.view.split(OWNER))
        missing = self.certificate(state).missing * bool(self._settings.trusted)
        under_way = (state.get(TOTALS, "all") or Totals()).auditing
        wanted = math.ceil(min(missing, MOST_OPEN_AUDITS) / shards) - under_way
        for doc_id, _ in list(islice(state.ranked(_UNDRAWN), max(wanted, 0))):
            if case := state.get(CASES, doc_id):
                case.drawn = True
                state.rank(_DUE, doc_id, -2.0)  # ahead of any confidence


def _reassess_between(before: float | None, now: float | None, state: State) -> None:
    """A first threshold, or the loss of one, also changes what the documents below it are asked."""
    if before == now:
        return
    low, high = (0.0, math.inf) if before is None or now is None else sorted((before, now))
    for doc_id, confidence in takewhile(lambda entry: entry[1] < high, state.ranked(_UNCHECKED)):
        if confidence >= low:
            state.rank(_DUE, doc_id, -confidence)
