"""The name that a value goes by, where a list of known values or an alias gives it one."""

from veriroute.core.values.text import text_key
from veriroute.settings.attributes import AttributeSettings
from veriroute.settings.known import KnownValue


def known_as(spelling: str, settings: AttributeSettings) -> KnownValue | None:
    return settings.known.by(text_key).get(text_key(spelling)) if settings.known else None
