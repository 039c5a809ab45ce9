from veriroute.settings.base import Duration, Section


class IngestSettings(Section):
    grace: Duration = 30.0
    """How long a document waits for missing systems before it is fused without them."""
    encoding: str = "utf-8-sig"
    """The files' encoding, such as `cp1252`. UTF-8 may have a byte-order mark."""
