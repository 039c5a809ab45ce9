"""A file's bytes as the record that ingest takes."""

from importlib.util import find_spec

from veriroute.messages.identity import original_revision
from veriroute.messages.records import Original
from veriroute.originals.process import read_pages
from veriroute.settings import Settings
from veriroute.storage.blobs import Texts


def uses_ocr(settings: Settings) -> bool:
    return settings.ingest.ocr and find_spec("rapidocr") is not None


def without_ocr(settings: Settings) -> Settings:
    """Turns OCR off, for a look at a folder that should not take seconds a page."""
    ingest = settings.ingest.model_copy(update={"ocr": False})
    return settings.model_copy(update={"ingest": ingest})


def original_of(doc_id: str, content: bytes, settings: Settings, texts: Texts | None) -> Original:
    """Raises `BadOriginalError`. OCR is slow, so what `texts` holds from it is used again."""
    ocr = uses_ocr(settings)
    known = texts.pages(original_revision(doc_id, content, ocr)) if texts and ocr else []
    return Original(doc_id=doc_id, content=content, pages=known or read_pages(content, ocr=ocr))
