from pydantic import Field

from veriroute.settings.base import Section


class GatewaySettings(Section):
    host: str = "127.0.0.1"
    """The address that the API and the pages are served on."""
    port: int = Field(8420, ge=0, le=65535)
    """Their port. 0 takes any free one."""
