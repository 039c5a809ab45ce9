"""The life of a task, from its offer to its one final state."""

from collections.abc import Callable, Iterator, Mapping
from functools import cache, lru_cache
from itertools import islice

from msgspec.structs import replace

from veriroute.assigner.assignments import new_assignment
from veriroute.assigner.backlog import Backlog, Waiting
from veriroute.assigner.capacity import Capacity
from veriroute.assigner.tables import (
    ANSWERED,
    DEADLINES,
    ENDED,
    LEDGER,
    TASKS,
    TOPICS,
    Asked,
    Assignment,
    Ledger,
    Purpose,
    TaskState,
    leases_of,
    offers_to,
)
from veriroute.core.answers.meanings import Attributes
from veriroute.messages.identity import digest, unit_interval
from veriroute.messages.rates import Audit
from veriroute.messages.tasks import MAX_CLAIM, Extension, Offer, Release
from veriroute.service import Turn
from veriroute.service.state import Ranking
from veriroute.settings import Settings
from veriroute.storage.blobs import Texts
from veriroute.telemetry import metrics

_PEOPLE_NOTED = 10


class Dispatcher:
    """The assigner's state for one turn. Call `save` after changing it."""

    def __init__(
        self, turn: Turn, settings: Settings, texts: Texts, attributes: Callable[[], Attributes]
    ) -> None:
        self.attributes = cache(attributes)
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

    def offer(
        self,
        waiting: Waiting,
        agent: str,
        purpose: Purpose,
        audits: Mapping[str, Audit] | None = None,
    ) -> Assignment | None:
        """Offers a task, or returns `None` if another task has taken one of its candidates."""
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
        task.probationary = purpose == "probe" and agent in self.ledger.on_probation
        self.capacity.reserve(task)
        self.capacity.account(agent).checks += purpose != "doubt"
        self.capacity.account(agent).wordings += task.on_wording
        if task.topic:
            self.state.put(TOPICS, task.topic, task.id)
        self.set_deadline(task, self.settings.assigner.offer_time)
        # Shuffled within a window, so that its place does not give a check away.
        self.state.rank(offers_to(agent), task.id, self.ledger.window + unit_interval(task.id))
        self.turn.send(Offer(agent=agent, task=task.task))
        metrics.INGEST_TO_TASK_SECONDS.labels(agent).observe(max(now - entry.latest.received_at, 0))
        return task

    def extend(self, extension: Extension) -> None:
        if task := self._leased(extension.task, extension.agent):
            self.set_deadline(task, extension.lease or self.settings.agents[task.agent].lease)

    def release(self, release: Release) -> None:
        if task := self._leased(release.task, release.agent):
            self.capacity.refund(task)
            account = self.capacity.account(task.agent)
            account.tokens += release.tokens
            self.lapse(task)
            self.end(task, "withdrawn")
            if release.away:
                account.away = True
                for offer in list(self.listed(offers_to(task.agent))):
                    self.end(offer, "withdrawn")
            else:  # an agent that cannot work would otherwise be offered tasks in a tight loop
                account.rests_until = self.turn.now + self.settings.assigner.window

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
        self.set_deadline(task, seconds or self.settings.agents[task.agent].lease)
        return True

    def waive(self, task: Assignment, state: TaskState) -> None:
        self.capacity.refund(task)
        task.waived = True
        self.end(task, state)

    def lapse(self, task: Assignment) -> None:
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
            account.wordings -= task.on_wording
            account.probes_for_model = max(account.probes_for_model - task.probationary, 0)
            account.probation_probes = max(account.probation_probes - task.probationary, 0)
        if task.state == "offered":  # nobody has seen it, so no answer can come
            task.shown, task.alike = {}, []
        elif entry := self.backlog.entry(task.doc_id):
            entry.quoting.append(task.id)
        if task.topic and self.state.get(TOPICS, task.topic) == task.id:
            self.state.put(TOPICS, task.topic, ANSWERED if state == "answered" else None)
        task.state, task.task = state, None
        for asked in self.asked(task):
            asked.task = None
        self.state.put(TASKS, task.id, task)
        self.state.rank(ENDED, task.id, self.turn.now + self.settings.assigner.keep_tasks)
        for ranking in (DEADLINES, offers_to(task.agent), leases_of(task.agent)):
            self.state.rank(ranking, task.id, None)

    def set_deadline(self, task: Assignment, seconds: float) -> None:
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
        """Returns the records of a task's candidates, to be changed in place."""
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
