"""A document's entry in the assigner's backlog: who could be asked what, and its worth."""

import numpy as np
from msgspec.structs import replace

from veriroute.core.arrays import Floats
from veriroute.core.belief.belief import Belief
from veriroute.core.gain.expected import expected_gains
from veriroute.messages.candidates import Doubt, Doubts
from veriroute.messages.identity import unit_interval

_NEGLIGIBLE = 1e-4


def doubts_of(belief: Belief) -> Doubts:
    scored, tally, agents = belief.scored, belief.scored.tally, belief.settings.agents
    worth = {name: weights.round(5).tolist() for name, weights in agent_weights(belief).items()}
    once = belief.settings.assigner.objective == "affinity"
    doubts = []
    for index, candidate in enumerate(belief.candidates):
        verdicts = [v for v in belief.verdicts.get(candidate.id, ()) if not v.override]
        heard, known = sorted({item.agent for item in verdicts}), bool(belief.settled[index])
        if once and not known and any(v.task and v.verdict is not None for v in verdicts):
            continue
        # A trusted agent stays listed whatever the worth, since an audit may draw any candidate.
        weights = {
            name: worth[name][index]
            for name, agent in agents.items()
            if name not in heard
            and (not known if agent.trusted else worth[name][index] > _NEGLIGIBLE)
            and agent.handles(tally.category, candidate.attribute)
        }
        if weights:
            doubt = Doubt(
                candidate=replace(
                    candidate,
                    attribute=tally.as_written(candidate.attribute),
                    systems=[],
                    before="",
                    after="",
                ),
                confidence=round(float(belief.confidence[index]), 5),
                accepted=bool(belief.accepted[index]),
                weights=weights,
                heard=heard,
                known=known,
            )
            doubts.append(doubt)
    return Doubts(
        doc_id=tally.doc_id,
        revision=tally.revision,
        category=tally.category,
        title=tally.title,
        received_at=tally.received_at,
        model=scored.model,
        calibrated=scored.calibrated,
        on_probation=[
            name for name in agents if name in scored.rates and scored.rates[name].probation
        ],
        doubts=doubts,
    )


def agent_weights(belief: Belief) -> dict[str, Floats]:
    """The objective's weight per agent and candidate; on settled ones, the worth as a probe."""
    # Probes should look like real tasks, so they favour what the votes leave in doubt.
    as_probe = 0.02 + belief.prior * (1 - belief.prior)
    if belief.settled.all():
        return dict.fromkeys(belief.settings.agents, as_probe)
    return {
        name: np.where(belief.settled, as_probe, _weights(belief, name))
        for name in belief.settings.agents
    }


def _weights(belief: Belief, agent: str) -> Floats:
    scored, settings = belief.scored, belief.settings
    nothing = np.zeros(len(belief.prior))
    if settings.assigner.objective == "affinity":
        # The paper assigns every candidate, so no agent is ruled out.
        return np.maximum(scored.affinities.get(agent, nothing), 2 * _NEGLIGIBLE)
    if agent not in settings.trusted:
        if (rates := scored.rates.get(agent)) is None:  # scored before the agent was added
            return nothing
        return expected_gains(belief, np.array(rates.true_yes), np.array(rates.false_yes))
    if not scored.calibrated and settings.trainer.retrain:
        return _varied_sample(belief)
    return expected_gains(belief, 1.0, 0.0)


def _varied_sample(belief: Belief) -> Floats:
    """The first labels must teach a model, so they come from every level of agreement."""
    draws = np.array(
        [unit_interval("sample", belief.settings.seed, c.id) for c in belief.candidates]
    )
    preference = 0.25 + 4 * belief.prior * (1 - belief.prior)
    weights: Floats = 0.05 + 0.2 * draws ** (1 / preference)
    return weights
