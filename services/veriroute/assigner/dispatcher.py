"""The life of a task, from its offer to its one final state."""

from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import islice, takewhile

from msgspec.structs import replace

from veriroute.assigner.assignments import new_assignment
from veriroute.assigner.backlog import Backlog, Waiting
from veriroute.assigner.capacity import Capacity
from veriroute.assigner.tables import (
    DEADLINES,
    LEDGER,
    RECEIPT_ENDS,
    RECEIPTS,
    TASKS,
    Asked,
    Assignment,
    BacklogEntry,
    Ledger,
    Purpose,
    TaskState,
    leases_of,
    offers_to,
)
from veriroute.messages.candidates import Doubt, Doubts
from veriroute.messages.identity import digest, unit_interval
from veriroute.messages.rates import Audit
from veriroute.messages.records import ABSENT
from veriroute.messages.tasks import MAX_CLAIM, Extension, Offer, Release
from veriroute.service import Turn
from veriroute.service.state import Ranking
from veriroute.settings import Settings
from veriroute.storage.blobs import Texts
from veriroute.telemetry import metrics

_PEOPLE_NOTED = 10
_DUE_PER_TURN = 1000
_MUCH_BETTER = 1.5


class Dispatcher:
    """The assigner's state for one turn. Call `save` after changing it."""

    def __init__(self, turn: Turn, settings: Settings, texts: Texts) -> None:
        self.turn = turn
        self.settings = settings
        self.state = turn.state
        self.ledger = turn.state.get(LEDGER, "all") or Ledger()
        self.capacity = Capacity(self.ledger, settings, turn.now, turn.draining)
        self.backlog = Backlog(turn.state, self.ledger, settings)
        self.text = lru_cache(maxsize=8)(texts.read)

    def save(self) -> None:
        self.backlog.reindex()
        self.state.put(LEDGER, "all", self.ledger)

    def update(self, latest: Doubts) -> None:
        """Replace a document's doubts, and withdraw the offers that no longer make sense."""
        entry = self.backlog.entry(latest.doc_id) or BacklogEntry(latest=latest)
        same_text = entry.latest.revision == latest.revision
        entry.latest = replace(latest, moved={})
        self._move(entry, latest.moved)
        self.backlog.put(latest.doc_id, entry)
        doubts = {doubt.candidate.id: doubt for doubt in latest.doubts}
        for task in self.tasks(list(dict.fromkeys(a.task for a in entry.asked.values() if a.task))):
            wanted = [
                same_text and self._still_wanted(task, doubts.get(c)) for c in task.candidates
            ]
            if latest.deleted or (task.state == "offered" and not all(wanted)):
                self.end(task, "withdrawn")
            elif task.by_document and not any(wanted):
                self._waive(task, "withdrawn")
        if latest.deleted:
            for task in self.tasks(entry.quoting):
                task.about, task.verdict = None, task.verdict and replace(task.verdict, values=[])
                self.state.put(TASKS, task.id, task)
            self.backlog.put(latest.doc_id, None)
        elif latest.revision != ABSENT and (
            latest.model != self.ledger.model or latest.on_probation != self.ledger.on_probation
        ):
            for agent in set(latest.on_probation).difference(self.ledger.on_probation):
                account = self.capacity.account(agent)
                account.checks_before_probation = account.checks
            self.ledger.model, self.ledger.on_probation = latest.model, latest.on_probation
            for account in self.ledger.accounts.values():
                account.probes_for_model = 0

    def offer(
        self,
        waiting: Waiting,
        agent: str,
        purpose: Purpose,
        audits: Mapping[str, Audit] | None = None,
    ) -> Assignment | None:
        """None if a question of this window has taken one of its candidates."""
        entry, now = waiting.entry, self.turn.now
        # Without its text the document has changed, and its new doubts are on their way.
        if (text := self.text(entry.latest.revision)) is None:
            return None
        task_id = digest(waiting.doubt.candidate.id, agent, self.ledger.tasks + 1)
        task = new_assignment(
            task_id, waiting, agent, purpose, audits or {}, text, self.settings, now
        )
        records = self.asked(task)
        if task.task is None or any(asked.task for asked in records):
            return None
        self.ledger.tasks += 1
        for asked in records:
            asked.task = task.id
        if task.task.subject:
            entry.quoting.append(task.id)
        task.probationary = purpose == "probe" and agent in self.ledger.on_probation
        self.capacity.reserve(task)
        self.capacity.account(agent).checks += purpose != "doubt"
        self._set_deadline(task, self.settings.assigner.offer_time)
        # Shuffled within a window, so that its place does not give a check away.
        self.state.rank(offers_to(agent), task.id, self.ledger.window + unit_interval(task.id))
        self.turn.send(Offer(agent=agent, task=task.task))
        metrics.INGEST_TO_TASK_SECONDS.labels(agent).observe(max(now - entry.latest.received_at, 0))
        return task

    def extend(self, extension: Extension) -> None:
        if task := self._leased(extension.task, extension.agent):
            self._set_deadline(task, extension.lease or self.settings.agents[task.agent].lease)

    def release(self, release: Release) -> None:
        if task := self._leased(release.task, release.agent):
            self.capacity.refund(task)
            account = self.capacity.account(task.agent)
            account.tokens += release.tokens
            self._lapse(task)
            self.end(task, "withdrawn")
            if release.away:
                account.away = True
                for offer in list(self.listed(offers_to(task.agent))):
                    self.end(offer, "withdrawn")
            else:  # an agent that cannot work would otherwise be offered tasks in a tight loop
                account.rests_until = self.turn.now + self.settings.assigner.window

    def expire(self) -> bool:
        """Deal with the offers, leases and receipts whose time has come. Whether there were any."""
        receipts, tasks = self._due(RECEIPT_ENDS), self._due(DEADLINES)
        for key in receipts:
            self.state.put(RECEIPTS, key, None)
            self.state.rank(RECEIPT_ENDS, key, None)
        for task in self.tasks(tasks):
            if task.state == "claimed":
                self._lapse(task)
                if task.by_document:  # a reader holds far more than is in hand, and takes breaks
                    self._waive(task, "expired")
                    continue
                for asked in self.asked(task):
                    asked.abandoned.append(task.agent)
                self.end(task, "expired")
            elif self._should_move(task):
                self.end(task, "expired")
            else:
                self._set_deadline(task, self.settings.assigner.offer_time)
                self._repeat_offer(task)
        return bool(receipts or tasks)

    def others_could_take(self, doubt: Doubt, asked: Asked, holder: str) -> bool:
        """Whether an agent that is at work would get to this candidate sooner than `holder`."""
        holder_idle = self.capacity.account(holder).idle
        return any(
            other != holder
            and self.backlog.worth(doubt, other, asked)
            and not (account := self.capacity.account(other)).idle
            and not account.away
            and self.capacity.left(other) > account.offered
            and (holder_idle or self.capacity.room(other) > 0)
            for other in doubt.weights
        )

    def _move(self, entry: BacklogEntry, moved: dict[str, str]) -> None:
        """What was asked of a candidate follows it to its new id, so that nobody is paid twice."""
        leaving = {old: entry.asked.pop(old) for old in moved if old in entry.asked}
        renamed: dict[str, dict[str, str]] = {}
        for old, asked in leaving.items():
            target = entry.asked.setdefault(moved[old], Asked())
            target.answered += asked.answered
            target.abandoned += asked.abandoned
            if asked.task and target.task in (None, asked.task):
                target.task = asked.task
                renamed.setdefault(asked.task, {})[old] = moved[old]
            elif asked.task:  # two questions have become one, and the second runs out as it was
                entry.asked.setdefault(old, Asked()).task = asked.task
        for task in self.tasks(list(renamed)):
            new = renamed[task.id]
            task.candidate = new.get(task.candidate, task.candidate)
            task.members = {mention: new.get(old, old) for mention, old in task.members.items()}
            self.state.put(TASKS, task.id, task)

    def _repeat_offer(self, task: Assignment) -> None:
        """Kafka forgets an offer after `kafka.retention`, and an agent may be away for longer."""
        age = self.turn.now - (task.repeated_at or task.offered_at)
        if self.settings.runtime == "kafka" and task.task and age >= self.settings.kafka.retention:
            task.repeated_at = self.turn.now
            self.turn.send(Offer(agent=task.agent, task=task.task))

    def _should_move(self, task: Assignment) -> bool:
        """An offer stays, rather than churn, unless it or its place has a better use."""
        entry = self.backlog.entry(task.doc_id)
        doubt = entry and next(
            (d for d in entry.latest.doubts if d.candidate.id == task.candidate), None
        )
        if not doubt or task.agent not in self.settings.agents:
            return True
        account = self.capacity.account(task.agent)
        account.idle = self.turn.now - account.last_claim_at >= self.settings.assigner.offer_time
        if self.others_could_take(doubt, self.asked(task)[0], task.agent):
            self._lapse(task)
            return True
        if task.purpose != "doubt":
            return False
        worth = self.backlog.worth(doubt, task.agent)
        return self.backlog.best_worth(task.agent) > _MUCH_BETTER * worth

    def _still_wanted(self, task: Assignment, doubt: Doubt | None) -> bool:
        if doubt is None or task.agent not in doubt.weights:
            return False
        if task.purpose == "doubt":
            return self.backlog.worth(doubt, task.agent) > 0
        if task.purpose == "audit" and task.probationary and not doubt.unmodelled:
            return False  # a model has been trained, and has better questions
        return doubt.known == (task.purpose == "probe")

    def lease(
        self, task: Assignment, seconds: float | None, person: str | None, by_document: bool = False
    ) -> bool:
        if task.state != "offered":
            return False
        if not self.capacity.can_charge(task):
            self.end(task, "withdrawn")
            return False
        self.capacity.charge(task)
        account = self.capacity.account(task.agent)
        account.claimed += 1
        account.reading += by_document
        self.note_activity(task.agent, person)
        task.state, task.person, task.by_document = "claimed", person, by_document
        self.state.rank(offers_to(task.agent), task.id, None)
        self.state.rank(leases_of(task.agent), task.id, self.turn.now)
        self._set_deadline(task, seconds or self.settings.agents[task.agent].lease)
        return True

    def _waive(self, task: Assignment, state: TaskState) -> None:
        self.capacity.refund(task)
        task.waived = True
        self.end(task, state)

    def _lapse(self, task: Assignment) -> None:
        for asked in self.asked(task):
            asked.lapsed = task.agent

    def end(self, task: Assignment, state: TaskState) -> None:
        account = self.capacity.account(task.agent)
        if task.state == "offered":
            self.capacity.reserve(task, -1)
        else:
            account.claimed -= 1
            account.reading -= task.by_document
            account.expired += state == "expired"
        if task.charged_in is None:
            account.checks -= task.purpose != "doubt"
            account.probes_for_model = max(account.probes_for_model - task.probationary, 0)
            account.probation_probes = max(account.probation_probes - task.probationary, 0)
        task.state, task.task = state, None
        for asked in self.asked(task):
            asked.task = None
        self.state.put(TASKS, task.id, task)
        for ranking in (DEADLINES, offers_to(task.agent), leases_of(task.agent)):
            self.state.rank(ranking, task.id, None)

    def _set_deadline(self, task: Assignment, seconds: float) -> None:
        assert task.task is not None, "an open task has its content"
        task.task = replace(task.task, expires_at=self.turn.now + seconds)
        self.state.put(TASKS, task.id, task)
        self.state.rank(DEADLINES, task.id, task.task.expires_at)

    def note_activity(self, agent: str, person: str | None) -> None:
        account = self.capacity.account(agent)
        account.last_claim_at, account.idle, account.away = self.turn.now, False, False
        self.note_person(agent, person)

    def note_person(self, agent: str, person: str | None) -> None:
        people = self.capacity.account(agent).people
        if person and person not in people and len(people) < _PEOPLE_NOTED:
            people.append(person)

    def asked(self, task: Assignment) -> list[Asked]:
        """The records of its candidates, to be changed. A deleted document's are not kept."""
        entry = self.backlog.entry(task.doc_id)
        if entry is None:
            return [Asked()]
        self.backlog.put(task.doc_id, entry)
        return [entry.asked.setdefault(one, Asked()) for one in dict.fromkeys(task.candidates)]

    def _leased(self, task_id: str, agent: str) -> Assignment | None:
        task = self.state.get(TASKS, task_id)
        return task if task and task.agent == agent and task.state == "claimed" else None

    def listed(self, ranking: Ranking, page: int = MAX_CLAIM) -> Iterator[Assignment]:
        ids = (task_id for task_id, _ in self.state.ranked(ranking))
        while some := list(islice(ids, page)):
            yield from self.tasks(some)

    def tasks(self, ids: list[str]) -> Iterator[Assignment]:
        self.state.prefetch(TASKS, ids)
        return filter(None, (self.state.get(TASKS, task_id) for task_id in ids))

    def _due(self, ranking: Ranking) -> list[str]:
        due = takewhile(lambda entry: entry[1] <= self.turn.now, self.state.ranked(ranking))
        return [member for member, _ in islice(due, _DUE_PER_TURN)]
