"""A batch's documents with what has been checked in them, and the table of quality as a frame."""

from collections.abc import Container, Iterable

import pandas as pd
from msgspec.structs import astuple, replace

from veriroute.api.batch import Batch
from veriroute.core.quality.checked import Checked, CheckedDocument
from veriroute.core.quality.table import QualityRow
from veriroute.core.resolution import resolve
from veriroute.messages.candidates import Scored

_MEASURES = ("precision", "recall", "f1")
_FOLDS = 2


def checked_in(batch: Batch, has_seen_the_gold: bool = True) -> Checked:
    """A model that has seen the gold is cross-validated, and another is measured as it is."""
    from veriroute.evaluation.fusion import evaluate_fusion, require_reviewed

    examples, held_out = batch.examples(), dict[str, Container[str] | None]()
    require_reviewed(examples)
    labelled = [example for example in examples if example.complete]
    if not has_seen_the_gold:
        held_out = {
            one.doc_id: _accepted(one, batch) for one in batch.scored if one.tally.gold is not None
        }
    elif len(labelled) >= _FOLDS and any(example.truth.any() for example in labelled):
        fusion = evaluate_fusion(labelled, batch.features, batch.settings, _FOLDS, only="auto")
        held_out = {one.tally.doc_id: one.held_out for one in fusion.documents()}
    documents = (
        CheckedDocument(
            one.scored.tally, one.facts(), one.evidence, held_out.get(one.scored.doc_id)
        )
        for one in batch.beliefs(batch.settings)
    )
    return Checked(documents, batch.settings.trusted)


def _accepted(scored: Scored, batch: Batch) -> set[str]:
    blind = replace(scored, tally=replace(scored.tally, gold=None, unfound=[]))
    bundle = batch.bundle
    belief = resolve(blind, [], "", bundle.links, bundle.scorer.rates, batch.settings).belief
    return {fact.id for fact in belief.facts() if fact.accepted}


def quality_frame(rows: Iterable[QualityRow]) -> pd.DataFrame:
    numbers = [f"{name}{end}" for name in _MEASURES for end in ("", "_low", "_high")]
    cells = [
        [row.attribute, row.system, row.basis, row.checked]
        + [
            x
            for own in (row.precision, row.recall, row.f1)
            for x in (astuple(own) if own else [None] * 3)
        ]
        for row in rows
    ]
    frame = pd.DataFrame(
        cells, columns=["attribute", "system", "basis", "checked", *numbers], dtype=object
    )
    return frame.astype({"checked": int} | dict.fromkeys(numbers, float))
