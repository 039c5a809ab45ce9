"""The resolver service: scored tallies and valid verdicts in; facts, doubts and labels out."""

from collections.abc import Sequence

from veriroute.core.belief.belief import Belief
from veriroute.core.belief.estimate import AuditResult, Totals, totals_of
from veriroute.core.belief.links import Links
from veriroute.core.gain.doubts import doubts_of
from veriroute.messages import encode
from veriroute.messages.base import DocumentMessage, Message
from veriroute.messages.candidates import Doubts, Labels, Scored
from veriroute.messages.evidence import Evidence, Judged
from veriroute.messages.facts import Facts
from veriroute.messages.identity import digest
from veriroute.resolver.tables import AUDITS, CASES, DISPUTED, OWNER, TOTALS, Case
from veriroute.service import Service, Turn
from veriroute.settings import Settings
from veriroute.storage.models import Loaded, Models


class Resolver(Service):
    name = OWNER
    topics = (Scored.TOPIC,)

    def __init__(self, settings: Settings, models: Models, *, publish_facts: bool = True) -> None:
        self._settings = settings
        self._links = Loaded(models, Links.from_files)
        self._publish_facts = publish_facts

    def handle(self, messages: Sequence[Message], turn: Turn) -> None:
        state = turn.state
        state.prefetch(CASES, (m.doc_id for m in messages if isinstance(m, DocumentMessage)))
        totals = state.get(TOTALS, "all") or Totals()
        changed: dict[str, Case] = {}
        for message in messages:
            assert isinstance(message, Scored | Judged)
            case = state.get(CASES, message.doc_id)
            if isinstance(message, Judged):
                if case is None:  # the document was deleted meanwhile
                    continue
                _record(message.evidence, case, turn)
            elif message.deleted:
                changed.pop(message.doc_id, None)
                if case:
                    self._forget(case, totals, turn)
                continue
            else:
                case = case or Case(scored=message)
                case.scored = message
            state.put(CASES, message.doc_id, case)
            changed[message.doc_id] = case
        for case in changed.values():
            self._resolve(case, totals, turn)
        state.put(TOTALS, "all", totals)

    def _resolve(self, case: Case, totals: Totals, turn: Turn) -> None:
        scored, tally = case.scored, case.scored.tally
        belief = Belief(scored, case.judged, self._links[scored.model], self._settings)
        case.confidences = belief.confidence.round(6).tolist()
        case.accepted, case.bases = belief.accepted.tolist(), belief.basis
        totals.add(case.totals or Totals(), -1)
        case.totals = totals_of(belief)
        totals.add(case.totals)
        turn.state.rank(DISPUTED, tally.doc_id, tally.received_at if case.totals.disputed else None)
        if self._publish_facts:
            turn.send(Facts(doc_id=tally.doc_id, revision=tally.revision, facts=case.facts()))
        if self._settings.agents:
            turn.send(doubts_of(belief))
        if tally.gold is not None or belief.settled.any():
            labels = Labels(doc_id=tally.doc_id, tally=tally, evidence=case.judged)
            if (sent := digest(encode(labels))) != case.labels_sent:
                case.labels_sent = sent
                turn.send(labels)
        elif case.labels_sent:
            case.labels_sent = ""
            turn.send(Labels(doc_id=tally.doc_id))

    def _forget(self, case: Case, totals: Totals, turn: Turn) -> None:
        doc_id, revision = case.scored.doc_id, case.scored.tally.revision
        totals.add(case.totals or Totals(), -1)
        turn.state.put(CASES, doc_id, None)
        turn.state.rank(DISPUTED, doc_id, None)
        for item in case.judged:
            if item.audit and item.task:
                turn.state.put(AUDITS, item.task, None)
        turn.send(Doubts(doc_id=doc_id, revision=revision, deleted=True))
        turn.send(Labels(doc_id=doc_id))
        if self._publish_facts:
            turn.send(Facts(doc_id=doc_id, revision=revision, facts=[]))


def _record(evidence: Evidence, case: Case, turn: Turn) -> None:
    """A task's verdict replaces its earlier one, and so does a candidate's override."""
    slot = (evidence.candidate, evidence.task)
    case.judged = [*(v for v in case.judged if (v.candidate, v.task) != slot), evidence]
    if evidence.audit and evidence.task:
        result = None
        if evidence.verdict is not None:
            result = AuditResult(audit=evidence.audit, truth=evidence.verdict, at=evidence.at)
        turn.state.put(AUDITS, evidence.task, result)
