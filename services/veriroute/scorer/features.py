"""A tally's span features."""

from veriroute.blobs import Texts
from veriroute.settings import Settings


class Features:
    def __init__(self, settings: Settings, texts: Texts) -> None:
        self.texts = texts
