"""A page of the facts that match a search, and their total, from the index."""

import base64
import sqlite3
from dataclasses import dataclass
from typing import Literal

import msgspec

from veriroute.inputs.fields import BadRowError
from veriroute.messages.facts import Basis, Fact
from veriroute.messages.identity import attribute_name
from veriroute.runtime.index import FactIndex, has_trigrams
from veriroute.runtime.index_rows import searchable, unpacked

Show = Literal["accepted", "rejected", "disputed", "all"]
Sort = Literal["document", "confidence", "-confidence"]

# Up to so many matches are fetched and sorted. Past that they are common, and reading all facts
# in order soon fills a page.
FEW = 10_000

_ACCEPTED: dict[Show, str] = {"accepted": "1", "rejected": "0", "disputed": "0, 1", "all": "0, 1"}
_NAMED = "SELECT number FROM names WHERE name = :name"
_IN_DOCUMENT = "SELECT number FROM facts WHERE doc_id = :doc_id"
_WITH_TRIGRAMS = "SELECT rowid AS number FROM trigrams WHERE trigrams MATCH :trigrams"

_Place = tuple[Sort, str | float, str]


class FactPage(msgspec.Struct):
    """Pass `next` as `cursor` until it is null.

    `total` counts the matches on all pages. For very common words it stops, and is not `exact`.
    """

    facts: list[Fact]
    next: str | None
    total: int
    exact: bool


@dataclass(frozen=True)
class Search:
    """`text` is the id of a fact or an item, or words that must all be found.

    They are looked for in every spelling of the value, its subject, attribute and document's name.
    """

    show: Show = "accepted"
    text: str = ""
    attribute: str | None = None
    doc_id: str | None = None
    basis: Basis | None = None
    system: str | None = None
    sort: Sort = "document"

    def page(self, index: FactIndex, cursor: str | None, limit: int, few: int = FEW) -> FactPage:
        after = _place_in(cursor, self.sort) if cursor else None
        with index.current() as db:
            query = _Query(self, db, few)
            rows, (total, exact) = query.rows(after, limit + 1), query.total()
        more = _cursor_at((self.sort, *rows[limit - 1][1:])) if len(rows) > limit else None
        return FactPage([unpacked(fact) for fact, *_ in rows[:limit]], more, total, exact)


class _Query:
    """The user's text reaches SQLite only as parameters."""

    def __init__(self, search: Search, db: sqlite3.Connection, few: int) -> None:
        self._search, self._db, self._few = search, db, few
        self._values: dict[str, object] = {
            "name": search.text.strip().lower(),
            "doc_id": search.doc_id,
            "attribute": search.attribute and attribute_name(search.attribute),
            "basis": search.basis,
            "system": search.system,
        }
        filters = {
            "basis = 'disputed'": search.show == "disputed",
            "attribute = :attribute": search.attribute,
            "basis = :basis": search.basis,
            ":system IN (SELECT value FROM json_each(systems))": search.system,
        }
        self._shown = f"accepted IN ({_ACCEPTED[search.show]})"
        self._filters = [test for test, given in filters.items() if given]
        self._kinds = f"FROM kinds WHERE {' AND '.join([self._shown, *self._filters])}"
        self._tests: list[str] = []
        # Each of these gives the numbers of some facts, among which are all that match.
        self._sources: list[str] = []
        if search.doc_id is not None:
            self._tests.append("doc_id = :doc_id")
            self._sources.append(_IN_DOCUMENT)
        if self._count(_NAMED):
            self._tests.append(f"number IN ({_NAMED})")
            self._sources.append(_NAMED)
        else:
            self._require_words(searchable(search.text).split())
        if self._filters:
            self._sources.append(
                f"SELECT number FROM facts WHERE kind IN (SELECT kind {self._kinds})"
            )
        self._narrow = next((one for one in self._sources if self._count(one) <= few), None)

    def rows(self, after: _Place | None, limit: int) -> list[tuple[bytes, str | float, str]]:
        sort = self._search.sort
        first, second = ("doc_id", "place") if sort == "document" else ("confidence", "id")
        beyond, way = ("<", "DESC") if sort.startswith("-") else (">", "ASC")
        matches = self._matches(self._narrow)
        if after:
            matches += f" AND ({first}, {second}) {beyond} (:first, :second)"
            self._values |= {"first": after[1], "second": after[2]}
        order = f"ORDER BY {first} {way}, {second} {way} LIMIT {limit}"
        return self._ask(f"SELECT fact, {first}, {second} {matches} {order}").fetchall()

    def total(self) -> tuple[int, bool]:
        if not self._tests:
            (total,) = self._ask(f"SELECT sum(facts) {self._kinds}").fetchone()
            return total or 0, True
        source = self._narrow or (_WITH_TRIGRAMS if _WITH_TRIGRAMS in self._sources else None)
        total = self._count(f"SELECT 1 {self._matches(source, in_order=False)}")
        return min(total, self._few), total <= self._few

    def _require_words(self, words: list[str]) -> None:
        self._values |= {f"word{n}": word for n, word in enumerate(words)}
        self._tests += [f"instr(words, :word{n})" for n in range(len(words))]
        trigrams = {word[at : at + 3] for word in words for at in range(len(word) - 2)}
        if trigrams and has_trigrams(self._db):
            quoted = (trigram.replace('"', '""') for trigram in sorted(trigrams))
            self._values["trigrams"] = " ".join(f'"{trigram}"' for trigram in quoted)
            self._sources.append(_WITH_TRIGRAMS)

    def _matches(self, source: str | None, *, in_order: bool = True) -> str:
        """The plan is spelled out, since SQLite cannot know which source is narrow."""
        tests, by_kind = [self._shown, *self._tests], f"kind IN (SELECT kind {self._kinds})"
        if source:
            facts = f"({source}) CROSS JOIN facts NOT INDEXED USING (number)"
        elif not in_order:  # an old SQLite refuses an index that is of no use
            facts = "facts"
        elif self._search.sort == "document":
            facts = "facts INDEXED BY by_document"
        elif self._filters and not self._tests:  # each kind's first few are merged
            return f"FROM facts INDEXED BY by_kind WHERE {by_kind}"
        else:
            facts = "facts INDEXED BY by_confidence"
        return f"FROM {facts} WHERE {' AND '.join([*tests, by_kind] if self._filters else tests)}"

    def _count(self, select: str) -> int:
        (count,) = self._ask(f"SELECT count(*) FROM ({select} LIMIT {self._few + 1})").fetchone()
        return int(count)

    def _ask(self, sql: str) -> sqlite3.Cursor:
        return self._db.execute(sql, self._values)


def _cursor_at(place: tuple[object, ...]) -> str:
    return base64.urlsafe_b64encode(msgspec.json.encode(place)).decode()


def _place_in(cursor: str, sort: Sort) -> _Place:
    try:
        place = msgspec.json.decode(base64.urlsafe_b64decode(cursor), type=_Place)
    except (ValueError, msgspec.DecodeError):
        place = None
    if place is None or place[0] != sort:
        raise BadRowError("`cursor` is not the `next` of an earlier page with this `sort`")
    return place
