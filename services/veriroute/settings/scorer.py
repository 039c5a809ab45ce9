from pathlib import Path

from pydantic import field_validator

from veriroute.settings.base import Section, Share, beside_settings


class ScorerSettings(Section):
    encoder: str = "FacebookAI/xlm-roberta-base"
    """A hub name, a folder, or `none` for no text features."""
    alpha: Share = 0.3
    """The routing paper's α: how much more a lone right answer is rewarded than a shared one."""

    @field_validator("encoder")
    @classmethod
    def _folder_beside_settings(cls, encoder: str) -> str:
        folder = beside_settings(Path(encoder))
        return str(folder) if encoder != "none" and folder.is_dir() else encoder
