"""What a home has made of a folder, apart from any model."""

from contextlib import suppress

from veriroute.messages.records import Deletion
from veriroute.resolver.tables import CASES
from veriroute.runtime.embedded import Embedded
from veriroute.runtime.home import Home


class _CutShortError(Exception):
    pass


def run_services(embedded, turns=None):
    """Without the trainer, whose models would only cost time."""
    left = iter(range(10**6 if turns is None else turns))

    def count():
        if next(left, None) is None:
            raise _CutShortError

    embedded._workers["trainer"].service.tick = lambda turn: None
    with suppress(_CutShortError):
        embedded.run_until_idle(count)
    embedded._workers["reader"].service.close()


def outcome_of(home):
    tallies = (case.scored.tally for _, case in home.view.scan(CASES))
    return {
        t.doc_id: (t.revision, t.category, t.voters, t.candidates, t.gold, t.unfound)
        for t in tallies
    }


def fresh_outcome(folder, edits, settings):
    with Home(folder, settings) as home:
        home.backend.publish([Deletion(doc_id=doc_id) for doc_id in edits.deleted])
        run_services(Embedded(home, edits.data))
        return outcome_of(home)
