"""The life of a task, from its offer to its one final state."""

from collections.abc import Iterator
from itertools import islice, takewhile

from msgspec.structs import replace

from veriroute.assigner.backlog import Backlog, Waiting
from veriroute.assigner.capacity import Capacity
from veriroute.assigner.tables import (
    DEADLINES,
    LEDGER,
    OWNER,
    RECEIPT_ENDS,
    RECEIPTS,
    TASKS,
    Asked,
    Assignment,
    BacklogEntry,
    Ledger,
    Purpose,
    Receipt,
    TaskState,
    leases_of,
    offers_to,
    receipt_key,
)
from veriroute.core.gain.task import task_for
from veriroute.messages import encode
from veriroute.messages.candidates import Doubt, Doubts
from veriroute.messages.evidence import Evidence, Judged
from veriroute.messages.identity import digest, unit_interval
from veriroute.messages.rates import Audit
from veriroute.messages.records import ABSENT, DeadLetter
from veriroute.messages.tasks import Claim, Extension, Grant, Offer, Release, Verdict
from veriroute.service import Turn
from veriroute.service.state import Ranking
from veriroute.settings import Settings
from veriroute.telemetry import metrics

_RECEIPT_SECONDS = 3600
_DUE_PER_TURN = 1000
_MUCH_BETTER = 1.5


class Dispatcher:
    """The assigner's state for one turn. Call `save` after changing it."""

    def __init__(self, turn: Turn, settings: Settings) -> None:
        self.turn = turn
        self.settings = settings
        self.state = turn.state
        self.ledger = turn.state.get(LEDGER, "all") or Ledger()
        self.capacity = Capacity(self.ledger, settings, turn.now, turn.draining)
        self.backlog = Backlog(turn.state, self.ledger, settings)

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
        for task in self._tasks([asked.task for asked in entry.asked.values() if asked.task]):
            wanted = same_text and self._still_wanted(task, doubts.get(task.candidate))
            if latest.deleted or (task.state == "offered" and not wanted):
                self._end(task, "withdrawn")
        if latest.deleted:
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
        text: str,
        purpose: Purpose,
        reason: str,
        audit: Audit | None = None,
    ) -> None:
        document, candidate, now = waiting.entry.latest, waiting.doubt.candidate, self.turn.now
        self.ledger.tasks += 1
        task_id = digest(candidate.id, agent, self.ledger.tasks)
        expires_at = now + self.settings.assigner.offer_time
        content = task_for(waiting.doubt, document, text, self.settings, task_id, expires_at)
        task = Assignment(
            id=content.id,
            agent=agent,
            doc_id=document.doc_id,
            candidate=candidate.id,
            purpose=purpose,
            reason=reason,
            cost=self.settings.agents[agent].cost,
            state="offered",
            offered_at=now,
            task=content,
            audit=audit,
            probationary=purpose == "probe" and agent in self.ledger.on_probation,
        )
        self.capacity.reserve(task)
        self.capacity.account(agent).checks += purpose != "doubt"
        self._asked(task).task = task.id
        self._set_deadline(task, self.settings.assigner.offer_time)
        # Shuffled within a window, so that its place does not give a check away.
        self.state.rank(offers_to(agent), task.id, self.ledger.window + unit_interval(task.id))
        self.turn.send(Offer(agent=agent, task=content))
        metrics.INGEST_TO_TASK_SECONDS.labels(agent).observe(max(now - document.received_at, 0))

    def claim(self, claim: Claim) -> None:
        key = receipt_key(claim.agent, claim.request)
        receipt = self.state.get(RECEIPTS, key)
        if receipt is None:
            offers = (task_id for task_id, _ in self.state.ranked(offers_to(claim.agent)))
            wanted = self._tasks(claim.tasks or list(islice(offers, claim.count)))
            own = (task for task in wanted if task.agent == claim.agent)
            receipt = Receipt(
                tasks=[t.id for t in own if self._lease(t, claim.lease, claim.person)]
            )
            self.state.put(RECEIPTS, key, receipt)
            self.state.rank(RECEIPT_ENDS, key, self.turn.now + _RECEIPT_SECONDS)
            self._note_activity(claim.agent)
        live = [task.task for task in self._tasks(receipt.tasks) if task.task]
        self.turn.send(Grant(agent=claim.agent, request=claim.request, tasks=live))

    def extend(self, extension: Extension) -> None:
        if task := self._leased(extension.task, extension.agent):
            self._set_deadline(task, extension.lease or self.settings.agents[task.agent].lease)

    def release(self, release: Release) -> None:
        if task := self._leased(release.task, release.agent):
            self.capacity.refund(task)
            account = self.capacity.account(task.agent)
            account.tokens += release.tokens
            self._asked(task).lapsed = task.agent
            self._end(task, "withdrawn")
            if release.away:
                account.away = True
                for offer in self._offers(task.agent):
                    self._end(offer, "withdrawn")
            else:  # an agent that cannot work would otherwise be offered tasks in a tight loop
                account.rests_until = self.turn.now + self.settings.assigner.window

    def judge(self, verdict: Verdict) -> None:
        """Pass a valid verdict on. Late and revised ones are valid; a repeat changes nothing."""
        task = self.state.get(TASKS, verdict.task)
        if task is None or task.agent != verdict.agent:
            return self._refuse(verdict, "it names no task of this agent")
        self._lease(task, None, verdict.person)  # answering an offer claims it
        if task.charged_in is None:
            return self._refuse(verdict, f"its task was {task.state} and is not held")
        if task.verdict and (verdict == task.verdict or verdict.given_at < task.verdict.given_at):
            return None
        account, asked = self.capacity.account(task.agent), self._asked(task)
        account.tokens += verdict.tokens
        if task.answered_at is None:
            task.answered_at = self.turn.now
            account.answered += 1
            asked.answered.append(task.agent)
            waited = max(self.turn.now - task.offered_at, 0)
            metrics.TASK_TO_VERDICT_SECONDS.labels(task.agent).observe(waited)
        task.verdict = verdict
        self.state.put(TASKS, task.id, task)
        if task.open:
            self._end(task, "answered")
        evidence = Evidence(
            candidate=task.candidate,
            agent=task.agent,
            verdict=verdict.verdict,
            score=verdict.score,
            person=verdict.person or task.person,
            at=task.answered_at,
            task=task.id,
            reason=task.reason,
            audit=task.audit,
        )
        return self.turn.send(Judged(doc_id=task.doc_id, evidence=evidence))

    def expire(self) -> bool:
        """Deal with the offers, leases and receipts whose time has come. Whether there were any."""
        receipts, tasks = self._due(RECEIPT_ENDS), self._due(DEADLINES)
        for key in receipts:
            self.state.put(RECEIPTS, key, None)
            self.state.rank(RECEIPT_ENDS, key, None)
        for task in self._tasks(tasks):
            if task.state == "claimed":
                self._asked(task).abandoned.append(task.agent)
                self._asked(task).lapsed = task.agent
                self._end(task, "expired")
            elif self._should_move(task):
                self._end(task, "expired")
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
        for old, asked in leaving.items():
            target = entry.asked.setdefault(moved[old], Asked())
            target.answered += asked.answered
            target.abandoned += asked.abandoned
            for task in self._tasks([asked.task] if asked.task else []):
                if target.task is None:
                    target.task, task.candidate = task.id, moved[old]
                    self.state.put(TASKS, task.id, task)
                else:  # two questions have become one, and the second runs out under its old id
                    entry.asked.setdefault(old, Asked()).task = task.id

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
        asked = self._asked(task)
        if self.others_could_take(doubt, asked, task.agent):
            asked.lapsed = task.agent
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
        return doubt.known == (task.purpose == "probe")

    def _lease(self, task: Assignment, seconds: float | None, person: str | None) -> bool:
        if task.state != "offered":
            return False
        if not self.capacity.can_charge(task):
            self._end(task, "withdrawn")
            return False
        self.capacity.charge(task)
        self.capacity.account(task.agent).claimed += 1
        self._note_activity(task.agent)
        task.state, task.person = "claimed", person
        self.state.rank(offers_to(task.agent), task.id, None)
        self.state.rank(leases_of(task.agent), task.id, self.turn.now)
        self._set_deadline(task, seconds or self.settings.agents[task.agent].lease)
        return True

    def _end(self, task: Assignment, state: TaskState) -> None:
        account = self.capacity.account(task.agent)
        if task.state == "offered":
            self.capacity.reserve(task, -1)
        else:
            account.claimed -= 1
            account.expired += state == "expired"
        if task.charged_in is None:
            account.checks -= task.purpose != "doubt"
            account.probes_for_model = max(account.probes_for_model - task.probationary, 0)
            account.probation_probes = max(account.probation_probes - task.probationary, 0)
        task.state, task.task = state, None
        self._asked(task).task = None
        self.state.put(TASKS, task.id, task)
        for ranking in (DEADLINES, offers_to(task.agent), leases_of(task.agent)):
            self.state.rank(ranking, task.id, None)

    def _set_deadline(self, task: Assignment, seconds: float) -> None:
        assert task.task is not None, "an open task has its content"
        task.task = replace(task.task, expires_at=self.turn.now + seconds)
        self.state.put(TASKS, task.id, task)
        self.state.rank(DEADLINES, task.id, task.task.expires_at)

    def _note_activity(self, agent: str) -> None:
        account = self.capacity.account(agent)
        account.last_claim_at, account.idle, account.away = self.turn.now, False, False

    def _asked(self, task: Assignment) -> Asked:
        """The record of the task's candidate, to be changed. A deleted document's is not kept."""
        entry = self.backlog.entry(task.doc_id)
        if entry is None:
            return Asked()
        self.backlog.put(task.doc_id, entry)
        return entry.asked.setdefault(task.candidate, Asked())

    def _leased(self, task_id: str, agent: str) -> Assignment | None:
        task = self.state.get(TASKS, task_id)
        return task if task and task.agent == agent and task.state == "claimed" else None

    def _offers(self, agent: str) -> Iterator[Assignment]:
        return self._tasks([task_id for task_id, _ in self.state.ranked(offers_to(agent))])

    def _tasks(self, ids: list[str]) -> Iterator[Assignment]:
        self.state.prefetch(TASKS, ids)
        return filter(None, (self.state.get(TASKS, task_id) for task_id in ids))

    def _due(self, ranking: Ranking) -> list[str]:
        due = takewhile(lambda entry: entry[1] <= self.turn.now, self.state.ranked(ranking))
        return [member for member, _ in islice(due, _DUE_PER_TURN)]

    def _refuse(self, verdict: Verdict, cause: str) -> None:
        cause = f"the verdict on task {verdict.task} does not count: {cause}"
        self.turn.send(
            DeadLetter(service=OWNER, source=verdict.topic, cause=cause, payload=encode(verdict))
        )
