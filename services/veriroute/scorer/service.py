"""Fused tallies in, scored tallies out. It keeps no state."""

from collections.abc import Sequence
from itertools import groupby

from veriroute.core.training.scorer import Scorer
from veriroute.messages.base import Message
from veriroute.messages.candidates import Fused
from veriroute.scorer.features import FeatureCache
from veriroute.service import Service, Turn
from veriroute.settings import Settings
from veriroute.storage.blobs import Texts
from veriroute.storage.models import Loaded, Models


class ScorerService(Service):
    name = "scorer"
    topics = (Fused.TOPIC,)
    TEXT_BATCH = 32  # a long document takes seconds to encode

    def __init__(self, settings: Settings, texts: Texts, models: Models) -> None:
        self._settings = settings
        self._features = FeatureCache(settings, texts)
        self._scorers = Loaded(models, Scorer.from_files)
        if self._features.enabled:
            self.batch_size = self.TEXT_BATCH

    def handle(self, messages: Sequence[Message], turn: Turn) -> None:
        fused = [message for message in messages if isinstance(message, Fused)]
        for version, run in groupby(fused, key=lambda message: message.model):
            for scored in self._scorers[version].score(list(run), self._features, self._settings):
                turn.send(scored)
