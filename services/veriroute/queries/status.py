"""A deployment at a glance, for `status`, the overview page and the metrics."""

import time
from collections.abc import Iterator

from msgspec import Struct

from veriroute.agents.builtin import Trouble, trouble_of
from veriroute.assigner.capacity import Capacity
from veriroute.assigner.tables import LEDGER, WAITING_SINCE, Ledger
from veriroute.core.belief.estimate import Estimate
from veriroute.core.fusion.calibration import USUALLY_ENOUGH
from veriroute.core.profile.summary import conclusions
from veriroute.core.training.card import Card
from veriroute.ingest.tables import PROFILE, PROGRESS, StoredProfile
from veriroute.messages.candidates import Fused, Labels, Scored, Snapshot
from veriroute.messages.doubts import Doubts
from veriroute.messages.profile import Profile
from veriroute.messages.records import RECORDS
from veriroute.messages.tasks import Verdict
from veriroute.queries.opinions import Shortfall, shortfalls
from veriroute.queries.readiness import ReadinessStatus, readiness_status
from veriroute.resolver.tables import current_estimate, current_totals
from veriroute.runtime.dead_letters import OVERSIZED
from veriroute.runtime.home import Home
from veriroute.runtime.worker import refusals_of
from veriroute.service.state import View
from veriroute.settings import Settings
from veriroute.trainer.tables import JOURNAL, Journal


class AgentStatus(Struct, kw_only=True):
    """`charged` is for the current period and `paid` for all time.

    `accuracy`, `weight` and `tested` are an untrusted agent's record in the live model.
    """

    kind: str
    trusted: bool
    capacity: int | None
    per: str
    charged: int
    offered: int
    claimed: int
    paid: int
    answered: int
    expired: int
    checks: int
    spend: float
    tokens: int
    accuracy: float | None
    weight: float | None
    tested: int
    changed_at: float | None
    trouble: Trouble | None


class SystemStatus(Struct, kw_only=True):
    """`weight` is its share of the pooled vote in the live model."""

    weight: float | None
    changed_at: float | None


class ModelStatus(Struct, kw_only=True):
    """`version` 0 is untrained. `promoted` and `refused` count the challengers.

    `labels_missing` is about how many more candidates in gold or audits it takes to be calibrated.
    """

    version: int
    method: str
    calibrated: bool
    labels_missing: int
    trained_at: float | None
    f1: float | None
    promoted: int
    refused: int
    failure: str | None
    damaged: bool


class Status(Struct, kw_only=True):
    """`backlog` counts the questions that are worth a task and have none; `lag` is in messages."""

    documents: int
    resolved: int
    labelled: int
    extractions: int
    candidates: int
    accepted: int
    disputed: int
    detached: int
    verdicts: int
    backlog: int
    backlog_age: float
    budget: float | None
    spent: float
    dead_letters: int
    lag: dict[str, int]
    model: ModelStatus
    readiness: ReadinessStatus
    estimate: Estimate
    agents: dict[str, AgentStatus]
    systems: dict[str, SystemStatus]
    profile: Profile
    too_few_people: list[Shortfall] = []
    warnings: list[str] = []


def dead_letter_count(view: View, settings: Settings) -> int:
    services = ["reader", *_inboxes(settings), *(f"agent.{name}" for name in settings.agents)]
    refused = sum(row.total for name in services for row in view.each(refusals_of(name), "all"))
    return refused + (view.get(OVERSIZED, "all") or 0)


def read_status(home: Home) -> Status:
    view, settings, now = home.view, home.settings, time.time()
    ingest, totals = view.each(PROGRESS, "all"), current_totals(view)
    capacity = Capacity(view.get(LEDGER, "all") or Ledger(), settings, now)
    capacity.money_left()  # starts a new period if one is due
    journal = view.get(JOURNAL, "all") or Journal()
    version, files = home.models.open_or_last_good(home.models.live())
    card = Card.from_files(files)
    oldest = view.lowest(WAITING_SINCE, 1)
    status = Status(
        documents=sum(shard.documents for shard in ingest),
        resolved=totals.documents,
        labelled=totals.labelled,
        extractions=sum(shard.extractions for shard in ingest),
        candidates=totals.candidates,
        accepted=totals.accepted,
        disputed=totals.disputed,
        detached=totals.set_aside,
        verdicts=totals.verdicts,
        backlog=capacity.ledger.waiting,
        backlog_age=max(now - oldest[0][1], 0.0) if oldest else 0.0,
        budget=settings.assigner.budget,
        spent=capacity.ledger.spent,
        dead_letters=dead_letter_count(view, settings),
        lag={name: home.backend.lag(name, topics) for name, topics in _inboxes(settings).items()},
        model=ModelStatus(
            version=version,
            method=card.method,
            calibrated=card.calibrated,
            labels_missing=0 if card.calibrated else card.labels_missing or USUALLY_ENOUGH,
            trained_at=card.trained_at or None,
            f1=card.f1,
            promoted=journal.promoted,
            refused=journal.refused,
            failure=journal.failure or None,
            damaged=home.models.promotions()[-1:] not in ([], [version]),
        ),
        readiness=readiness_status(home),
        estimate=current_estimate(view, settings.assigner.precision_width),
        agents={name: _agent(name, capacity, card, journal, view) for name in settings.agents},
        systems=_systems(card, journal),
        profile=(view.get(PROFILE, "all") or StoredProfile()).profile,
        too_few_people=list(shortfalls(settings, capacity.ledger)),
    )
    status.warnings = list(_warnings(status))
    return status


def _warnings(status: Status) -> Iterator[str]:
    """What an operator should know or mend, in the words of both `status` and the overview."""
    model = status.model
    for name, agent in status.agents.items():
        if agent.trouble:
            yield f"{name} does not answer: {agent.trouble.cause}"
    if model.damaged:
        yield f"The newest model is damaged, and model {model.version} serves in its place."
    if model.failure:
        yield f"The last training failed with {model.failure}."
    if (shown := status.readiness.certificate) and shown.drifted_at and shown.missing:
        yield "Audits found too many ready documents wrong, so only checked ones are ready for now."
    if status.dead_letters:
        yield f"Dead letters: {status.dead_letters:,}. See `veriroute dead-letters list`."
    for one in status.too_few_people:
        yield (
            f"{one.attribute} needs {one.needed} different trusted people, and has {one.known}. "
            "Verdicts there settle nothing until more people answer."
        )
    if status.detached:
        yield f"{status.detached:,} decisions lost their place, and are asked again."
    sources = (status.agents, status.systems)
    if changed := [name for group in sources for name, one in group.items() if one.changed_at]:
        yield f"These have changed their behaviour: {', '.join(changed)}."
    if not model.calibrated:
        yield (
            f"Confidences are not calibrated. That takes about {model.labels_missing:,} more "
            "candidates in gold or audits, from ten documents or more."
        )
    yield from conclusions(status.profile)


def _inboxes(settings: Settings) -> dict[str, list[str]]:
    return {
        "ingest": [RECORDS],
        "ensemble": [Snapshot.TOPIC],
        "scorer": [Fused.TOPIC],
        "resolver": [Scored.TOPIC],
        "assigner": [Doubts.TOPIC, *map(Verdict.topic_of, settings.agents)],
        "trainer": [Labels.TOPIC],
    }


def _agent(name: str, capacity: Capacity, card: Card, journal: Journal, view: View) -> AgentStatus:
    agent, account = capacity.settings.agents[name], capacity.account(name)
    record = card.agents.get(name)
    return AgentStatus(
        kind=agent.kind,
        trusted=agent.trusted,
        capacity=agent.capacity,
        per=agent.per,
        charged=account.charged,
        offered=account.offered,
        claimed=account.claimed,
        paid=account.paid,
        answered=account.answered,
        expired=account.expired,
        checks=account.checks,
        spend=round(account.spend, 9),
        tokens=account.tokens,
        accuracy=record.accuracy if record else None,
        weight=record.weight if record else None,
        tested=record.answers if record else 0,
        changed_at=journal.agent_changes.get(name),
        trouble=trouble_of(view, name) if agent.kind != "external" else None,
    )


def _systems(card: Card, journal: Journal) -> dict[str, SystemStatus]:
    return {
        name: SystemStatus(
            weight=card.system_weights.get(name),
            changed_at=max(journal.system_changes.get(name, ()), default=None),
        )
        for name in sorted({*card.system_weights, *journal.system_changes})
    }
