from veriroute.settings.base import Section


class SystemSettings(Section):
    ignore_offsets: bool = False
    """Match this system's extractions by value alone. LLMs miscount offsets."""
    group: str | None = None
    """A name under which the report shows several systems' joint contribution."""
