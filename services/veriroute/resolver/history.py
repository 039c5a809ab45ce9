"""The change log: each document's latest change in order, and when each of its facts changed.

A shard numbers its changes, and a reader keeps its place in each shard as a cursor. The log
holds ids and no values, so a deleted document's entry can stay to tell of its withdrawal.
"""

from collections.abc import Iterator
from typing import NamedTuple, Self

from msgspec import Struct
from msgspec.structs import replace

from veriroute.core.output.values import accepted_values, types_in
from veriroute.messages.base import Part
from veriroute.messages.facts import Fact
from veriroute.messages.profile import ValueType
from veriroute.resolver.case import Case
from veriroute.resolver.tables import OWNER
from veriroute.service import Turn
from veriroute.service.state import State, Table, View

_MOST_WITHDRAWN = 5000  # or a document that is edited for ever would grow for ever


class LogPlace(Struct, frozen=True):
    """`began` names the run of the resolver that wrote the change."""

    began: int = 0
    changes: int = 0


class Run:
    """One life of the resolver, named by when it first wrote.

    After a backup is restored, the same numbers go to other changes, but never in the same run.
    """

    began = 0


class History(Part):
    """The numbers of a document's changes. Confidences that only moved are not among them.

    By id, `flipped` is when a fact was last accepted or withdrawn, and `altered` when its row last
    changed. Those accepted when the document `arrived` are in neither. `shaped` is its last change
    as a fused document, and `readied` when it last became ready or stopped being so. Withdrawals
    up to `forgotten` are no longer listed. `dropped` has when it last lost a value, by its id.
    """

    doc_id: str
    arrived: int = 0
    shaped: int = 0
    recategorised: int = 0
    readied: int = 0
    flipped: dict[str, int] = {}
    altered: dict[str, int] = {}
    forgotten: int = 0
    dropped: dict[str, int] = {}


Cursor = tuple[LogPlace, ...]

HEAD = Table(OWNER, "log-head", LogPlace)  # one row per shard, "all"
LOG = Table(OWNER, "log", History)  # by the number of the document's latest change
ENDED = Table(OWNER, "log-runs", int)  # the number of each earlier run's last change


def present_cursor(view: View) -> Cursor:
    return tuple(shard.get(HEAD, "all") or LogPlace() for shard in view.split(OWNER))


def leads_to(cursor: Cursor, view: View) -> bool:
    """Tells whether a cursor is of this log, and not another deployment's or a lost future's."""
    shards = list(view.split(OWNER))
    return len(cursor) == len(shards) and all(map(_was_reached, cursor, shards))


def _was_reached(place: LogPlace, shard: State) -> bool:
    head = shard.get(HEAD, "all") or LogPlace()
    last = head.changes if place.began == head.began else shard.get(ENDED, _key(place.began))
    return place.changes <= (last or 0)


def histories_after(view: View, cursor: Cursor) -> Iterator[tuple[int, History]]:
    """Yields later changes, each with its shard's position. One that changes meanwhile recurs."""
    for shard, position in zip(view.split(OWNER), cursor, strict=True):
        for _, history in shard.scan(LOG, _key(position.changes)):
            yield position.changes, history


class _Exported(NamedTuple):
    """What exports show of a case, apart from its confidences."""

    category: str | None
    accepted: dict[str, Fact]
    shape: object
    types: dict[str, ValueType]
    ready: bool = False

    @classmethod
    def of(cls, case: Case) -> Self:
        tally, accepted = case.scored.tally, (fact for fact in case.facts() if fact.accepted)
        return cls(
            tally.category,
            {f.id: replace(f, confidence=0.0, calibrated=False, model=0) for f in accepted},
            (tally.blanks, tally.key_order, [(one.path, one.kind) for one in tally.candidates]),
            types_in(tally),
            case.readiness.ready,
        )

    def values(self) -> set[str]:
        return {value_id for value_id, _ in accepted_values(self.accepted.values(), self.types)}


class ChangeLog:
    """One turn's writing. Call `watch` before a case changes, and `append` once it has."""

    def __init__(self, turn: Turn, run: Run) -> None:
        self._turn, self._run = turn, run
        self._before: dict[str, _Exported | None] = {}

    def watch(self, doc_id: str, present: Case | None) -> None:
        if doc_id not in self._before:
            self._before[doc_id] = _Exported.of(present) if present else None

    def append(self, case: Case, *, gone: bool = False) -> None:
        state, doc_id = self._turn.state, case.scored.doc_id
        head = state.get(HEAD, "all") or LogPlace()
        self._run.began = began = self._run.began or max(int(self._turn.now * 1000), head.began + 1)
        if head.began not in (0, began):
            state.put(ENDED, _key(head.began), head.changes)
        number, history = head.changes + 1, History(doc_id)
        if case.logged:
            history = state.get(LOG, _key(case.logged)) or history
            state.put(LOG, _key(case.logged), None)
        if before := self._before.pop(doc_id):
            after = _Exported(None, {}, None, {}) if gone else _Exported.of(case)
            _note_differences(history, before, after, number)
        elif not gone:
            history.arrived = history.shaped = number
        case.logged = number
        state.put(LOG, _key(number), history)
        state.put(HEAD, "all", LogPlace(began, number))


def _note_differences(history: History, before: _Exported, after: _Exported, number: int) -> None:
    if before == after:
        return
    history.shaped = number
    if before.category != after.category:
        history.recategorised = number
    if before.ready != after.ready:
        history.readied = number
    for fact_id in sorted(before.accepted.keys() ^ after.accepted.keys()):
        history.flipped[fact_id] = number
        history.altered.pop(fact_id, None)
    for fact_id, fact in after.accepted.items():
        if before.accepted.get(fact_id, fact) != fact:
            history.altered[fact_id] = number
    withdrawn = (one for one in history.flipped.items() if one[0] not in after.accepted)
    earlier = sorted((at, fact_id) for fact_id, at in withdrawn if at < number)
    for at, fact_id in earlier[:-_MOST_WITHDRAWN]:
        history.forgotten = at
        del history.flipped[fact_id]
    held = after.values()
    dropped = history.dropped | dict.fromkeys(sorted(before.values() - held), number)
    history.dropped = {
        k: at for k, at in dropped.items() if at > history.forgotten and k not in held
    }


def _key(number: int) -> str:
    return f"{number:015}"
