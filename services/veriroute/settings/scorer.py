from pathlib import Path
from typing import Literal

from pydantic import Field, field_validator

from veriroute.settings.base import RelativePath, Section, Share, beside_settings


class ScorerSettings(Section):
    encoder: str = "FacebookAI/xlm-roberta-base"
    """A hub name, a folder, or `none`. Unset, text is read only with the `train` extra."""
    layers: int = Field(8, ge=1)
    """Read the encoder after this many layers, or after its last if it has fewer."""
    precision: Literal["int8", "fp32"] = "int8"
    """The encoder's arithmetic. int8 is the faster on a CPU; choose fp32 for a GPU."""
    threads: int | None = Field(None, ge=1)
    """Threads that encode. Unset, one for each core that the process may use."""
    cache: RelativePath | None = None
    """Where exported encoders are kept. Unset, `veriroute` in the user's cache folder."""
    alpha: Share = 0.3
    """The routing paper's α: how much more a lone right answer is rewarded than a shared one."""

    @field_validator("encoder")
    @classmethod
    def _folder_beside_settings(cls, encoder: str) -> str:
        folder = beside_settings(Path(encoder))
        return str(folder) if encoder != "none" and folder.is_dir() else encoder
