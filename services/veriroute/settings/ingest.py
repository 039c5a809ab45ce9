from veriroute.settings.base import Duration, Section


class IngestSettings(Section):
    grace: Duration = 30.0
    """How long a document waits for missing systems before it is fused without them."""
    encoding: str = "utf-8-sig"
    """The files' encoding, such as `cp1252`. UTF-8 may have a byte-order mark."""


class SystemSettings(Section):
    ignore_offsets: bool = False
    """Match this system's extractions by value alone. LLMs miscount offsets."""
    group: str | None = None
    """A name under which the report shows several systems' joint contribution."""


class AttributeSettings(Section):
    description: str = ""
    """What the attribute means. Reviewers and LLM agents see it with every task."""
    single_valued: bool = False
    """A document has at most one true value, however often it is mentioned."""
