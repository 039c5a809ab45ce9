"""Names that differ only in style, such as invoice_total and invoiceTotal, are one attribute."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import lru_cache
from typing import TypeVar

from msgspec.structs import replace

from veriroute.messages.candidates import Snapshot
from veriroute.messages.values import Extraction

GOLD = ""  # in place of a system's name

Value = TypeVar("Value", bound=Extraction)


def words_in(key: str) -> list[str]:
    """Splits a key into words, alike for invoice_total, invoiceTotal and Invoice Total."""
    return re.sub(r"(?<=[a-z\d])(?=[A-Z])|[-_]", " ", key).casefold().split()


@lru_cache(maxsize=1 << 14)
def key_form(name: str) -> str:
    return "".join(words_in(name)) or name


def authored(snapshot: Snapshot) -> Iterator[tuple[str, list[Extraction]]]:
    """Each system's rows, and the gold's."""
    yield from snapshot.reports.items()
    yield GOLD, snapshot.gold or []


def names_in(snapshot: Snapshot) -> set[str]:
    names = {value.attribute for _, values in authored(snapshot) for value in values}
    return names.union(verdict.attribute for verdict in snapshot.collected)


def usual_names(snapshots: Iterable[Snapshot], known: Collection[str]) -> dict[str, str]:
    """Maps each variant of a name to the `known` one, else the gold's, else that of most systems.

    Spellings differ in meaning if one object has both, as n and N, or if most systems use both.
    """
    users: dict[str, set[str | None]] = defaultdict(set)
    uses, distinct = Counter[str](), set[str]()
    for snapshot in snapshots:
        for verdict in snapshot.collected:
            users[verdict.attribute].add(None)
        for author, own in authored(snapshot):
            for name in {one.attribute for one in own}:
                users[name].add(author)
                uses[name] += 1
            keys = Counter(map(key_form, {one.attribute for one in own if one.start is None}))
            distinct.update(form for form, count in keys.items() if count > 1)
    alike = defaultdict(set)
    for name in {*users, *known}:
        alike[key_form(name)].add(name)
    renamed: dict[str, str] = {}
    for form, names in alike.items():
        spellings = Counter(author for name in names for author in users[name] if author)
        if form in distinct or 2 * sum(n > 1 for n in spellings.values()) > len(spellings):
            continue
        usual = max(
            (one in known, GOLD in users[one], len(users[one]), uses[one], one) for one in names
        )[-1]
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
