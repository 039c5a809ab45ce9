"""Attribute names that differ only in letter case are one attribute."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import TypeVar

from msgspec.structs import replace

from veriroute.messages.candidates import Snapshot
from veriroute.messages.values import Extraction

GOLD = ""  # in place of a system's name

Value = TypeVar("Value", bound=Extraction)


def words_in(key: str) -> list[str]:
    """The same for invoice_total, invoiceTotal and Invoice Total."""
    return re.sub(r"(?<=[a-z\d])(?=[A-Z])|[-_]", " ", key).casefold().split()


def authored(snapshot: Snapshot) -> Iterator[tuple[str, list[Extraction]]]:
    """Each system's rows, and the gold's."""
    yield from snapshot.reports.items()
    yield GOLD, snapshot.gold or []


def names_in(snapshot: Snapshot) -> set[str]:
    names = {value.attribute for _, values in authored(snapshot) for value in values}
    return names.union(verdict.attribute for verdict in snapshot.collected)


def usual_names(snapshots: Iterable[Snapshot], known: Collection[str]) -> dict[str, str]:
    """For each other spelling the one that is `known`, else the gold's, else most systems'."""
    uses: set[tuple[str | None, str]] = set()
    for snapshot in snapshots:
        uses.update((author, one.attribute) for author, own in authored(snapshot) for one in own)
        uses.update((None, verdict.attribute) for verdict in snapshot.collected)
    users = Counter(name for author, name in uses if author)
    alike = defaultdict(set)
    for name in {name for _, name in uses}.union(known):
        alike[name.casefold()].add(name)
    renamed: dict[str, str] = {}
    for names in alike.values():
        usual = max(
            names, key=lambda name: (name in known, (GOLD, name) in uses, users[name], name)
        )
        renamed |= {name: usual for name in names if name != usual and name not in known}
    return dict(sorted(renamed.items()))


def with_names(snapshot: Snapshot, renamed: Mapping[str, str]) -> Snapshot:
    if not renamed:
        return snapshot

    def rename(value: Value) -> Value:
        if (name := renamed.get(value.attribute)) is None:
            return value
        steps = iter(name.split("."))
        path = tuple(
            step if isinstance(step, int) else ".".join(next(steps) for _ in step.split("."))
            for step in value.path
        )
        return replace(value, attribute=name, path=path)

    return replace(
        snapshot,
        reports={system: list(map(rename, own)) for system, own in snapshot.reports.items()},
        gold=None if snapshot.gold is None else list(map(rename, snapshot.gold)),
        rejected=list(map(rename, snapshot.rejected)),
        collected=list(map(rename, snapshot.collected)),
    )
