import re
from urllib.parse import urlsplit

from pydantic import Field, JsonValue, field_validator

from veriroute.settings.base import Duration, Section


class LlmSettings(Section):
    """The keys of an agent whose `kind` is `llm`."""

    base_url: str | None = None
    """An OpenAI-compatible endpoint, such as `http://127.0.0.1:8000/v1`."""
    model: str | None = None
    """The model to ask for."""
    api_key_env: str | None = None
    """The environment variable that holds this endpoint's key. Unset, no key is sent."""
    instructions: str = ""
    """Your own labelling rules, added to the system prompt."""
    parameters: dict[str, JsonValue] = {}
    """More fields for each request, such as `reasoning_effort` or `temperature`."""
    send_pages: bool = False
    """Send images of the original's pages with each question. The model must take images."""
    concurrency: int = Field(4, ge=1, le=250)
    """The most requests under way at once."""
    timeout: Duration = 120.0
    """How long one request may take, from connecting to the last byte."""
    retries: int = Field(3, ge=0, le=10)
    """How often a request is repeated after a timeout, a server error or a rate limit."""

    @field_validator("base_url")
    @classmethod
    def _is_a_web_address(cls, url: str | None) -> str | None:
        if url is not None:
            parts = urlsplit(url)
            if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
                raise ValueError('write an address such as "http://127.0.0.1:8000/v1"')
            if "@" in parts.netloc:
                raise ValueError("settings are saved in the home, so give the key by `api_key_env`")
        return url

    @field_validator("api_key_env")
    @classmethod
    def _is_a_name(cls, name: str | None) -> str | None:
        if name is not None and not re.fullmatch("[A-Z_][A-Z0-9_]*", name):
            raise ValueError('name a variable in capitals, such as "OPENAI_API_KEY", not the key')
        return name
