"""The resolver service: scored tallies and answers in; facts, doubts and labels out."""

from collections.abc import Callable, Sequence
from functools import cache, lru_cache, partial
from itertools import chain, islice, takewhile
from typing import Any

from msgspec.structs import replace

from veriroute.core.answers.matching import Matching
from veriroute.core.answers.meanings import Attributes
from veriroute.core.answers.moves import moved_ids
from veriroute.core.answers.rows import VerdictRows
from veriroute.core.belief.estimate import Totals, audit_results, totals_of
from veriroute.core.belief.links import Links
from veriroute.core.documents.readiness import Assessment
from veriroute.core.gain.documents import routed_doubts
from veriroute.core.output.nested import nested_row
from veriroute.core.output.selection import DocumentFacts, Selection
from veriroute.core.resolution import resolve
from veriroute.messages import encode
from veriroute.messages.answers import Answer
from veriroute.messages.base import DocumentMessage, Message
from veriroute.messages.candidates import Labels, Scored
from veriroute.messages.documents import ReadyDocument
from veriroute.messages.doubts import Doubts
from veriroute.messages.facts import Fact, Facts
from veriroute.messages.identity import digest
from veriroute.messages.records import ABSENT, DeadLetter
from veriroute.resolver.aliases import note_aliases
from veriroute.resolver.case import Case, overrules_unseen
from veriroute.resolver.certification import Certification
from veriroute.resolver.history import ChangeLog, Run
from veriroute.resolver.rerating import ANSWERED_BY, LiveRates
from veriroute.resolver.tables import AUDITS, CASES, ECHOES, OWNER, SHELVED, TOTALS, UNMATCHED
from veriroute.service import Service, Turn
from veriroute.service.state import Table, View
from veriroute.settings import Settings
from veriroute.storage.blobs import Texts
from veriroute.storage.models import Loaded, Models

_ECHOES_PER_TURN = 500
_CLOCK_SKEW = 1.1


class Resolver(Service):
    """Resolves documents. `attributes` says how to read the values that people add to them."""

    name = OWNER
    topics = (Scored.TOPIC,)

    def __init__(
        self,
        settings: Settings,
        texts: Texts,
        models: Models,
        attributes: Callable[[View], Attributes] = lambda _: {},
        *,
        publish_facts: bool = True,
    ) -> None:
        self._settings, self._texts, self._attributes = settings, texts, attributes
        self._rates = LiveRates(settings, models)
        self._certification = Certification(settings, models)
        self._links = Loaded(models, Links.from_files)
        self._publish_facts = publish_facts
        self._run = Run()

    def handle(self, messages: Sequence[Message], turn: Turn) -> None:
        state = turn.state
        doc_ids = {m.doc_id for m in messages if isinstance(m, DocumentMessage)}
        state.prefetch(CASES, doc_ids)
        state.prefetch(SHELVED, (doc_id for doc_id in doc_ids if not state.get(CASES, doc_id)))
        answered: dict[str, Case] = {}
        log, live = ChangeLog(turn, self._run), self._rates.follow(turn.state)
        sources = _Sources(self._texts, partial(self._attributes, turn.view))
        for message in messages:
            assert isinstance(message, Scored | Answer)
            doc_id = message.doc_id
            present = state.get(CASES, doc_id)
            case = present or state.get(SHELVED, doc_id)
            log.watch(doc_id, present)
            if isinstance(message, Answer):
                if case and self._record(message, case, sources, turn):  # else deleted meanwhile
                    state.put(CASES if present else SHELVED, doc_id, case)
                    note_aliases(state, doc_id, case.answers, self._settings.trusted)
                    answered |= {doc_id: case} if present else {}
                continue
            was_answered = answered.pop(doc_id, None) is not None
            if message.deleted:
                self._withdraw(message, case, turn, log)
            else:
                if case and not present:
                    state.put(SHELVED, doc_id, None)
                case = case or Case(scored=message)
                self._resolve(case, message, live, sources, turn, log, answered=was_answered)
        for case in answered.values():
            self._resolve(case, None, live, sources, turn, log, answered=True)

    def tick(self, turn: Turn) -> None:
        log, live = ChangeLog(turn, self._run), self._rates.follow(turn.state)
        sources = _Sources(self._texts, partial(self._attributes, turn.view))
        due = self._rates.next_cases(live, turn.state), self._certification.next_cases(live, turn)
        for case in chain(*due):
            log.watch(case.scored.doc_id, case)
            self._resolve(case, None, live, sources, turn, log)
        self._echo(turn)

    def _record(self, answer: Answer, case: Case, sources: "_Sources", turn: Turn) -> bool:
        """Logs an answer if it is new. Two operators' rulings may both have passed the gateway."""
        answer = sources.matching(case.scored, self._settings).witnessed(answer)
        if case.repeats(answer):
            return False
        if answer.seen is not None:
            matching = sources.matching(case.given, self._settings)
            rulings = matching.match([*case.answers, answer]).rulings
            for own in (one for one in rulings if (one.at, one.token) == (answer.at, answer.token)):
                earlier = [one for one in rulings if one.candidate == own.candidate and one != own]
                if overrules_unseen(own, earlier, answer.seen):
                    turn.send(_second_ruling(answer, own.candidate))
                    return False
        case.record(answer)
        return True

    def _echo(self, turn: Turn) -> None:
        """Repeats an erased document's last facts, once `kafka.retention` has passed.

        Kafka compacts only closed segments, and it takes a new record to close one.
        """
        due = takewhile(lambda entry: entry[1] <= turn.now, turn.state.ranked(ECHOES))
        for doc_id, _ in islice(due, _ECHOES_PER_TURN):
            turn.state.rank(ECHOES, doc_id, None)
            self._publish(doc_id, turn.state.get(CASES, doc_id), turn)

    def _resolve(
        self,
        case: Case,
        news: Scored | None,
        live: int,
        sources: "_Sources",
        turn: Turn,
        log: ChangeLog,
        *,
        answered: bool = False,
    ) -> None:
        state, settings, before = turn.state, self._settings, case.scored
        given, rows = news or case.given, None
        if news and (news.tally.verdicts or case.answers):
            # A row may name a fact by an id from before this very change.
            aliases = (
                case.aliases | moved_ids(before, news, settings) if news.tally.verdicts else {}
            )
            rows = VerdictRows(sources.matching(news, settings), aliases)
            case.answers = rows.added_to(case.answers)
            given = replace(news, tally=replace(news.tally, verdicts=[]))
        rates, links = self._rates.apply(given, live), self._links[given.model]
        text, attributes = sources.of(given) if case.answers else ("", {})
        resolution = resolve(given, case.answers, text, links, rates, settings, attributes)
        matched, belief = resolution
        case.take(given, resolution)
        if moved := moved_ids(before, case.scored, settings) if before is not given else {}:
            case.note_moves(moved)
        doc_id = given.doc_id
        assessment = Assessment(belief, self._certification.models[given.model])
        certificate = self._certification.certificate(state)
        case.readiness = assessment.readiness(certificate)
        audit = self._certification.file(case, assessment, answered, state)
        state.put(CASES, doc_id, case)
        totals = replace(
            totals_of(belief),
            set_aside=matched.set_aside,
            ready=int(case.readiness.ready),
            checked=int(assessment.checked),
            auditing=int(bool(audit)),
            trials=case.trials,
        )
        _count(case, totals, turn)
        note_aliases(state, doc_id, case.answers, settings.trusted)
        if rows:
            state.put(UNMATCHED, doc_id, rows.unmatched(matched.placed) or None)
        if case.answers:
            agents = {answer.agent for answer in case.answers}.intersection(case.scored.rates)
            state.put(ANSWERED_BY, doc_id, sorted(agents) or None)
            state.put(AUDITS, doc_id, audit_results(case.answers, settings.trusted) or None)
        log.append(case)
        self._publish(doc_id, case, turn)
        if settings.agents or moved:
            doubts = routed_doubts(assessment, certificate, audit)
            doubts.moved, doubts.model = moved, given.rated_by
            doubts.heard = [answer.id for answer in case.answers if answer.source == "task"]
            turn.send(doubts)
        _send_labels(case, bool(belief.settled.any()), turn)

    def _withdraw(self, last: Scored, case: Case | None, turn: Turn, log: ChangeLog) -> None:
        """The case of a document that has left is shelved, and that of a deleted one erased."""
        doc_id, erased = last.doc_id, last.tally.revision != ABSENT
        if erased or (case and case.labels_sent):
            turn.send(Labels(doc_id=doc_id))
        if erased:
            note_aliases(turn.state, doc_id, (), ())
        if case:
            _count(case, None, turn)
            log.append(case, gone=True)
            self._certification.forget(doc_id, turn.state)
            case.labels_sent = case.ready_sent = ""
            tables: list[Table[Any]] = [CASES, ANSWERED_BY, UNMATCHED, AUDITS]
            for table in tables:
                turn.state.put(table, doc_id, None)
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
            self._publish_ready(doc_id, case, facts, turn)

    def _publish_ready(self, doc_id: str, case: Case | None, facts: list[Fact], turn: Turn) -> None:
        """Publishes a document when it becomes ready or stops being so, or changes while it is."""
        message = ReadyDocument(doc_id=doc_id, ready=bool(case and case.readiness.ready))
        if case and message.ready:
            tally = case.scored.tally
            contract = self._settings.contract(tally.category)
            document = DocumentFacts(tally, facts, str, contract=contract)
            message.output = nested_row(document, Selection())["output"]
        # Every refit moves the confidence a little, which is no news to a consumer.
        sent = digest(encode(message)) if message.ready else ""
        if case and message.ready:
            message.document_confidence = case.readiness.confidence
        if case is None or sent != case.ready_sent:
            turn.send(message)
        if case:
            case.ready_sent = sent


class _Sources:
    """What matching answers needs beside the document. Each is read once a turn, if at all."""

    def __init__(self, texts: Texts, attributes: Callable[[], Attributes]) -> None:
        self._text, self._attributes = lru_cache(maxsize=4)(texts.read), cache(attributes)

    def of(self, scored: Scored) -> tuple[str, Attributes]:
        """Returns the text and attributes. A missing text means that a new one is on its way."""
        return self._text(scored.tally.revision) or "", self._attributes()

    def matching(self, scored: Scored, settings: Settings) -> Matching:
        text, attributes = self.of(scored)
        return Matching(scored, text, settings, attributes)


def _count(case: Case, own: Totals | None, turn: Turn) -> None:
    """Replaces the case's part in its shard's counts."""
    totals = turn.state.get(TOTALS, "all") or Totals()
    totals.add(case.totals or Totals(), -1)
    totals.add(own or Totals())
    turn.state.put(TOTALS, "all", totals)
    case.totals = own


def _send_labels(case: Case, any_settled: bool, turn: Turn) -> None:
    tally = case.scored.tally
    labels = Labels(doc_id=tally.doc_id)
    if tally.gold is not None or any_settled:
        labels.tally, labels.evidence = tally, case.evidence
    if (sent := digest(encode(labels)) if labels.tally else "") != case.labels_sent:
        case.labels_sent = sent
        turn.send(labels)


def _second_ruling(ruling: Answer, fact_id: str) -> DeadLetter:
    cause = f"the ruling on fact {fact_id} does not count: another operator ruled first"
    return DeadLetter(service=OWNER, source=Answer.TOPIC, cause=cause, doc_id=ruling.doc_id)
