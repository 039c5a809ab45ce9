"""A batch's documents as wholes: which are ready, and which are to be audited."""

from functools import cached_property

from veriroute.api.allocation import collector_paused
from veriroute.api.batch import Batch
from veriroute.core.documents.certificate import MOST_OPEN_AUDITS, certify
from veriroute.core.documents.readiness import Assessment, audit_of
from veriroute.core.gain.documents import routed_doubts
from veriroute.core.gain.doubts import doubts_of
from veriroute.messages.documents import Certificate, DocumentAudit
from veriroute.messages.doubts import Doubts
from veriroute.settings import Settings


class Assessments:
    """What the resolver works out document by document, here all at once."""

    @collector_paused()
    def __init__(self, batch: Batch, settings: Settings) -> None:
        self.settings, self._answers, model = settings, batch.answers, batch.bundle.documents
        self.by_id = {one.scored.doc_id: Assessment(one, model) for one in batch.beliefs(settings)}
        self.certificate = Certificate()
        if max_error := settings.documents.max_error:
            trials = (self.by_id[doc_id].trial(own) for doc_id, own in self._answers.items())
            self.certificate = certify(model.gold, list(filter(None, trials)), max_error)

    @cached_property
    def audits(self) -> dict[str, DocumentAudit]:
        """Returns the audits that have begun and those that are newly drawn, by document."""
        audits, draws = {}, []
        for doc_id, one in self.by_id.items():
            begun = audit_of(self._answers.get(doc_id, ()), one.belief.scored.tally.revision)
            if begun and not one.checked:
                audits[doc_id] = begun
            elif (draw := one.draw(self.certificate)) is not None:
                draws.append((draw, doc_id))
        wanted = min(self.certificate.missing, MOST_OPEN_AUDITS)
        for draw, doc_id in sorted(draws):
            if len(audits) < wanted or draw < self.settings.documents.audit_share:
                audits[doc_id] = self.by_id[doc_id].as_drawn(self.certificate)
        return audits

    def doubts(self, chosen: bool = False) -> list[Doubts]:
        """If the caller has `chosen` what to ask about, readiness neither adds nor takes away."""
        if chosen:
            return [doubts_of(one.belief) for one in self.by_id.values()]
        return [
            routed_doubts(one, self.certificate, self.audits.get(doc_id))
            for doc_id, one in self.by_id.items()
        ]
