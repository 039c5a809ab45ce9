"""Merges a document's extractions into candidates, by span and by meaning."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from veriroute.core.values.keys import Keys, subject_key
from veriroute.core.values.text import words
from veriroute.messages.candidates import Candidate
from veriroute.messages.identity import candidate_id, normal_form
from veriroute.messages.values import Extraction, JsonPath


class Slot(NamedTuple):
    """What a value fills: an attribute of the document, of a subject or of an item."""

    attribute: str
    subject: str
    item: str | None


_slot = lru_cache(maxsize=4096)(Slot)


class Placed(Struct, gc=False):
    """A value with its slot, and its path in the fused document.

    `repeat` counts the equal values before it in its list.
    """

    value: Extraction
    slot: Slot
    path: JsonPath
    repeat: int = 0

    @staticmethod
    def numbered(key: str, repeat: int) -> str:
        return f"{key}\n{repeat}" if repeat else key

    @classmethod
    def of(cls, value: Extraction, item: str | None, path: JsonPath) -> "Placed":
        subject = subject_key(value) if value.subject else ""
        return cls(value, _slot(value.attribute, subject, item), path)


Vote = tuple[str, Placed]  # by a system


class Candidates:
    """A document's candidates by slot and key. A meaning has some with spans or one without."""

    def __init__(self, doc_id: str, keys: dict[str, Keys], spans: bool) -> None:
        self.slots: dict[Slot, dict[str, list[Candidate]]] = defaultdict(dict)
        self.votes: dict[str, list[Vote]] = defaultdict(list)
        self._doc_id, self._keys, self._spans = doc_id, keys, spans
        self._by_span: dict[tuple[Slot, int | None, int | None], Candidate] = {}
        self._added: dict[tuple[Any, ...], Candidate] = {}  # by their place in `all`

    def key_of(self, placed: Placed) -> str:
        key = self._keys[placed.slot.attribute].key(placed.value)
        return Placed.numbered(key, placed.repeat) if placed.repeat else key

    def matching(self, placed: Placed) -> Sequence[Candidate]:
        """Spans are compared where both sides have one, and meanings otherwise."""
        spanned, value = self._has_span(placed), placed.value
        if spanned and (exact := self._by_span.get((placed.slot, value.start, value.end))):
            return [exact]
        alike = self.slots.get(placed.slot, {}).get(self.key_of(placed), [])
        return [] if spanned and alike and alike[0].start is not None else alike

    def add_votes(self, reports: Iterable[tuple[str, Iterable[Placed]]]) -> None:
        """`reports` has each system with its values."""
        by_span: dict[object, list[Vote]] = defaultdict(list)
        by_meaning: dict[tuple[Slot, str], list[Vote]] = defaultdict(list)
        for system, own in reports:
            for placed in own:
                value = placed.value
                if self._spans and value.start is not None:
                    by_span[placed.slot, value.start, value.end].append((system, placed))
                else:
                    by_meaning[placed.slot, self.key_of(placed)].append((system, placed))
        for votes in by_span.values():
            self.votes[self._add(votes[0][1]).id] += votes
        for (slot, key), votes in by_meaning.items():
            if key not in self.slots[slot]:
                self._add(_usual_spelling([placed for _, placed in votes]))
            for candidate in self.slots[slot][key]:
                self.votes[candidate.id] += votes
        for candidate in self._added.values():
            votes = self.votes[candidate.id]
            candidate.systems = sorted(dict(votes))
            if located := [(s, one.value) for s, one in votes if one.value.page or one.value.box]:
                _, best = min(located, key=lambda vote: (vote[1].box is None, vote[0]))
                candidate.page, candidate.box = best.page, best.box
            if by_meaning:
                spellings = {one.value.value for _, one in votes}
                candidate.spellings = sorted(spellings - {candidate.value})

    def add_unmatched(self, values: Iterable[Placed]) -> None:
        """Make a candidate without systems of each value that matches none."""
        for placed in sorted(values, key=lambda one: (one.value.start is None, one.value.value)):
            if not self.matching(placed):
                self._add(placed)

    def all(self) -> list[Candidate]:
        """Lists the spans in the text's order, then the rest in one that no spelling changes."""
        return [self._added[place] for place in sorted(self._added)]

    def _has_span(self, placed: Placed) -> bool:
        return self._spans and placed.value.start is not None

    def _add(self, placed: Placed) -> Candidate:
        value, slot, path = placed.value, placed.slot, placed.path
        keys, spanned = self._keys[slot.attribute], self._has_span(placed)
        key, meaning, kind = self.key_of(placed), keys.fullest(value), keys.profile.type
        normalized, (preferred, known_id) = keys.normalized(meaning), keys.preferred(value.value)
        if preferred and not spanned and preferred != value.value:
            value = replace(value, value=preferred, kind="string")
        start, end = (value.start, value.end) if spanned else (None, None)
        name = value.value
        if not spanned:
            # Text is named by its words, so that a plain value's id does not depend on any type.
            name = words(normalized or value.value) if kind == "text" else "|".join(meaning.parts)
        owners: tuple[str, ...] = (
            (slot.subject, slot.item or "") if slot.subject or slot.item else ()
        )
        if placed.repeat:
            owners = (slot.subject, slot.item or "", str(placed.repeat))
        candidate = Candidate(
            id=candidate_id(self._doc_id, slot.attribute, name, start, end, *owners),
            attribute=slot.attribute,
            value=value.value,
            start=start,
            end=end,
            key="" if key == normal_form(value.value) else key,
            type=kind,
            normalized=None if normalized == value.value else normalized,
            verbatim=keys.is_verbatim(meaning),
            kind=value.kind,
            subject=value.subject,
            item=slot.item,
            path=path,
            page=value.page,
            box=value.box,
            repeat=placed.repeat,
            preferred=bool(preferred),
            known_id=known_id,
            barred=keys.allowed_as(value) is None,
        )
        self.slots[slot].setdefault(key, []).append(candidate)
        place = not spanned, start, end, slot.attribute, slot.subject, slot.item or "", key
        self._added[place] = candidate
        if spanned:
            self._by_span[slot, start, end] = candidate
        return candidate


def _usual_spelling(alike: list[Placed]) -> Placed:
    """Picks the commonest spelling. Of equals it prefers the text's own, then the simplest."""
    if len({(v.value, v.subject, v.kind, v.start) for v in (one.value for one in alike)}) == 1:
        return alike[0]
    counts = Counter((one.value.value, one.value.subject) for one in alike)
    kinds = Counter((one.value.value, one.value.kind) for one in alike)

    def rank(placed: Placed) -> tuple[object, ...]:
        value = placed.value
        simplest = value.start is None, len(value.value), value.value, value.subject or ""
        commonest_kind = -kinds[value.value, value.kind], value.kind
        return -counts[value.value, value.subject], simplest, commonest_kind

    return min(alike, key=rank)
