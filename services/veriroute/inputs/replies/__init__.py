"""Takes the answers out of what an LLM's or a document service's API returned."""

import re
from typing import Any

from veriroute.inputs.formats.headers import bare
from veriroute.inputs.replies import azure, chat, google, others, textract
from veriroute.inputs.replies.access import Samples, at
from veriroute.inputs.shapes.presets import REPLIES

_READERS = {
    "chat": chat.of_completion,
    "responses": chat.of_response,
    "gemini": chat.of_gemini,
    "message": chat.of_message,
    "textract": textract.samples,
    "azure-di": azure.samples,
    "document-ai": google.samples,
    "mistral-ocr": others.of_mistral,
    "llamaextract": others.of_llama,
    "docling": others.of_docling,
}
# Each sign with its service and the key that it begins at.
_SIGNS = [
    (name, bare(re.split("[.= ]", sign)[0]), [term.partition("=") for term in sign.split()])
    for name, signs in REPLIES.items()
    for sign in signs
]


def service_of(reply: Any) -> str | None:
    keys = set(map(bare, reply)) if isinstance(reply, dict) else ()
    for name, key, terms in _SIGNS:
        if key in keys and all(_has(reply, path, value) for path, _, value in terms):
            return name
    return None


def samples_in(output: Any) -> Samples:
    """Unwraps a service's reply. Anything else is the answer itself. Raises `BadRowError`."""
    output = chat.parsed(output)
    service = service_of(output)
    return _READERS[service](output) if service else [[output]]


def _has(reply: Any, path: str, value: str) -> bool:
    found = at(reply, path)
    return bool(found == value) if value else found is not None
