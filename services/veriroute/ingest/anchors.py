"""Keeps collected verdicts and corrections on their words when the document changes.

Their offsets and fact ids are those of the document as it was, and nobody will give them again.
"""

from collections.abc import Callable, Iterator, Mapping
from itertools import islice

import msgspec
from msgspec.structs import replace

from veriroute.core.candidates.successors import Trace, mention_traces, successors
from veriroute.inputs.document import StoredDocument, unpack_verdicts
from veriroute.messages.values import CollectedVerdict

_MOST_MENTIONS = 1000


def remember_mentions(entry: StoredDocument, text: str, revision: str) -> None:
    """Call it with a text that is about to be replaced."""
    placed = [verdict for verdict in _verdicts(entry) if verdict.start is not None]
    places = {(verdict.value, verdict.start) for verdict in placed}
    standing = {verdict.value for verdict in placed if _stands(verdict, text)}
    fresh = [trace for value in sorted(standing) for trace in _mentions(value, text, revision)]
    renewed = {trace.id for trace in fresh if (trace.forms[0], trace.start) in places}
    needed = {
        (trace.revision, trace.forms)
        for trace in entry.mentions
        if (trace.forms[0], trace.start) in places and trace.id not in renewed
    }
    entry.mentions = [t for t in entry.mentions if (t.revision, t.forms) in needed] + fresh


def relocated(
    entry: StoredDocument, text: str, aliases: Callable[[], Mapping[str, str]]
) -> StoredDocument:
    """A copy whose verdicts have the present offsets and ids. `aliases` gives the latter."""
    named = any(verdict.candidate for verdict in _verdicts(entry))
    ids = aliases() if named else {}
    if not (entry.mentions or ids):
        return entry
    earlier: dict[tuple[str, str], list[Trace]] = {}
    for trace in entry.mentions:
        earlier.setdefault((trace.forms[0], trace.revision), []).append(trace)
    starts: dict[tuple[str, int | None], int | None] = {}
    for (value, _), olds in earlier.items():
        news = {trace.id: trace for trace in _mentions(value, text, entry.revision or "")}
        moved = successors(olds, list(news.values()))
        starts |= {(value, old.start): news[moved[old.id]].start for old in olds if old.id in moved}

    def move(verdict: CollectedVerdict) -> CollectedVerdict:
        verdict.candidate = ids.get(verdict.candidate or "", verdict.candidate)
        start = starts.get((verdict.value, verdict.start))
        if start is None or _stands(verdict, text):
            return verdict
        return replace(verdict, start=start, end=start + len(verdict.value))

    def repack(pack: bytes) -> bytes:
        return msgspec.msgpack.encode(list(map(move, unpack_verdicts(pack))))

    shares = [replace(share, packs=list(map(repack, share.packs))) for share in entry.collected]
    return replace(entry, collected=shares)


def _verdicts(entry: StoredDocument) -> Iterator[CollectedVerdict]:
    for share in entry.collected:
        for pack in share.packs:
            yield from unpack_verdicts(pack)


def _stands(verdict: CollectedVerdict, text: str) -> bool:
    return text[verdict.start : verdict.end] == verdict.value


def _mentions(value: str, text: str, revision: str) -> list[Trace]:
    return list(islice(mention_traces(value, text, revision), _MOST_MENTIONS))
