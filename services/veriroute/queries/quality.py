"""A deployment's documents, with what has been checked in them."""

from veriroute.core.quality.checked import Checked, CheckedDocument
from veriroute.ingest.tables import LABELLED_SAMPLE, SAMPLE
from veriroute.resolver.tables import AUDITS, CASES
from veriroute.runtime.home import Home

_MOST_DOCUMENTS = 2000


def checked_in(home: Home) -> Checked:
    """A large deployment is sampled, and the intervals allow for that. Every audit counts."""
    view = home.view
    drawn, labelled = (
        [doc_id for doc_id, _ in view.lowest(ranking, _MOST_DOCUMENTS + 1)]
        for ranking in (SAMPLE, LABELLED_SAMPLE)
    )
    ids = sorted({*drawn, *labelled, *(doc_id for doc_id, _ in view.scan(AUDITS))})
    cases = filter(None, (view.get(CASES, doc_id) for doc_id in ids))
    documents = (CheckedDocument(one.scored.tally, one.facts(), one.evidence) for one in cases)
    sample = set(drawn) if len(drawn) > _MOST_DOCUMENTS else None
    return Checked(documents, home.settings.trusted, sample)
