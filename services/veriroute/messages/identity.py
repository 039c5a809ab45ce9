"""Deterministic ids. They are stored, so changing one needs a migration."""

import unicodedata
from functools import lru_cache
from hashlib import blake2b


def digest(*parts: object) -> str:
    """Twenty hex digits that stand for these strings and numbers, in this order."""
    framed = "".join([f"{len(text)}:{text}" for text in map(str, parts)])
    return blake2b(framed.encode(), digest_size=10).hexdigest()


@lru_cache(maxsize=1 << 14)
def normal_form(value: str) -> str:
    """The spelling under which values match: NFKC, case folded, white space collapsed."""
    return " ".join(unicodedata.normalize("NFKC", value).casefold().split())


def attribute_name(attribute: str) -> str:
    """The spelling under which attributes match: full-width and ASCII forms are one name."""
    return unicodedata.normalize("NFKC", attribute).strip()


def candidate_id(
    doc_id: str, attribute: str, value: str, start: int | None, end: int | None, *owners: str
) -> str:
    """The value is part of a span's id, so a verdict never passes to other words after an edit.

    `owners` are its subject's key and its item's id, if it has either.
    """
    if start is None:
        return digest(doc_id, attribute_name(attribute), normal_form(value), *owners)
    return digest(doc_id, attribute_name(attribute), value, start, end, *owners)


def revision_of(doc_id: str, text: str) -> str:
    """Documents never share a revision, so deleting one's text cannot take another's."""
    return digest(doc_id, text)


def original_revision(doc_id: str, content: bytes, ocr: bool) -> str:
    """It is also the revision of a document that has no text but its original's."""
    return digest(doc_id, blake2b(content).hexdigest(), ocr)


def unit_interval(*parts: object) -> float:
    """A repeatable stand-in for a uniform draw from [0, 1)."""
    return int(digest(*parts)[:13], 16) / 16**13
