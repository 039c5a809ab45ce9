"""The ensemble service: snapshots in, candidates with their priors out. It keeps no state."""

from collections import defaultdict
from collections.abc import Sequence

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
        latest = {item.doc_id: item for item in messages if isinstance(item, Snapshot)}
        by_model = defaultdict(list)
        for snapshot in latest.values():
            if tally := self._tally(snapshot):
                by_model[snapshot.model].append(tally)
        for model, tallies in by_model.items():
            for fused in self._ensembles[model].fuse(tallies, self._settings, model):
                fused.deleted = latest[fused.doc_id].deleted
                turn.send(fused)

    def _tally(self, snapshot: Snapshot) -> Tally | None:
        """`None` if the snapshot is stale: its text has been replaced or deleted since."""
        if snapshot.deleted:
            return Tally(doc_id=snapshot.doc_id, revision=snapshot.revision)
        text = self._texts.read(snapshot.revision)
        return None if text is None else tally_of(snapshot, text, self._settings)
