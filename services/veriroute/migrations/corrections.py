"""Up to format 2, ingest kept each task's corrections among a document's rows of verdicts.

It also kept traces of those values' `mentions` in earlier texts, by which their offsets followed.
"""

from collections import defaultdict
from collections.abc import Iterator

import msgspec
from msgspec.structs import replace

from veriroute.core.answers.anchors import follow, mentions_of
from veriroute.messages.candidates import Candidate
from veriroute.messages.evidence import Evidence
from veriroute.messages.identity import digest
from veriroute.migrations.places import Places, Seen, earlier_span
from veriroute.migrations.step import Plain, Upgrade, plain

DOCUMENTS = plain("ingest", "documents")


def take_correction(record: Plain, upgrade: Upgrade) -> None:
    """Files an unread correction with its document."""
    if entry := upgrade.state.get(DOCUMENTS, record["doc_id"]):
        share = {"task": record["task"], "packs": [msgspec.msgpack.encode(record["verdicts"])]}
        entry.setdefault("collected", []).append(share)
        upgrade.state.put(DOCUMENTS, record["doc_id"], entry)


def typed_values(entry: Plain, places: Places) -> Iterator[tuple[Evidence, Seen]]:
    """Yields each typed value with its author. A row without a verdict withdrew its value."""
    standing: dict[tuple[str, str], list[Plain]] = defaultdict(list)
    for task, row in _rows(entry):
        if task:
            own = standing[task, row["value"]]
            own[:] = [*own, row] if row["verdict"] else []
    for (task, _), rows in standing.items():
        for row in rows:
            if seen := _typed(row, entry, places):
                yield msgspec.convert(row | {"candidate": "", "task": task}, Evidence), seen


def keep_rows(doc_id: str, entry: Plain, upgrade: Upgrade) -> Plain:
    """Ingest keeps the verdicts that no task gave, and the resolver logs them when they next come.

    One whose offsets are an earlier text's is `placed` where its words are now.
    """
    entry["collected"] = [share for share in entry.get("collected", []) if not share.get("task")]
    if entry.get("mentions") and (text := upgrade.texts.read(entry.get("revision", ""))):
        for _, row in _rows(entry):
            seen = earlier_span(row, entry) if _has_moved(row, text) else None
            anchor = seen.shown.anchor if seen else None
            if anchor and (now := follow(anchor, mentions_of(anchor.words, text))):
                span = now.words, now.start, now.start + len(now.words)
                entry.setdefault("placed", {})[_key_of(row)] = span
    entry.pop("mentions", None)
    return entry


def _typed(row: Plain, entry: Plain, places: Places) -> Seen | None:
    """Places a typed value. It takes its line from the candidate that it replaced."""
    if _has_moved(row, places.text):
        return earlier_span(row, entry)
    tally, replaced = places.scored.tally, row.get("candidate") or ""
    typed = msgspec.convert(row | {"id": ""}, Candidate)
    named = places.candidates.get(places.current_id(replaced))
    if named is None and (lost := places.find(replaced)):
        return Seen(lost.revision, replace(places.display.value(typed), lines=lost.shown.lines))
    if named and places.display.is_a_cell(typed.attribute):
        typed.item = named.item
    is_field = typed.attribute in tally.usually_filled or any(
        (one.attribute, one.item) == (typed.attribute, typed.item) and one.field is not None
        for one in tally.candidates
    )
    single = is_field and not row.get("besides")
    return Seen(tally.revision, replace(places.display.value(typed), single=single))


def _has_moved(row: Plain, text: str) -> bool:
    return "start" in row and not text.startswith(row["value"], row["start"])


def _key_of(row: Plain) -> str:
    own = [row.get(key, "") for key in ("start", "end", "attribute", "value", "agent", "person")]
    more = [row.get("subject", ""), row.get("candidate", "")]
    return digest(*own, *(more if any(more) else ()))


def _rows(entry: Plain) -> Iterator[tuple[str | None, Plain]]:
    """Yields each row of verdicts with its task, if it has one."""
    for share in entry.get("collected", []):
        for pack in share.get("packs", []):
            yield from ((share.get("task"), row) for row in msgspec.msgpack.decode(pack))
