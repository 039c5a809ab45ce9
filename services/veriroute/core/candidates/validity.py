"""Holds a document's candidates to its schema: an invalid spelling loses to a valid one."""

from collections import Counter
from collections.abc import Mapping

from veriroute.core.candidates.merging import Candidates
from veriroute.core.values.conforming import conforming, is_valid
from veriroute.messages.candidates import Candidate
from veriroute.messages.profile import AttributeProfile
from veriroute.settings.contract import Contract
from veriroute.settings.subschema import Subschema


def hold_to(
    contract: Contract, found: Candidates, profiles: Mapping[str, AttributeProfile]
) -> None:
    """Bars the values under a forbidden key, and the invalid values that have a valid rival.

    An invalid value with no such rival stays, and the export says what is wrong with it.
    """
    for slot, meanings in found.slots.items():
        candidates = [candidate for alike in meanings.values() for candidate in alike]
        path = candidates[0].path or (slot.attribute,)
        if (place := contract.leaf_at(path)).is_open:
            continue
        invalid = []
        for candidate in candidates:
            _spell_validly(candidate, found, place)
            if conforming(candidate, place, profiles[slot.attribute].unit) is None:
                invalid.append(candidate)
        loses = len(invalid) < len(candidates) or (invalid and contract.forbids(path))
        for candidate in invalid:
            is_null_as_usual = len(candidate.nulls) >= len(candidate.systems)
            candidate.barred |= bool(loses) or (is_null_as_usual and place.accepts(None))


def _spell_validly(candidate: Candidate, found: Candidates, place: Subschema) -> None:
    if candidate.start is not None or is_valid((candidate.value, candidate.kind), place):
        return
    uses = Counter((one.value.value, one.value.kind) for _, one in found.votes[candidate.id])
    if valid := [form for form in uses if is_valid(form, place)]:
        value, kind = min(valid, key=lambda form: (-uses[form], form))
        normalized = candidate.normalized or candidate.value
        is_text = candidate.type in ("text", "code")
        is_read = candidate.normalized or not (is_text or candidate.verbatim)
        candidate.key, candidate.value, candidate.kind = candidate.match_key, value, kind
        candidate.spellings = sorted({spelled for spelled, _ in uses} - {value})
        candidate.normalized = normalized if is_read and normalized != value else None
