"""Every untrusted agent's rates of true and false "yes", from its answers on known truth."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Literal

import msgspec
import numpy as np

from veriroute.core.arrays import Floats
from veriroute.core.examples import Example
from veriroute.core.model_files import Files, parse_file
from veriroute.core.reliability.answers import Answered, Circumstances, settled_at
from veriroute.core.reliability.answers import answers_on_known_truth as answers_on_known_truth
from veriroute.core.reliability.record import UNMEASURED, TrackRecord
from veriroute.core.reliability.record_fit import fit_record
from veriroute.core.reliability.threshold import threshold_with_verdicts
from veriroute.messages.candidates import Scored, Tally
from veriroute.messages.evidence import Evidence
from veriroute.messages.rates import Rates
from veriroute.settings import Settings
from veriroute.settings.verification import AgentSettings

RATES_FILE = "scorer-rates.json"
_UNLISTED = AgentSettings()


class AgentRates(msgspec.Struct, kw_only=True, frozen=True):
    """`earlier` holds the records from before an agent's time in `changed_at`."""

    format: Literal[1] = 1
    records: dict[str, TrackRecord] = {}
    earlier: dict[str, TrackRecord] = {}
    changed_at: dict[str, float] = {}

    @classmethod
    def from_files(cls, files: Files) -> "AgentRates":
        return parse_file(files, RATES_FILE, cls) or cls()

    def apply(self, scored: Scored, evidence: Sequence[Evidence], settings: Settings) -> None:
        """Set all that depends on the rates, in place of any earlier ones."""
        scored.rates, scored.earlier_rates = self.on(
            scored.tally, np.array(scored.priors), settings, evidence
        )
        scored.changed_at = {agent: self.changed_at[agent] for agent in scored.earlier_rates}
        scored.threshold = plain = scored.plain_threshold or scored.threshold
        scored.threshold = threshold_with_verdicts(scored, evidence, settings.ensemble)
        scored.plain_threshold = None if scored.threshold == plain else plain

    def on(
        self, tally: Tally, priors: Floats, settings: Settings, evidence: Sequence[Evidence] = ()
    ) -> tuple[dict[str, Rates], dict[str, Rates]]:
        """The current and the earlier rates of each untrusted agent that may judge this tally."""
        present = defaultdict(set)
        for item in evidence:
            if not item.override:
                present[item.agent].add(item.person or "")
        agents = sorted({*settings.agents, *present} - settings.trusted)
        if not agents:
            return {}, {}
        questions = Circumstances.of(tally, priors)

        def rates(records: dict[str, TrackRecord], agent: str) -> Rates:
            accuracy = settings.agents.get(agent, _UNLISTED).assumed_accuracy
            return _rates(records.get(agent, UNMEASURED), questions, accuracy, present[agent])

        return (
            {agent: rates(self.records, agent) for agent in agents},
            {agent: rates(self.earlier, agent) for agent in agents if agent in self.changed_at},
        )


def _rates(
    record: TrackRecord, questions: Circumstances, assumed_accuracy: float, present: Collection[str]
) -> Rates:
    true_yes, false_yes = record.chances(questions, assumed_accuracy)
    people = sorted(name for name in {*present, *record.regulars} if name in record.people)
    return Rates(
        true_yes=true_yes.round(4).tolist(),
        false_yes=false_yes.round(4).tolist(),
        score_weight=record.score_weight,
        usual_yes_score=record.usual_yes_score,
        usual_no_score=record.usual_no_score,
        answers=record.answers,
        probation=record.probation,
        measured=record.lean_credit,
        people={name: record.people[name] for name in people},
        shared_errors=record.shared_errors,
    )


def fit_rates(
    examples: Sequence[Example],
    priors: Sequence[Floats],
    settings: Settings,
    changed_at: Mapping[str, float] | None = None,
) -> AgentRates:
    """`priors` must be out of fold, and refined if the scorer refines: `ScorerFit.held_out`."""
    changed_at, trusted = dict(changed_at or {}), settings.trusted
    current: dict[str, list[Answered]] = defaultdict(list)
    earlier: dict[str, list[Answered]] = defaultdict(list)
    for example, own_priors in zip(examples, priors, strict=True):
        grouped = defaultdict(list)
        for index, item in answers_on_known_truth(example):
            if item.agent not in trusted:
                outdated = item.at < changed_at.get(item.agent, -np.inf)
                grouped[item.agent, outdated, index].append(item)
        if not grouped:
            continue
        questions = Circumstances.of(example.tally, own_priors)
        known_since = settled_at(example, trusted)
        for (agent, outdated, index), items in grouped.items():
            probed = all(v.task and v.at >= known_since.get(v.candidate, 0) for v in items)
            (earlier if outdated else current)[agent].append(
                Answered(
                    own_priors[index],
                    questions.vote_shares[index],
                    questions.attributes[index],
                    example.truth[index],
                    example.in_gold[index] or probed,
                    items,
                )
            )
    return AgentRates(records=_records(current), earlier=_records(earlier), changed_at=changed_at)


def _records(answered: Mapping[str, Sequence[Answered]]) -> dict[str, TrackRecord]:
    return {agent: fit_record(answered[agent]) for agent in sorted(answered)}
