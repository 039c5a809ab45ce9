from veriroute.settings.base import Section


class LlmSettings(Section):
    """The keys of an agent whose `kind` is `llm`."""

    base_url: str | None = None
    """An OpenAI-compatible endpoint, such as `http://127.0.0.1:8000/v1`."""
    model: str | None = None
    """The model to ask for."""
