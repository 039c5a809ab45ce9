"""Labelled documents as trials: would each have been wholly right without its labels?"""

from collections.abc import Iterable, Sequence

import numpy as np
from msgspec.structs import asdict, replace

from veriroute.core.belief.belief import Belief
from veriroute.core.belief.links import Links
from veriroute.core.documents.confidence import DocumentModel
from veriroute.core.documents.decisions import chances_right, weights_of
from veriroute.core.documents.readiness import Assessment
from veriroute.core.examples import Example
from veriroute.messages.candidates import Fused, Scored
from veriroute.messages.documents import Trial
from veriroute.settings import Settings


def fit_documents(
    examples: Sequence[Example], unseen: Iterable[Fused], links: Links, settings: Settings
) -> DocumentModel:
    """`unseen` has each example from a fit that left it out."""
    complete = [pair for pair in zip(examples, unseen, strict=True) if pair[0].complete]
    examples = [example for example, _ in complete]
    beliefs = [Belief(_without_gold(fused), [], links, settings) for _, fused in complete]
    if not beliefs:
        return DocumentModel()
    right = list(map(is_wholly_right, beliefs, examples))
    missed = list(map(_has_missed, beliefs, examples))
    model = DocumentModel.fit([chances_right(one)[1] for one in beliefs], right, missed)
    assessed = zip((Assessment(belief, model) for belief in beliefs), right, strict=True)
    trials = [
        Trial(confidence=one.confidence, right=own) for one, own in assessed if not one.faults
    ]
    return replace(model, gold=trials)


def _without_gold(fused: Fused) -> Scored:
    tally = replace(fused.tally, gold=None, unfound=[])
    return Scored(**asdict(replace(fused, tally=tally)))


def is_wholly_right(belief: Belief, example: Example) -> bool:
    """Values that were added to the belief must be true, as a simulated expert's are."""
    given, weight = len(example.truth), belief.settings.attribute
    counts = example.known & (weights_of(belief)[:given] > 0)
    unfound = sum(weight(one.attribute).weight > 0 for one in example.tally.unfound)
    found = int(belief.accepted[given:].sum())
    return found >= unfound and np.array_equal(
        belief.accepted[:given][counts], example.truth[counts] == 1
    )


def _has_missed(belief: Belief, example: Example) -> bool:
    """A true value for a field that has candidates is among that field's own chances."""
    fields = {one.field for one in belief.candidates} - {None}
    unfound = example.tally.unfound
    return any(
        c.field not in fields and belief.settings.attribute(c.attribute).weight for c in unfound
    )
