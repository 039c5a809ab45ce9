"""A fact as the index holds it, and the spelling under which a search finds it."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import msgspec

from veriroute.messages.facts import Fact
from veriroute.messages.identity import attribute_name, digest
from veriroute.resolver.tables import Case

_WITHOUT_ACCENTS = dict.fromkeys(range(0x300, 0x370)) | str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ħ": "h", "ı": "i", "æ": "ae", "œ": "oe", "’": "'", "\0": " "}
)
_SYLLABLE = "[\u3040-\u9fff\uac00-\ud7af\U00020000-\U0003ffff]"
_AROUND_SYLLABLES = re.compile(f"(?={_SYLLABLE})|(?<={_SYLLABLE})")


@lru_cache(maxsize=4096)
def searchable(text: str) -> str:
    """Without case, width or accents, but with Japanese voicing marks.

    The index finds any three characters. A Chinese, Japanese or Korean word may have only one, so
    each of those is set between two fillers.
    """
    bare = unicodedata.normalize("NFKD", text).casefold().translate(_WITHOUT_ACCENTS)
    return _AROUND_SYLLABLES.sub("\x01", unicodedata.normalize("NFC", bare))


class FactWords(NamedTuple):
    """`place` orders a document's facts. `names` are its id, its earlier ones and its item's."""

    doc_id: str
    place: str
    id: str
    words: str
    names: str


class FactKind(NamedTuple):
    """`systems` is a JSON list."""

    accepted: bool
    basis: str
    attribute: str
    systems: str


class FactOutcome(NamedTuple):
    kind: FactKind
    confidence: float
    fact: bytes

    def columns(self) -> tuple[int, bool, float, bytes]:
        return kind_id(self.kind), self.kind.accepted, self.confidence, self.fact


@lru_cache(maxsize=4096)
def kind_id(kind: FactKind) -> int:
    return int(digest(*kind)[:15], 16)


def rows_of(case: Case) -> Iterator[tuple[FactWords, FactOutcome]]:
    tally, earlier = case.scored.tally, defaultdict(list)
    for old, new in case.aliases.items():
        earlier[new].append(old)
    for candidate, fact in zip(tally.all_values, case.facts(), strict=True):
        subject, item = fact.subject or "", fact.item or ""
        values = fact.value, fact.normalized, *candidate.spellings
        texts = (*values, subject, fact.attribute, fact.doc_id, tally.title)
        # Without offsets, a subject's values and an item's cells stay together.
        start = 0 if fact.start is None else fact.start + 1
        spelled = FactWords(
            doc_id=fact.doc_id,
            place=f"{start:010}{subject:.40} {item} {fact.attribute:.40} {fact.id}",
            id=fact.id,
            words=" ".join(dict.fromkeys(map(searchable, filter(None, texts)))),
            names=" ".join([fact.id, item, *earlier.get(fact.id, ())]),
        )
        systems = msgspec.json.encode(fact.systems).decode()
        kind = FactKind(fact.accepted, fact.basis, attribute_name(fact.attribute), systems)
        yield spelled, FactOutcome(kind, fact.confidence, _packed(fact))


def _packed(fact: Fact) -> bytes:
    """Without the fields' names, which would double its size."""
    return msgspec.msgpack.encode(msgspec.structs.astuple(fact))


def unpacked(stored: bytes) -> Fact:
    fields = zip(Fact.__struct_fields__, msgspec.msgpack.decode(stored), strict=True)
    return msgspec.convert(dict(fields), Fact)
