"""The ensemble service: snapshots in, candidates with their priors out. It keeps no state."""

from collections import defaultdict
from collections.abc import Sequence

from veriroute.blobs import Texts
from veriroute.ensemble.model import Ensemble
from veriroute.ensemble.tally import tally_of
from veriroute.eras import Eras
from veriroute.messages.base import Message
from veriroute.messages.candidates import Fused, Snapshot, Tally
from veriroute.models import Loaded, Models
from veriroute.service import Service, Turn
from veriroute.settings import Settings


class EnsembleService(Service):
    name = "ensemble"
    topics = (Snapshot.TOPIC,)

    def __init__(self, settings: Settings, texts: Texts, models: Models) -> None:
        self._settings = settings
        self._texts = texts
        self._ensembles = Loaded(models, Ensemble.from_files)
        self._eras = Loaded(models, Eras.from_files)

    def handle(self, messages: Sequence[Message], turn: Turn) -> None:
        # A snapshot replaces the one before it, so only a document's last needs fusing.
        latest = {item.doc_id: item for item in messages if isinstance(item, Snapshot)}
        by_model = defaultdict(list)
        for snapshot in latest.values():
            if tally := self._tally(snapshot):
                by_model[snapshot.model].append(tally)
        for model, tallies in by_model.items():
            ensemble = self._ensembles[model]
            predicted = ensemble.predict(list(map(self._eras[model].apply, tallies)))
            for tally, priors in zip(tallies, predicted, strict=True):
                turn.send(
                    Fused(
                        doc_id=tally.doc_id,
                        tally=tally,
                        priors=priors.tolist(),
                        threshold=ensemble.threshold,
                        calibrated=ensemble.calibrated,
                        model=model,
                        deleted=latest[tally.doc_id].deleted,
                    )
                )

    def _tally(self, snapshot: Snapshot) -> Tally | None:
        """`None` if the snapshot is stale: its text has been replaced or deleted since."""
        if snapshot.deleted:
            return Tally(doc_id=snapshot.doc_id, revision=snapshot.revision)
        text = self._texts.read(snapshot.revision)
        return None if text is None else tally_of(snapshot, text, self._settings)
