"""Takes the answers out of what an LLM's or a document service's API returned."""

from typing import Any

from veriroute.inputs.formats.headers import bare
from veriroute.inputs.replies import azure, chat, google, others, textract
from veriroute.inputs.replies.access import Reader, Samples

# Each service by its name, with the test for its reply and the function that reads it.
_READERS: dict[str, Reader] = {
    "chat": (chat.is_completion, chat.of_completion),
    "responses": (chat.is_response, chat.of_response),
    "gemini": (chat.is_generation, chat.of_generation),
    "message": (chat.is_message, chat.of_message),
    "textract": (textract.is_reply, textract.samples),
    "azure-di": (azure.is_reply, azure.samples),
    "document-ai": (google.is_reply, google.samples),
    "mistral-ocr": (others.is_mistral, others.of_mistral),
    "llamaextract": (others.is_llama, others.of_llama),
    "docling": (others.is_docling, others.of_docling),
}
SERVICES = tuple(_READERS)
# Every reply has one of these keys, which spares other objects the tests above.
_SIGNS = {
    *("choices", "output", "candidates", "promptfeedback", "content", "message", "toolcalls"),
    *("expensedocuments", "identitydocuments", "blocks", "jobstatus", "modelid", "analyzeresult"),
    *("lastupdateddatetime", "document", "entities", "pages", "documentannotation"),
    *("extractresult", "extractionmetadata", "schemaname"),
}


def service_of(reply: Any) -> str | None:
    if not isinstance(reply, dict) or _SIGNS.isdisjoint(map(bare, reply)):
        return None
    return next((name for name, (fits, _) in _READERS.items() if fits(reply)), None)


def samples_in(output: Any) -> Samples:
    """What is no service's reply is the answer itself. Raises `BadRowError`."""
    output = chat.parsed(output)
    service = service_of(output)
    return _READERS[service][1](output) if service else [[output]]
