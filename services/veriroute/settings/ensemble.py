from typing import Literal

from pydantic import Field

from veriroute.settings.base import Section, Share


class EnsembleSettings(Section):
    method: Literal["auto", "simple", "weighted", "ga", "stack"] = "auto"
    """How votes are fused. `auto` is the model, as is `stack`. The others are the paper's votes."""
    match: Literal["span", "value"] = "span"
    """`value` ignores spans, so a value is asked about and exported once per document."""
    beta: float = Field(1.0, gt=0)
    """The threshold maximises F-beta. Above 1 favours recall."""
    min_precision: Share | None = None
    """Instead of F-beta, the most recall at which this precision holds with 95% confidence."""
