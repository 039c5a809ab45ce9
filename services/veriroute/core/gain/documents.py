"""What is asked about a document as a whole: nothing, its doubts, or all of it."""

from veriroute.core.documents.decisions import is_unanimous, is_unlisted
from veriroute.core.documents.readiness import Assessment
from veriroute.core.gain.doubts import doubts_of
from veriroute.messages.documents import Certificate, DocumentAudit
from veriroute.messages.doubts import Doubts
from veriroute.messages.identity import unit_interval

_AUDIT = 1.0  # more than settling any one value gains
_HELD_BACK = 0.01  # the least that is worth asking, by default


def routed_doubts(
    assessment: Assessment, certificate: Certificate, audit: DocumentAudit | None
) -> Doubts:
    """A trusted agent stays listed at no weight, since an audit may draw any fact."""
    belief, settings = assessment.belief, assessment.belief.settings
    document = doubts_of(belief)
    document.audit = audit
    ready, is_bounded = assessment.is_ready(certificate), bool(settings.documents.max_error)
    has_threshold = certificate.threshold() is not None
    is_clear = assessment.finished and not assessment.faults
    is_agreed = is_clear and bool((is_unanimous(belief) | belief.settled).all())
    least, is_done = 0.0, (ready and is_bounded) or (is_agreed and (ready or not has_threshold))
    if audit:  # one document after another, so that audits are completed
        least = _AUDIT + unit_interval(document.doc_id) / 2
    elif is_unlisted(belief).any():
        pass  # that value has a weight of its own, and its answer may be all that is needed
    elif not ready and (assessment.faults or (is_clear and has_threshold)):
        least = _HELD_BACK  # only more answers can let it through
    if settings.assigner.objective == "affinity" and not audit:
        return document
    for doubt in (doubt for doubt in document.doubts if not doubt.known):
        if is_done and not audit:
            doubt.weights = dict.fromkeys(doubt.weights.keys() & settings.trusted, 0.0)
        for agent in doubt.weights.keys() & settings.trusted if least else ():
            doubt.weights[agent] = least + doubt.weights[agent] * (not audit)
        doubt.unmodelled &= not audit
    return document
