"""Reports, gold and verdicts in which what a row said of itself stood among its values.

A NUL stood for an attribute or a value that was not given, and `hints` held the rest.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, get_args

import msgspec
from msgspec.structs import replace

from veriroute.inputs.stored import pack_row
from veriroute.messages import decode
from veriroute.messages.base import Message
from veriroute.messages.records import Gold, Report, RowInfo, Unit
from veriroute.messages.values import Extraction
from veriroute.migrations.step import Plain, Upgrade

_UNSTATED = "\0"
_COLUMNS = "attribute", "value", "start", "end", "line", "subject", "score", "kind", "path", "hints"


def repack(doc_id: str, entry: Plain, upgrade: Upgrade) -> Plain:
    """A pack was a list of arrays, each without the defaults at its end."""
    shares = [share for own in entry.get("reports", {}).values() for share in own]
    for share in (*shares, *entry.get("gold", [])):
        olds = (
            [dict(zip(_COLUMNS, cells, strict=False)) for cells in msgspec.msgpack.decode(pack)]
            for pack in share.get("packs", [])
        )
        share["packs"] = [pack_row(*row) for old in olds for row in _rows(old)]
    for share in entry.get("collected", []):
        packs = map(msgspec.msgpack.decode, share.get("packs", []))
        share["packs"] = [msgspec.msgpack.encode(list(map(_stated, old))) for old in packs]
    for share in (*shares, *entry.get("gold", []), *entry.get("collected", [])):
        share["size"] = sum(map(len, share["packs"]))
    return entry


def is_old(record: Plain) -> bool:
    """Tells whether a record has the old layout. Records that producers posted never had it."""
    if record.get("type") == "Collected":
        return any(one != _stated(one) for one in record.get("verdicts", []))
    is_filed = record.get("type") in ("Report", "Gold") and record.get("origin") is not None
    return is_filed and "row" not in record


def change(record: Plain, upgrade: Upgrade) -> Iterable[Message]:
    if record["type"] == "Collected":
        yield decode(
            msgspec.json.encode(record | {"verdicts": [*map(_stated, record["verdicts"])]})
        )
        return
    key = "extractions" if record["type"] == "Report" else "values"
    empty = decode(msgspec.json.encode(record | {key: []}))
    assert isinstance(empty, Report | Gold)
    for info, values in _rows(record.get(key, [])):
        yield replace(empty, row=info, **{key: values})


def _stated(value: Plain) -> Plain:
    return {key: cell for key, cell in value.items() if cell != _UNSTATED and key != "hints"}


def _rows(old: list[Plain]) -> Iterator[tuple[RowInfo, list[Extraction]]]:
    """Several objects of one system added up, and they still do until their file is read again."""
    marks = [one for one in old if one["attribute"] == _UNSTATED]
    said = {mark.get("line"): _of_mark(mark) for mark in marks if mark.get("line")}
    rows: dict[RowInfo, list[Extraction]] = defaultdict(list, {_of_mark(m): [] for m in marks})
    plain = RowInfo(failed=any("failed" in mark.get("hints", ()) for mark in marks))
    for one in (one for one in old if one["attribute"] != _UNSTATED):
        hints: list[Any] = one.get("hints", [])
        value = msgspec.convert(_stated(one) | {"continues": "continues" in hints}, Extraction)
        info = said.get(value.line, plain)
        is_listed = value.line is not None and int in map(type, value.path)
        is_rejected, is_unsure = "rejected" in hints, "unsure" in hints
        own = replace(
            info,
            answer=(value.line, 0) if is_listed else info.answer,
            doubtful=(str((value.path or [value.attribute])[0]),) * ("doubtful" in hints),
            unit=next((hint for hint in hints if hint in get_args(Unit)), None),
            decision="reject" if is_rejected else "ignore" if is_unsure else "accept",
        )
        rows[own].append(value)
    yield from rows.items() or [(RowInfo(), [])]


def _of_mark(mark: Plain) -> RowInfo:
    hints = mark.get("hints", ())
    return RowInfo(
        answer=(mark["line"], 0) if mark.get("line") else None,
        annotator=mark.get("subject"),
        failed="failed" in hints or not hints,
        binary="partial" in hints,
        partial="lost" in hints,
    )
