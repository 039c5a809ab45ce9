"""What the core needs of an encoder. Exporting, caching and training in PyTorch lie behind it."""

from collections.abc import Iterator, Sequence
from typing import Protocol

from veriroute.core.arrays import Flags, Floats
from veriroute.core.text.pooling import Singles, SpanFeatures
from veriroute.messages.candidates import Tally


class FeatureSource(Protocol):
    enabled: bool
    """Whether a model that reads text is given it."""

    def trainable(self) -> bool:
        """Whether a new model may read text. Raises if the settings ask for it, and it cannot."""

    def export(self) -> str:
        """The version of the encoder that the settings name."""

    def share(self, version: str) -> None:
        """Keep this encoder beside the models, for whoever serves one that uses it."""

    def of(
        self,
        tallies: Sequence[Tally],
        version: str,
        needed: Sequence[Flags] | None = None,
        announce: bool = False,
    ) -> Iterator[SpanFeatures | None]:
        """For each tally a row for each candidate, then for each unfound gold value.

        With `needed`, only the candidates have rows, and those not marked are 0. A tally that needs
        nothing gets an array with no columns. `None` if there is something to encode and the text
        is gone. `announce` shows progress.
        """

    def train_network(self, inputs: Singles, right: Floats) -> bytes:
        """The routing paper's network, as ONNX."""
