"""Takes the answers out of what an LLM's or a document service's API returned."""

from typing import Any

from veriroute.inputs.formats.headers import bare
from veriroute.inputs.replies import azure, chat, google, others, textract
from veriroute.inputs.replies.access import Samples, at
from veriroute.inputs.shapes.presets import REPLIES, bare_names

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
# Every reply has one of these keys, which spares other objects a closer look.
_KEYS = bare_names(sign.split()[0].split("=")[0] for signs in REPLIES.values() for sign in signs)


def service_of(reply: Any) -> str | None:
    if not isinstance(reply, dict) or _KEYS.isdisjoint(map(bare, reply)):
        return None
    found = (name for name, signs in REPLIES.items() for sign in signs if _has(reply, sign))
    return next(found, None)


def samples_in(output: Any) -> Samples:
    """What is no service's reply is the answer itself. Raises `BadRowError`."""
    output = chat.parsed(output)
    service = service_of(output)
    return _READERS[service](output) if service else [[output]]


def _has(reply: Any, sign: str) -> bool:
    terms = (term.partition("=") for term in sign.split())
    return all(
        at(reply, p) == value if value else at(reply, p) is not None for p, _, value in terms
    )
