from pydantic import Field

from veriroute.messages.limits import MAX_LINE_BYTES
from veriroute.settings.base import Duration, Section


class GatewaySettings(Section):
    host: str = "127.0.0.1"
    """The address that the API and the pages are served on."""
    port: int = Field(8420, ge=0, le=65535)
    """Their port. 0 takes any free one."""
    max_body: int = Field(MAX_LINE_BYTES, ge=1024, le=MAX_LINE_BYTES)
    """The most bytes in one request that posts records."""
    claim_timeout: Duration = 10.0
    """How long a claim waits for the assigner."""
