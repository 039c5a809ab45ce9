"""A document's entry in the assigner's backlog: who could be asked what, and its worth."""

from collections import defaultdict

import numpy as np
from msgspec.structs import replace

from veriroute.core.arrays import Floats
from veriroute.core.belief.belief import Belief
from veriroute.core.gain.expected import expected_gains
from veriroute.messages.candidates import Doubt, Doubts
from veriroute.messages.identity import unit_interval

_NEGLIGIBLE = 1e-4
_MOST_CELLS, _CELL_WIDTH = 20, 200


def doubts_of(belief: Belief) -> Doubts:
    scored, tally, agents = belief.scored, belief.scored.tally, belief.settings.agents
    worth = {name: weights.round(5).tolist() for name, weights in agent_weights(belief).items()}
    once = belief.settings.assigner.objective == "affinity"
    doubts, cells = [], _likeliest_cells(belief)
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
            written = tally.as_written(candidate.attribute)
            doubt = Doubt(
                candidate=replace(
                    candidate,
                    attribute=written,
                    systems=[],
                    before="",
                    after="",
                    nulls=[],
                    scores={},
                ),
                confidence=round(float(belief.confidence[index]), 5),
                accepted=bool(belief.accepted[index]),
                weights=weights,
                heard=heard,
                known=known,
                cells={k: v for k, v in cells[candidate.item].items() if k != written}
                if candidate.item
                else {},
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


def _likeliest_cells(belief: Belief) -> dict[str, dict[str, str]]:
    """By item and attribute. They go by the priors, so that they give no verdict or gold away."""
    cells: dict[str, dict[str, str]] = defaultdict(dict)
    for index in np.argsort(belief.prior, kind="stable"):
        candidate = belief.candidates[index]
        if candidate.item and len(own := cells[candidate.item]) < _MOST_CELLS:
            own[belief.scored.tally.as_written(candidate.attribute)] = candidate.value[:_CELL_WIDTH]
    return cells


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
    gains = expected_gains(belief, 1.0, 0.0)
    if scored.trained or scored.calibrated or not settings.trainer.retrain:
        return gains
    # The votes alone show which fields and items are in doubt, but not which spans.
    return np.where(belief.rivals.bound if belief.rivals else False, gains, _varied_sample(belief))


def _varied_sample(belief: Belief) -> Floats:
    """The first labels must teach a model, so they come from every level of agreement."""
    draws = np.array(
        [unit_interval("sample", belief.settings.seed, c.id) for c in belief.candidates]
    )
    preference = 0.25 + 4 * belief.prior * (1 - belief.prior)
    weights: Floats = 0.05 + 0.2 * draws ** (1 / preference)
    return weights
