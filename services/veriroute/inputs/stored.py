"""A report's or the gold's rows as a document keeps them, and the one answer that they make."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass

import msgspec

from veriroute.inputs.combining import Answer, added, merged, voted
from veriroute.messages.records import RowInfo
from veriroute.messages.values import Extraction

unpack_row = msgspec.msgpack.Decoder(tuple[RowInfo, list[Extraction]]).decode


def pack_row(row: RowInfo, values: Sequence[Extraction]) -> bytes:
    return msgspec.msgpack.encode((row, values))


@dataclass
class StoredRow:
    """One answer, or all of a file's rows of one value each that say the same of themselves."""

    source: str
    info: RowInfo
    values: Answer


def one_answer(rows: Sequence[StoredRow], several: str | None) -> Answer:
    """Combines a system's rows. `several` is the setting that calls them "samples" or "parts"."""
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
    answers, roles = [row.values for row in rows], {row.info.role for row in rows}
    if several or len(rows) == 1:
        return (voted if several == "samples" else added)(answers)
    if roles == {"record"}:
        # A table's rows may share most cells and still be several things, as an invoice's lines.
        alike = Counter(tuple([(v.attribute, v.value) for v in own]) for own in answers)
        return (voted if 2 * max(alike.values()) > len(rows) else added)(answers)
    return added(answers) if "part" in roles else merged(answers)


def _grouped(
    rows: Iterable[StoredRow], key: Callable[[StoredRow], Hashable]
) -> Iterable[list[StoredRow]]:
    groups = defaultdict(list)
    for row in rows:
        groups[key(row)].append(row)
    return groups.values()
