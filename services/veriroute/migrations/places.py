"""Up to format 2, verdicts and tasks named candidates by id. This finds what each id showed."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import compress
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from veriroute.core.answers.anchors import anchored, mention
from veriroute.core.answers.display import Display
from veriroute.core.answers.lines import lines_of
from veriroute.core.answers.matching import Matching, empty_field
from veriroute.ingest.tables import known_attributes
from veriroute.messages.answers import Line, Shown
from veriroute.messages.base import Part
from veriroute.messages.candidates import Candidate, Scored
from veriroute.messages.identity import digest, normal_form
from veriroute.migrations.step import Plain, Upgrade


class Trace(Part, kw_only=True):
    """A candidate that an edit or a rerun had removed, and that could return.

    Its attribute and first form are in lower case. `cells` are digests of all its item's cells.
    """

    id: str
    revision: str
    forms: list[str]
    attribute: str = ""
    subject: str | None = None
    start: int | None = None
    before: str = ""
    after: str = ""
    cells: tuple[str, ...] = ()


class Seen(NamedTuple):
    revision: str
    shown: Shown


class Places:
    """The places of one stored case. `scored` is its document in today's type, with old ids."""

    def __init__(self, case: Plain, upgrade: Upgrade) -> None:
        self.scored = msgspec.convert(case["scored"], Scored)
        self.scored.exists = self.scored.exists or _existence(self.scored)
        tally = self.scored.tally
        tally.candidates = list(map(_trimmed, tally.candidates))
        self.candidates = {one.id: one for one in tally.candidates}
        self._case, self._upgrade = case, upgrade

    def current_id(self, candidate_id: str) -> str:
        return str(self._case.get("aliases", {}).get(candidate_id, candidate_id))

    def find(self, candidate_id: str) -> Seen | None:
        """Finds what an id showed, or `None` if only the id was kept, as format 1 did."""
        key, revision = self.current_id(candidate_id), self.scored.tally.revision
        if candidate := self.candidates.get(key):
            return Seen(revision, self.display.value(candidate))
        if trace := self._lost.get(key):
            return Seen(trace.revision, self._as_shown(trace))
        fields = (empty_field(self.scored.doc_id, name) for name in self._attributes.values())
        return next((Seen(revision, self.display.value(c)) for c in fields if c.id == key), None)

    @cached_property
    def text(self) -> str:
        return self._upgrade.texts.read(self.scored.tally.revision) or ""

    @cached_property
    def matching(self) -> Matching:
        return Matching(self.scored, self.text, self._upgrade.settings)

    @cached_property
    def display(self) -> Display:
        """Lines are known by what the systems gave, since corrections are no longer candidates."""
        tally = self.scored.tally
        given = [bool(one.systems) for one in tally.candidates]
        tally = replace(tally, candidates=list(compress(tally.candidates, given)))
        return Display(self.text, lines_of(tally, list(compress(self.scored.priors, given))))

    @cached_property
    def _lost(self) -> dict[str, Trace]:
        return {one.id: one for one in msgspec.convert(self._case.get("lost", []), list[Trace])}

    @cached_property
    def _attributes(self) -> dict[str, str]:
        """Maps the attributes' names in lower case to their real spellings."""
        names = (*known_attributes(self._upgrade.view), *self.scored.tally.usually_filled)
        return {name.casefold(): name for name in names}

    def _as_shown(self, trace: Trace) -> Shown:
        attribute, value = self._attributes.get(trace.attribute, trace.attribute), trace.forms[0]
        shown = Shown(attribute=attribute, subject=trace.subject, value=value)
        if trace.start is None:
            # The text may still have its spelling.
            written = re.search(re.escape(value), self.text, re.IGNORECASE)
            shown.value, shown.lines = written[0] if written else value, self._lines(trace)
            return shown
        return _span(shown, trace, self._lost.values())

    def _lines(self, trace: Trace) -> list[Line]:
        if not trace.cells:
            return []
        owner = self._attributes.get(trace.attribute, trace.attribute).split(".")[:-1]
        items = list(dict.fromkeys(t.cells for t in self._lost.values() if t.cells))
        cells: dict[str, str] = {}
        for key in trace.cells:
            cells |= self._cells[key]
        return [Line(path=(*owner, items.index(trace.cells)), cells=cells)]

    @cached_property
    def _cells(self) -> dict[str, dict[str, str]]:
        """The attribute and value behind each digest of a cell."""
        cells: dict[str, dict[str, str]] = defaultdict(dict)
        for attribute, value in self._values():
            name = self._attributes.get(attribute, attribute)
            cells[digest(attribute, normal_form(value))[:8]] = {name: value}
        return cells

    def _values(self) -> Iterator[tuple[str, str]]:
        yield from ((one.attribute, one.forms[0]) for one in self._lost.values())
        yield from ((one.attribute.casefold(), one.value) for one in self.candidates.values())


def earlier_span(row: Plain, entry: Plain) -> Seen | None:
    """A verdict's place in an earlier text, of whose mentions ingest had kept traces."""
    traces = msgspec.convert(entry.get("mentions", []), list[Trace])
    own = (t for t in reversed(traces) if (t.forms[0], t.start) == (row.get("value"), row["start"]))
    place = Shown(attribute=row["attribute"], subject=row.get("subject"))
    return next((Seen(trace.revision, _span(place, trace, traces)) for trace in own), None)


def _span(place: Shown, trace: Trace, others: Iterable[Trace]) -> Shown:
    value = trace.forms[0]
    mentions = {
        one.id: mention(value, one.start, one.before, one.after)
        for one in others
        if one.start is not None and (one.revision, one.forms[0]) == (trace.revision, value)
    }
    own = anchored(mentions[trace.id], list(mentions.values()))
    return replace(place, value=value, start=own.start, end=own.start + len(value), anchor=own)


def _trimmed(candidate: Candidate) -> Candidate:
    """Format 1 has spans with white space at their edges."""
    value = candidate.value.strip()
    if candidate.start is None or value in ("", candidate.value):
        return candidate
    start = candidate.start + candidate.value.index(value)
    return replace(candidate, value=value, start=start, end=start + len(value))


def _existence(scored: Scored) -> dict[str, float]:
    """Earlier models gave an item no probability of its own, so its best cell's stands in."""
    exists = dict.fromkeys(scored.tally.items, 1e-6)
    for one, prior in zip(scored.tally.candidates, scored.priors, strict=True):
        if one.item:
            exists[one.item] = max(exists[one.item], prior)
    return exists
