"""A report's or the gold's rows as a document keeps them, and the one answer that they make."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass

import msgspec

from veriroute.inputs.combining import Answer, Sections, added, repeats, sections_of, voted
from veriroute.messages.records import RowInfo
from veriroute.messages.values import Extraction

unpack_row = msgspec.msgpack.Decoder(tuple[RowInfo, list[Extraction]]).decode

_LOOK_BACK = 50  # earlier answers, among which the one that is repeated is looked for


def pack_row(row: RowInfo, values: Sequence[Extraction]) -> bytes:
    return msgspec.msgpack.encode((row, values))


@dataclass
class StoredRow:
    """One answer, or all of a file's rows of one value each that say the same of themselves."""

    source: str
    info: RowInfo
    values: Answer


def one_answer(rows: Sequence[StoredRow], several: str | None) -> Answer:
    """`several` is the user's word that the rows are "samples" or "parts"."""
    if len(rows) == 1:
        return rows[0].values
    parts = _grouped(sorted(rows, key=lambda row: row.info.part or 0), lambda row: row.info.part)
    return added(
        [
            voted([_of_sample(own, several) for own in _grouped(part, lambda row: row.info.sample)])
            for part in parts
        ]
    )


def _of_sample(rows: list[StoredRow], several: str | None) -> Answer:
    answers = [row.values for row in rows]
    if several or len(rows) == 1:
        return (voted if several == "samples" else added)(answers)
    sections = list(map(sections_of, answers))
    has_lists = [any(section.is_list for section in own) for own in sections]
    groups: list[list[int]] = []
    for index in range(len(rows)):
        alike = (g for g in reversed(groups[-_LOOK_BACK:]) if _repeats(rows, sections, g, index))
        if group := next(alike, None):
            group.append(index)
        else:
            groups.append([index])
    # Where most answers repeat each other, one that differs in all is still a sample.
    if 2 * max(map(len, groups)) > len(rows) and not any(has_lists):
        groups = [list(range(len(rows)))]
    # Pages without lists look like samples, so there a value on one page must not be outvoted.
    return added(
        [
            voted([answers[n] for n in group], may_drop=all(has_lists[n] for n in group))
            for group in groups
        ]
    )


def _repeats(rows: list[StoredRow], sections: list[Sections], group: list[int], index: int) -> bool:
    fullest = max(group[-_LOOK_BACK:], key=lambda n: len(rows[n].values))
    roles = {rows[n].info.role for n in (fullest, index)}
    if "part" in roles:
        return False
    if "record" in roles:
        return _cells(rows[fullest]) == _cells(rows[index])
    return repeats(sections[fullest], sections[index])


def _cells(row: StoredRow) -> list[tuple[str, str]]:
    return [(value.attribute, value.value) for value in row.values]


def _grouped(
    rows: Iterable[StoredRow], key: Callable[[StoredRow], Hashable]
) -> Iterable[list[StoredRow]]:
    groups = defaultdict(list)
    for row in rows:
        groups[key(row)].append(row)
    return groups.values()
