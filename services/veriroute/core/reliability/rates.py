"""Every untrusted agent's rates of true and false "yes", from its answers on known truth."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

import msgspec
import numpy as np

from veriroute.core.arrays import Floats
from veriroute.core.examples import Example
from veriroute.core.reliability.record import Circumstances, TrackRecord, fit_record
from veriroute.messages.candidates import Tally
from veriroute.messages.evidence import Evidence
from veriroute.messages.rates import Rates
from veriroute.settings import Settings
from veriroute.settings.verification import AgentSettings

_UNLISTED = AgentSettings()


class AgentRates(msgspec.Struct, kw_only=True, frozen=True):
    """`earlier` holds the records from before an agent's time in `changed_at`."""

    format: Literal[1] = 1
    records: dict[str, TrackRecord] = {}
    earlier: dict[str, TrackRecord] = {}
    changed_at: dict[str, float] = {}

    def on(
        self, tally: Tally, priors: Floats, settings: Settings
    ) -> tuple[dict[str, Rates], dict[str, Rates]]:
        """The current and the earlier rates of each untrusted agent that may judge this tally."""
        collected = (item.agent for item in tally.collected if not item.override)
        agents = sorted({*settings.agents, *collected} - settings.trusted)
        if not agents:
            return {}, {}
        questions = Circumstances.of(tally, priors)

        def rates(records: dict[str, TrackRecord], agent: str) -> Rates:
            if agent in records:
                return records[agent].rates(questions)
            accuracy = settings.agents.get(agent, _UNLISTED).assumed_accuracy
            return Rates(
                true_yes=[accuracy] * len(priors),
                false_yes=[round(1 - accuracy, 12)] * len(priors),
                probation=True,
            )

        return (
            {agent: rates(self.records, agent) for agent in agents},
            {agent: rates(self.earlier, agent) for agent in agents if agent in self.changed_at},
        )


class _Answer(NamedTuple):
    prior: float
    vote_share: float
    attribute: str
    said_yes: bool
    score: float | None
    truth: float


def fit_rates(
    examples: Sequence[Example],
    priors: Sequence[Floats],
    settings: Settings,
    changed_at: Mapping[str, float] | None = None,
) -> AgentRates:
    """`priors` must be out of fold, and refined if the scorer refines: `ScorerFit.held_out`."""
    changed_at = dict(changed_at or {})
    current: dict[str, list[_Answer]] = defaultdict(list)
    earlier: dict[str, list[_Answer]] = defaultdict(list)
    trusted = settings.trusted
    for example, own_priors in zip(examples, priors, strict=True):
        questions = Circumstances.of(example.tally, own_priors)
        for index, item in answers_on_known_truth(example):
            if item.agent not in trusted:
                outdated = item.at < changed_at.get(item.agent, -np.inf)
                (earlier if outdated else current)[item.agent].append(
                    _Answer(
                        own_priors[index],
                        questions.vote_shares[index],
                        questions.attributes[index],
                        bool(item.verdict),
                        item.score,
                        example.truth[index],
                    )
                )
    return AgentRates(records=_records(current), earlier=_records(earlier), changed_at=changed_at)


def answers_on_known_truth(example: Example) -> Iterator[tuple[int, Evidence]]:
    """Each agent's last yes or no on each candidate of known truth, with that candidate's index."""
    if not example.evidence:
        return
    known = {example.tally.candidates[index].id: index for index in np.flatnonzero(example.known)}
    last = {
        (item.candidate, item.agent): item
        for item in sorted(example.evidence, key=lambda item: item.at)
        if item.candidate in known and item.verdict is not None and not item.override
    }
    for item in last.values():
        yield int(known[item.candidate]), item


def _records(answers: Mapping[str, Sequence[_Answer]]) -> dict[str, TrackRecord]:
    records = {}
    for agent in sorted(answers):
        priors, shares, attributes, said_yes, scores, truth = zip(*answers[agent], strict=True)
        questions = Circumstances(np.array(priors), np.array(shares), attributes)
        records[agent] = fit_record(
            questions, np.array(said_yes), np.array(scores, dtype=float), np.array(truth)
        )
    return records
