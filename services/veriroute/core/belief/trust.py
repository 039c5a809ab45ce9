"""What trusted verdicts and rulings settle."""

from collections import Counter
from collections.abc import Collection, Sequence

from veriroute.messages.evidence import Evidence


def is_trusted(item: Evidence, trusted: Collection[str]) -> bool:
    return item.agent in trusted


def opinions(evidence: Sequence[Evidence], trusted: Collection[str]) -> list[Evidence]:
    """Each trusted person's last yes or no on one candidate, so that nobody disputes themselves."""
    said = (v for v in evidence if is_trusted(v, trusted) and v.verdict is not None)
    in_order = sorted((v for v in said if not v.override), key=lambda item: item.recency)
    return list({item.voice: item for item in in_order}.values())


def settled_truth(
    evidence: Sequence[Evidence], trusted: Collection[str], needed: int = 1
) -> bool | None:
    """What one candidate's verdicts settle: the last override, else a majority of enough people."""
    overrides = [item for item in evidence if item.override]
    if overrides and (ruling := max(overrides, key=lambda item: item.at).verdict) is not None:
        return ruling
    votes = Counter(item.verdict for item in opinions(evidence, trusted))
    return (
        None
        if votes[True] == votes[False] or votes.total() < needed
        else votes[True] > votes[False]
    )


def overrules_unseen(ruling: Evidence, earlier: Sequence[Evidence], seen: int) -> bool:
    """Whether it would change another operator's ruling, past the first `seen` of the fact's."""
    if len(earlier) <= seen or earlier[-1].verdict in (None, ruling.verdict):
        return False
    last = earlier[-1]
    if ruling.person or last.person:
        return ruling.person != last.person
    return last.token not in (None, ruling.token)
