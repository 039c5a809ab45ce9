"""What rulings, gold and trusted people decide, in that order."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from veriroute.messages.candidates import Candidate, Tally
from veriroute.messages.evidence import Evidence
from veriroute.messages.facts import Basis
from veriroute.settings import Settings

_STRONGEST_FIRST: tuple[Basis, ...] = ("override", "gold", "trusted")


class Finding(NamedTuple):
    """A truth and its basis. With "evidence" it awaits more opinions, and a dispute has none."""

    truth: bool | None
    basis: Basis

    @property
    def settled(self) -> bool:
        return self.basis in _STRONGEST_FIRST


_DISPUTED = Finding(None, "disputed")


def by_candidate(evidence: Iterable[Evidence]) -> dict[str, list[Evidence]]:
    grouped = defaultdict(list)
    for item in evidence:
        grouped[item.candidate].append(item)
    return dict(grouped)


def decisive(evidence: Iterable[Evidence], settings: Settings) -> list[Evidence]:
    """The yeses and noes of operators and trusted agents."""
    trusted = settings.trusted
    return [e for e in evidence if e.verdict is not None and (e.override or e.agent in trusted)]


def findings(tally: Tally, evidence: Iterable[Evidence], settings: Settings) -> dict[str, Finding]:
    """Returns what rulings, gold and trusted verdicts decide, by the id of a candidate or item."""
    said, found = by_candidate(decisive(evidence, settings)), {}
    if not said and tally.gold is None:
        return {}
    fields, lines_in_gold = defaultdict(list), set()
    for one, gold in zip(tally.candidates, tally.gold_truth(), strict=True):
        needed = settings.attribute(one.attribute).opinions if one.id in said else 1
        if finding := _finding(said.get(one.id, ()), gold, needed):
            found[one.id] = finding
            fields[one.field].append(one)
        lines_in_gold.add(one.item if gold else None)
    for field, rivals in fields.items() if said else ():
        if field is not None:
            found |= _one_value(rivals, found, said)
    for item in tally.items:
        if finding := _finding(said.get(item, ()), item in lines_in_gold or None, 1):
            found[item] = finding
    return found | _cells_of_absent_items(tally, found)


def _finding(said: Sequence[Evidence], gold: bool | None, needed: int) -> Finding | None:
    current = [one for one in said if not one.outdated]
    if rulings := [one for one in current if one.override]:
        return _majority(rulings, "override")
    if gold is not None:
        return Finding(gold, "gold")
    if current:
        return _majority(current, "trusted" if len(current) >= needed else "evidence")
    return _majority([one for one in said if one.override] or said, "outdated") if said else None


def _majority(said: Sequence[Evidence], basis: Basis) -> Finding:
    votes = Counter(one.verdict for one in said)
    return _DISPUTED if votes[True] == votes[False] else Finding(votes[True] > votes[False], basis)


def _one_value(
    rivals: Sequence[Candidate], found: dict[str, Finding], said: dict[str, list[Evidence]]
) -> dict[str, Finding]:
    """Corrects a field's findings where several values are confirmed, or picks cancel out."""
    true = [one for one in rivals if found[one.id].settled and found[one.id].truth]
    if len({one.match_key for one in true}) > 1:
        basis = min((found[one.id].basis for one in true), key=_STRONGEST_FIRST.index)
        best = {one.match_key for one in true if found[one.id].basis == basis}
        tied = len(best) > 1 and basis != "gold"
        return {
            one.id: _DISPUTED if one.match_key in best else Finding(False, basis)
            for one in true
            if tied or one.match_key not in best
        }
    if true:
        return {}
    pickers = {(e.agent, e.person) for one in rivals for e in said.get(one.id, ()) if e.verdict}
    return {
        one.id: _DISPUTED
        for one in rivals
        if found[one.id].basis == "trusted"
        and any(e.verdict for e in said[one.id])
        and all((e.agent, e.person) in pickers for e in said[one.id])
    }


def _cells_of_absent_items(tally: Tally, found: dict[str, Finding]) -> dict[str, Finding]:
    absent = {
        item.path: finding
        for key, item in tally.items.items()
        if (finding := found.get(key)) and finding.settled and not finding.truth
    }
    return {
        one.id: absent[one.path[:end]]
        for one in (tally.candidates if absent else ())
        for end in range(len(one.path))
        if one.path[:end] in absent
    }
