"""The resolver service: scored tallies and valid verdicts in; facts, doubts and labels out."""

from collections.abc import Sequence
from itertools import islice, takewhile

from veriroute.core.belief.belief import Belief
from veriroute.core.belief.estimate import Totals, audit_results, totals_of
from veriroute.core.belief.links import Links
from veriroute.core.belief.trust import overrules_unseen
from veriroute.core.gain.doubts import doubts_of
from veriroute.messages import encode
from veriroute.messages.base import DocumentMessage, Message
from veriroute.messages.candidates import Labels, Scored
from veriroute.messages.doubts import Doubts
from veriroute.messages.evidence import Judged
from veriroute.messages.facts import Facts
from veriroute.messages.identity import digest
from veriroute.messages.records import ABSENT, DeadLetter, Resend
from veriroute.resolver.case import Case
from veriroute.resolver.history import ChangeLog
from veriroute.resolver.rerating import HEARD, LiveRates
from veriroute.resolver.tables import (
    AUDITS,
    CASES,
    DETACHED,
    ECHOES,
    OWNER,
    SHELVED,
    TOTALS,
    UNMATCHED,
)
from veriroute.service import Service, Turn
from veriroute.settings import Settings
from veriroute.storage.models import Loaded, Models

_ECHOES_PER_TURN = 500
_CLOCK_SKEW = 1.1


class Resolver(Service):
    name = OWNER
    topics = (Scored.TOPIC,)

    def __init__(self, settings: Settings, models: Models, *, publish_facts: bool = True) -> None:
        self._settings = settings
        self._rates = LiveRates(settings, models)
        self._links = Loaded(models, Links.from_files)
        self._publish_facts = publish_facts

    def handle(self, messages: Sequence[Message], turn: Turn) -> None:
        state = turn.state
        doc_ids = {m.doc_id for m in messages if isinstance(m, DocumentMessage)}
        state.prefetch(CASES, doc_ids)
        state.prefetch(SHELVED, (doc_id for doc_id in doc_ids if not state.get(CASES, doc_id)))
        changed: dict[str, Case] = {}
        log, live = ChangeLog(turn), self._rates.follow(turn.state)
        for message in messages:
            assert isinstance(message, Scored | Judged)
            doc_id = message.doc_id
            present = state.get(CASES, doc_id)
            case = present or state.get(SHELVED, doc_id)
            log.watch(doc_id, present)
            if isinstance(message, Judged):
                if case and _is_informed(message, case, turn):  # else deleted meanwhile
                    case.record(message.evidence)
                    state.put(CASES if present else SHELVED, doc_id, case)
                    changed |= {doc_id: case} if present else {}
            elif message.deleted:
                changed.pop(doc_id, None)
                self._withdraw(message, case, turn, log)
            else:
                if case and not present:
                    state.put(SHELVED, doc_id, None)
                changed[doc_id] = case = case or Case(scored=message)
                state.put(CASES, doc_id, case)
                collected = case.scored.tally.collected
                if message.tally.unmatched or case.scored.tally.unmatched:
                    state.put(UNMATCHED, doc_id, message.tally.unmatched or None)
                if moved := case.rescore(message):  # the assigner must hear of every move
                    self._resolve(changed.pop(doc_id), live, turn, log, moved)
                    if len(message.tally.collected) < len(collected) or not present:
                        turn.send(Resend(doc_id=doc_id))  # a verdict may name a fact's old id
        for case in changed.values():
            self._resolve(case, live, turn, log, {})

    def tick(self, turn: Turn) -> None:
        log, live = ChangeLog(turn), self._rates.follow(turn.state)
        for case in self._rates.next_cases(live, turn.state):
            log.watch(case.scored.doc_id, case)
            turn.state.put(CASES, case.scored.doc_id, case)
            self._resolve(case, live, turn, log, {})
        self._echo(turn)

    def _echo(self, turn: Turn) -> None:
        """Repeat an erased document's last facts, once `kafka.retention` has passed.

        Kafka compacts only closed segments, and it takes a new record to close one.
        """
        due = takewhile(lambda entry: entry[1] <= turn.now, turn.state.ranked(ECHOES))
        for doc_id, _ in islice(due, _ECHOES_PER_TURN):
            turn.state.rank(ECHOES, doc_id, None)
            self._publish(doc_id, turn.state.get(CASES, doc_id), turn)

    def _resolve(
        self, case: Case, live: int, turn: Turn, log: ChangeLog, moved: dict[str, str]
    ) -> None:
        self._rates.apply(case, live, turn.state)
        scored, tally = case.scored, case.scored.tally
        belief = Belief(scored, case.judged, self._links[scored.model], self._settings)
        case.confidences = belief.confidence.round(6).tolist()
        case.accepted, case.bases = belief.accepted.tolist(), belief.basis
        _count(case, totals_of(belief), case.count_detached(), turn)
        for answer, result in audit_results(belief).items():
            turn.state.put(AUDITS, answer, result)
        log.append(case)
        self._publish(tally.doc_id, case, turn)
        if self._settings.agents or moved:
            doubts = doubts_of(belief)
            doubts.moved, doubts.model = moved, scored.rated_by
            turn.send(doubts)
        if tally.gold is not None or belief.settled.any():
            labels = Labels(doc_id=tally.doc_id, tally=tally, evidence=case.judged)
            if (sent := digest(encode(labels))) != case.labels_sent:
                case.labels_sent = sent
                turn.send(labels)
        elif case.labels_sent:
            case.labels_sent = ""
            turn.send(Labels(doc_id=tally.doc_id))

    def _withdraw(self, last: Scored, case: Case | None, turn: Turn, log: ChangeLog) -> None:
        """The case of a document that has left is shelved, and that of a deleted one erased."""
        doc_id, erased = last.doc_id, last.tally.revision != ABSENT
        if erased or (case and case.labels_sent):
            turn.send(Labels(doc_id=doc_id))
        if case:
            _count(case, None, 0, turn)
            for item in case.judged:
                if item.audit and item.answer:
                    turn.state.put(AUDITS, item.answer, None)
            log.append(case, gone=True)
            kept = {name: getattr(case, name) for name in ("judged", "lost", "aliases", "logged")}
            case = Case(scored=case.scored, **kept)
            case.rescore(last)
            turn.state.put(CASES, doc_id, None)
            turn.state.put(HEARD, doc_id, None)
            turn.state.put(UNMATCHED, doc_id, None)
            turn.state.put(SHELVED, doc_id, None if erased else case)
        turn.send(Doubts(doc_id=doc_id, revision=last.tally.revision, deleted=erased))
        self._publish(doc_id, None, turn)
        if erased and self._publish_facts:
            delay = _CLOCK_SKEW * self._settings.kafka.retention
            turn.state.rank(ECHOES, doc_id, turn.now + delay)

    def _publish(self, doc_id: str, case: Case | None, turn: Turn) -> None:
        if self._publish_facts:
            revision, facts = (case.scored.tally.revision, case.facts()) if case else ("", [])
            turn.send(Facts(doc_id=doc_id, revision=revision, facts=facts))


def _count(case: Case, own: Totals | None, detached: int, turn: Turn) -> None:
    """Replace the case's part in its shard's counts."""
    state = turn.state
    totals = state.get(TOTALS, "all") or Totals()
    totals.add(case.totals or Totals(), -1)
    totals.add(own or Totals())
    state.put(TOTALS, "all", totals)
    if detached != case.detached:
        state.put(DETACHED, "all", (state.get(DETACHED, "all") or 0) + detached - case.detached)
    case.totals, case.detached = own, detached


def _is_informed(judged: Judged, case: Case, turn: Turn) -> bool:
    """Two operators may rule at the same moment, and the gateway has then let both pass."""
    ruling = judged.evidence
    earlier = case.rulings(case.current_id(ruling.candidate)) if ruling.override else []
    if not overrules_unseen(ruling, earlier, judged.seen):
        return True
    cause = f"the ruling on fact {ruling.candidate} does not count: another operator ruled first"
    turn.send(DeadLetter(service=OWNER, source=Judged.TOPIC, cause=cause, doc_id=judged.doc_id))
    return False
