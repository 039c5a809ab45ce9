"""A document's entry in the assigner's backlog: who could be asked what, and its worth."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import compress

import numpy as np
from msgspec.structs import replace

from veriroute.core.answers.lines import lines_of
from veriroute.core.answers.matching import empty_field
from veriroute.core.arrays import Flags, Floats, Ints, group_max
from veriroute.core.belief.belief import Belief
from veriroute.core.documents.decisions import (
    chances_right,
    is_unlisted,
    open_empty_fields,
    weights_of,
)
from veriroute.core.gain.expected import choice_gains, correction_worth, expected_gains
from veriroute.core.gain.grouping import group_rivals
from veriroute.core.gain.repeats import note_repeats
from veriroute.core.logistic import LEAST_PROBABILITY
from veriroute.messages.candidates import Candidate
from veriroute.messages.doubts import Doubt, Doubts
from veriroute.messages.evidence import Evidence
from veriroute.messages.identity import unit_interval

_NEGLIGIBLE = 1e-4
_SECOND_OPINION = 2.0  # for asking again: more than settling any one value gains, so it goes first
_UNLISTED = 0.5  # as much as a value that is an even bet, since it holds its document back
_FINISHING = 1.0  # what a wrong document costs, beyond its wrong cells


def doubts_of(belief: Belief) -> Doubts:
    scored, tally, agents = belief.scored, belief.scored.tally, belief.settings.agents
    askable = askable_agents(belief)
    question = questions_of(belief, askable)
    worth = {name: own.round(5).tolist() for name, own in agent_weights(belief, question).items()}
    choices = any(agent.asks == "choice" for agent in agents.values())
    unmodelled = _unmodelled(belief).tolist()
    doubts, firsts = [], dict[int, str]()
    whole = _whole_fields(belief, question) if choices else set()
    for index, candidate in enumerate(belief.candidates):
        # A trusted agent stays listed whatever the worth, since an audit may draw any candidate.
        weights = {
            name: worth[name][index]
            for name in askable[index]
            if agents[name].trusted or worth[name][index] > _NEGLIGIBLE
        }
        if weights:
            verdicts, written = _verdicts(belief, candidate), tally.as_written(candidate.attribute)
            personal = belief.unconfirmed[index] or not candidate.systems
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
                known=bool(belief.settled[index]),
                question=firsts.setdefault(question[index], candidate.id) if choices else None,
                whole=question[index] in whole,
                again=sorted(weights.keys() & {item.agent for item in verdicts}),
                not_for=sorted({v.person for v in verdicts if v.person}) if personal else [],
                unmodelled=unmodelled[index],
            )
            doubts.append(doubt)
    document = Doubts(
        doc_id=tally.doc_id,
        revision=tally.revision,
        category=tally.category,
        title=tally.title,
        ocr=tally.ocr,
        received_at=tally.received_at,
        model=scored.model,
        calibrated=scored.calibrated,
        on_probation=[
            name for name in agents if name in scored.rates and scored.rates[name].probation
        ],
        doubts=[*doubts, *_empty_fields(belief)],
        lines=lines_of(tally, scored.priors, belief.accepted),
    )
    note_repeats(document, belief)
    return document


def askable_agents(belief: Belief) -> list[list[str]]:
    """By candidate. An agent is asked once, unless another of its people is wanted."""
    agents, category = belief.settings.agents, belief.scored.tally.category
    teams = {name for name, agent in agents.items() if agent.trusted and agent.kind == "external"}
    once, askable = belief.settings.assigner.objective == "affinity", []
    flags = belief.settled.tolist(), belief.unconfirmed.tolist(), weights_of(belief).tolist()
    for candidate, known, unconfirmed, weight in zip(belief.candidates, *flags, strict=True):
        verdicts = _verdicts(belief, candidate)
        done = {
            item.agent
            for item in verdicts
            if not (unconfirmed and item.person and item.agent in teams)
        }
        if once and not (known or unconfirmed):
            done.update(agents if any(v.task and v.verdict is not None for v in verdicts) else ())
        askable.append(
            [
                name
                for name, agent in agents.items()
                if weight
                and name not in done
                and not (known and agent.trusted)
                and agent.handles(category, candidate.attribute)
            ]
        )
    return askable


def questions_of(belief: Belief, askable: Sequence[Sequence[str]]) -> Ints:
    """The number of each candidate's choice. All of one are known, or open, to the same agents."""
    choosers = {name for name, agent in belief.settings.agents.items() if agent.asks == "choice"}
    if not choosers:
        return np.arange(len(askable))
    audiences = [frozenset(choosers.intersection(names)) for names in askable]
    apart = zip(belief.settled.tolist(), belief.unconfirmed.tolist(), audiences, strict=True)
    return group_rivals(belief.candidates, belief.prior, list(apart))


def _verdicts(belief: Belief, candidate: Candidate) -> list[Evidence]:
    own = belief.verdicts.get(candidate.id, ())
    return [item for item in own if not (item.override or item.outdated)]


def _whole_fields(belief: Belief, question: Ints) -> set[int]:
    """The questions that have all of a field's values, but for those known to be false."""
    fields = [one.field for one in belief.candidates]
    possible = ~belief.settled | (belief.own == 1)
    pairs = set(zip(compress(fields, possible), question[possible].tolist(), strict=True))
    parts = Counter(field for field, _ in pairs)
    return {number for field, number in pairs if field is not None and parts[field] == 1}


def _empty_fields(belief: Belief) -> Iterator[Doubt]:
    """Only a trusted agent is asked, since nothing could test another's word on them."""
    tally, settings = belief.scored.tally, belief.settings
    for attribute, chance in open_empty_fields(belief).items():
        blank = empty_field(tally.doc_id, attribute)
        asked = {one.agent for one in belief.verdicts.get(blank.id, ()) if not one.outdated}
        worth = settings.attribute(attribute).weight * float(correction_worth(belief, 1.0))
        weights = {
            name: round(chance * worth, 5)
            for name, agent in settings.agents.items()
            if agent.trusted and agent.asks == "choice" and name not in asked
            if agent.handles(tally.category, attribute)
        }
        if weights:
            yield Doubt(
                candidate=blank,
                confidence=round(chance, 5),
                accepted=False,
                weights=weights,
                whole=True,
                question=blank.id,
            )


def agent_weights(belief: Belief, question: Ints) -> dict[str, Floats]:
    """The objective's weight per agent and candidate; on settled ones, the worth as a probe."""
    # Probes should look like real tasks, so they favour what the votes leave in doubt.
    as_probe, weights = 0.02 + belief.prior * (1 - belief.prior), {}
    unlisted = is_unlisted(belief)
    for name, agent in belief.settings.agents.items():
        own = as_probe
        if not belief.settled.all():
            own = np.where(belief.settled, as_probe, _weights(belief, name, question))
        own = own + _SECOND_OPINION * ((belief.unconfirmed | belief.reopened) & agent.trusted)
        own = own + _UNLISTED * (unlisted & agent.trusted)
        weights[name] = group_max(question, own) if agent.asks == "choice" else own
    return weights


def _weights(belief: Belief, agent: str, question: Ints) -> Floats:
    scored, settings = belief.scored, belief.settings
    nothing = np.zeros(len(belief.prior))
    gains_at: Callable[[Floats | float, Floats | float], Floats] = partial(expected_gains, belief)
    if settings.agents[agent].asks == "choice":
        gains_at = partial(choice_gains, belief, question)
    if settings.assigner.objective == "affinity":
        # The paper assigns every candidate, so no agent is ruled out.
        return np.maximum(scored.affinities.get(agent, nothing), 2 * _NEGLIGIBLE)
    if agent not in settings.trusted:
        if (rates := scored.rates.get(agent)) is None:  # scored before the agent was added
            return nothing
        return _stakes(belief) * gains_at(np.array(rates.true_yes), np.array(rates.false_yes))
    gains, unmodelled = _stakes(belief) * gains_at(1.0, 0.0), _unmodelled(belief)
    return np.where(unmodelled, _varied_sample(belief), gains) if unmodelled.any() else gains


def _stakes(belief: Belief) -> Floats:
    """What an error costs: its attribute's weight, and the document if the rest of it is right.

    A span or a triple finishes no document, since nothing shows how many more were missed.
    """
    stakes, decisions = weights_of(belief), belief.decisions
    if decisions and (finishes := decisions.answered | decisions.in_item).any():
        own, whole = chances_right(belief)
        rest = np.minimum(whole / np.maximum(own, LEAST_PROBABILITY), 1)
        stakes = stakes + _FINISHING * rest * finishes
    return stakes


def _unmodelled(belief: Belief) -> Flags:
    """The votes alone show which fields and items are in doubt, but not which spans or triples."""
    scored, settings = belief.scored, belief.settings
    learning = settings.trainer.retrain and settings.assigner.objective == "gain"
    free = ~(belief.unconfirmed | belief.reopened)
    free &= ~belief.settled
    if decisions := belief.decisions:
        free &= ~(decisions.answered | decisions.in_item)
    return free & (learning and not (scored.trained or scored.calibrated))


def _varied_sample(belief: Belief) -> Floats:
    """The first labels must teach a model, so they come from every level of agreement."""
    draws = np.array(
        [unit_interval("sample", belief.settings.seed, c.id) for c in belief.candidates]
    )
    preference = 0.25 + 4 * belief.prior * (1 - belief.prior)
    weights: Floats = 0.05 + 0.2 * draws ** (1 / preference)
    return weights
