"""The ensemble service: snapshots in, candidates with their priors out. It keeps no state."""

from collections import defaultdict
from collections.abc import Sequence

from msgspec.structs import replace

from veriroute.core.candidates.locating import located
from veriroute.core.candidates.tally import tally_of
from veriroute.core.fusion.model import Ensemble
from veriroute.messages.base import Message
from veriroute.messages.candidates import Snapshot, Tally
from veriroute.service import Service, Turn
from veriroute.settings import Settings
from veriroute.storage.blobs import Texts
from veriroute.storage.models import Loaded, Models


class EnsembleService(Service):
    name = "ensemble"
    topics = (Snapshot.TOPIC,)

    def __init__(self, settings: Settings, texts: Texts, models: Models) -> None:
        self._settings = settings
        self._texts = texts
        self._ensembles = Loaded(models, Ensemble.from_files)

    def handle(self, messages: Sequence[Message], turn: Turn) -> None:
        # A snapshot replaces the one before it, so only a document's last needs fusing.
        latest: dict[str, Snapshot] = {}
        for item in messages:
            assert isinstance(item, Snapshot)
            latest[item.doc_id] = item
            if item.deleted:  # passed on even if the document comes back, so that it erases
                del latest[item.doc_id]
                empty = Tally(doc_id=item.doc_id, revision=item.revision)
                (fused,) = self._ensembles[item.model].fuse([empty], self._settings, item.model)
                turn.send(replace(fused, deleted=True))
        by_model = defaultdict(list)
        for snapshot in latest.values():
            # Without its text it is stale: the document has been replaced or deleted since.
            if (text := self._texts.read(snapshot.revision)) is not None:
                tally = tally_of(snapshot, text, self._settings)
                pages = self._texts.pages(snapshot.original)
                by_model[snapshot.model].append(located(tally, snapshot, pages))
        for model, tallies in by_model.items():
            turn.outgoing += self._ensembles[model].fuse(tallies, self._settings, model)
