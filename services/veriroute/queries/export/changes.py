"""What was accepted, changed or withdrawn since an earlier export."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from veriroute.core.output.selection import Change, DocumentFacts, Selection
from veriroute.core.output.values import accepted_values, types_in
from veriroute.errors import VerirouteError
from veriroute.messages.candidates import Tally
from veriroute.resolver.history import (
    Cursor,
    History,
    LogPlace,
    histories_after,
    leads_to,
    present_cursor,
)
from veriroute.resolver.tables import CASES, Case
from veriroute.runtime.home import Home
from veriroute.service.state import View

START = "0"

_Log = list[tuple[int, History]]  # a document's entries, each with its shard's place in the cursor

_POSITION = re.compile(r"(\d{1,15})\.(\d{1,15})")
_AFRESH = f"Empty your copy, and start again with the cursor {START}"


class BadCursorError(VerirouteError):
    pass


def documents_in(
    home: Home, selection: Selection, doc_id: str | None = None, by_value: bool = False
) -> tuple[Iterator[DocumentFacts], str]:
    """What an export holds, and the cursor from which the next one goes on.

    The cursor is read first, so a change during the export may come twice, but is never missed.
    """
    view = home.view
    present = present_cursor(home.view)
    scope = selection.scope(doc_id) + "v" * by_value
    cases = (case for _, case in view.scan(CASES)) if doc_id is None else view.each(CASES, doc_id)
    documents: Iterator[DocumentFacts] = (_document(home, case) for case in cases)
    if selection.since in (None, START):
        documents = filter(selection.covers, documents)
        if selection.since:
            documents = (_as_new(one, selection, by_value) for one in documents)
    else:
        logged = _logged_after(home, _cursor_in(selection.since or "", scope, view))
        logged = {name: logged[name] for name in sorted(logged) if doc_id in (None, name)}
        if by_value:
            documents = _by_value(documents if logged else iter(()), logged, selection)
        else:
            changed = (_changed(home, name, own, selection) for name, own in logged.items())
            documents = (one for one in changed if one)
    return documents, "-".join(f"{one.began}.{one.changes}" for one in present) + f"_{scope}"


def _cursor_in(text: str, scope: str, view: View) -> Cursor:
    places, _, given_for = text.strip().partition("_")
    found = [_POSITION.fullmatch(part) for part in places.split("-")]
    if not all(found):
        raise BadCursorError(f"{text[:80]!r} is no export's cursor; the first one is {START}")
    cursor = tuple(LogPlace(int(one[1]), int(one[2])) for one in found if one)
    if not leads_to(cursor, view):
        raise BadCursorError(
            f"the cursor is from another home, or from after a backup that was restored. {_AFRESH}"
        )
    if given_for not in ("", scope):
        raise BadCursorError(
            "the cursor is from an export with other filters, so rows would be missed. Pass the "
            "same `category`, `attribute` and `ready`, or else start a new copy with the cursor "
            + START
        )
    return cursor


def _logged_after(home: Home, cursor: Cursor) -> dict[str, _Log]:
    """A document that was deleted and has come back has several entries."""
    logged = defaultdict(list)
    for since, history in histories_after(home.view, cursor):
        if history.forgotten > since:
            raise BadCursorError(
                f"document {history.doc_id!r} has had too many withdrawals since the cursor to "
                f"list them. {_AFRESH}"
            )
        if history.shaped > since:
            logged[history.doc_id].append((since, history))
    return logged


def _document(home: Home, case: Case) -> DocumentFacts:
    tally = case.scored.tally
    text = partial(home.texts.read, tally.revision)
    contract = home.settings.contract(tally.category)
    return DocumentFacts(tally, case.facts(), text, contract=contract, readiness=case.readiness)


def _as_new(document: DocumentFacts, selection: Selection, by_value: bool) -> DocumentFacts:
    if by_value:
        ids = _value_ids(document, selection)
    else:
        ids = [fact.id for fact in selection.facts_of(document)]
    return replace(document, change="accepted", changes=dict.fromkeys(ids, "accepted"))


def _value_ids(document: DocumentFacts, selection: Selection) -> list[str]:
    return [
        key for key, _ in accepted_values(selection.facts_of(document), types_in(document.tally))
    ]


def _by_value(
    documents: Iterator[DocumentFacts], logged: dict[str, _Log], selection: Selection
) -> Iterator[DocumentFacts]:
    """Yields every document with its values' changes, since a value's row lists all of them."""
    dropped = {
        value_id
        for own in logged.values()
        for since, history in own
        for value_id, at in history.dropped.items()
        if at > since
    }
    for document in documents:
        own, covered = logged.get(document.tally.doc_id, []), selection.covers(document)
        ids = _value_ids(document, selection) if own else []
        if not covered:
            dropped.update(ids)
            continue
        is_new = any(one.arrived > since for since, one in own)
        change: Change = "accepted" if is_new else "changed"
        yield replace(document, change=change, changes=dict.fromkeys(ids, change))
    yield replace(_empty(""), change="withdrawn", changes=dict.fromkeys(dropped, "withdrawn"))


def _empty(doc_id: str) -> DocumentFacts:
    return DocumentFacts(Tally(doc_id=doc_id, revision=""), [], lambda: None)


def _changed(home: Home, doc_id: str, logged: _Log, selection: Selection) -> DocumentFacts | None:
    """The log says which facts to tell of, and the case how they stand now."""
    case = home.view.get(CASES, doc_id)
    document = _document(home, case) if case else _empty(doc_id)
    flipped = {i for since, one in logged for i, at in one.flipped.items() if at > since}
    altered = {i for since, one in logged for i, at in one.altered.items() if at > since}
    covered = case is not None and selection.covers(document)
    readied = selection.ready and any(one.readied > since for since, one in logged)
    if case and not (covered or readied) and all(h.recategorised <= since for since, h in logged):
        return None
    arrived = readied or any(one.arrived > since for since, one in logged)
    if readied:  # all its facts come and go with it
        flipped.update(fact.id for fact in document.facts if fact.accepted)
    unwanted = {fact.id for fact in document.facts if not selection.names(fact.attribute)}
    changes: dict[str, Change] = dict.fromkeys(sorted((flipped | altered) - unwanted), "withdrawn")
    for fact in selection.facts_of(document) if covered else ():
        if arrived or fact.id in flipped:
            changes[fact.id] = "accepted"
        elif fact.id in altered:
            changes[fact.id] = "changed"
    if not covered:
        return replace(_empty(doc_id), change="withdrawn", changes=changes)
    return replace(document, change="accepted" if arrived else "changed", changes=changes)
