"""What a document's gold establishes, when annotators disagree or judged only some values."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from veriroute.inputs.combining import added
from veriroute.inputs.stored import StoredRow
from veriroute.messages.identity import normal_form
from veriroute.messages.records import RowInfo
from veriroute.messages.values import Extraction

_PLAIN = RowInfo()


class Truth(NamedTuple):
    """A document's gold. If it `is_complete`, every value but the `true` ones is false."""

    true: list[Extraction]
    false: list[Extraction]
    is_complete: bool
    is_unreviewed: bool = False


def agreed(rows: Sequence[StoredRow]) -> Truth:
    if len(rows) == 1 and rows[0].info == _PLAIN:
        return Truth(rows[0].values, [], True)
    judged: dict[str, set[Hashable]] = defaultdict(set)  # by decision
    complete: dict[str | None, set[Hashable]] = defaultdict(set)  # by annotator
    for row in rows:
        keys = set(map(_meaning, row.values))
        judged[row.info.decision] |= keys
        if not row.info.binary:
            complete[row.info.annotator] |= set() if row.info.decision == "reject" else keys
    accepted = [row for row in rows if row.info.decision == "accept"]
    disputed = judged["accept"] & judged["reject"] | set(_clashing(accepted))
    for own in complete.values():
        disputed |= judged["accept"] - own
    true = added([[v for v in row.values if _meaning(v) not in disputed] for row in accepted])
    false = judged["reject"] - judged["accept"] - judged["ignore"]
    has_gaps = disputed or judged["ignore"] or any(row.info.partial for row in rows)
    rejected = [value for row in rows for value in row.values if _meaning(value) in false]
    is_unreviewed = any(row.info.unreviewed for row in rows)
    return Truth(true, rejected, bool(complete) and not has_gaps, is_unreviewed)


def _meaning(value: Extraction) -> Hashable:
    name, spelling = value.attribute.casefold(), normal_form(value.value)
    return value.start, value.end, name, spelling, value.subject


def _clashing(rows: Sequence[StoredRow]) -> Iterator[Hashable]:
    """Yields the overlapping spans on which two annotations of one text disagree."""
    spans = [(v, n) for n, row in enumerate(rows) if row.info.answer for v in row.values if v.end]
    clusters: list[dict[Hashable, set[int]]] = []  # of overlapping spans, the rows that have each
    covered_to = 0
    for span, number in sorted(spans, key=lambda pair: pair[0].start or 0):
        if (span.start or 0) >= covered_to:
            clusters.append(defaultdict(set))
        clusters[-1][_meaning(span)].add(number)
        covered_to = max(covered_to, span.end or 0)
    for cluster in clusters:
        if len(set(map(frozenset, cluster.values()))) > 1:
            yield from cluster
