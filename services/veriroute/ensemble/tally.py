"""From a snapshot's reports, gold and verdicts to its candidates."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

from veriroute.identity import attribute_name, candidate_id, normal_form
from veriroute.messages.candidates import Candidate, Evidence, Snapshot, Tally
from veriroute.messages.records import CollectedVerdict, Extraction
from veriroute.settings import Settings

CONTEXT = 12

Form = tuple[str, str]
Span = tuple[str, int, int | None]


def tally_of(snapshot: Snapshot, text: str, settings: Settings) -> Tally:
    """The candidates are in the order of the text, then those without a span."""
    source = _Source(snapshot.doc_id, text, spans=settings.ensemble.match == "span")
    found = _Candidates(source)
    found.add_votes(snapshot.reports)
    verdicts = _latest(snapshot.collected)
    found.add_unmatched(
        item
        for item in verdicts
        if item.verdict and (item.correction or item.agent in settings.trusted)
    )
    gold, unfound = None, _Candidates(source)
    if snapshot.gold is not None:
        gold = sorted({match.id for value in snapshot.gold for match in found.matching(value)})
        unfound.add_unmatched(value for value in snapshot.gold if not found.matching(value))
    return Tally(
        doc_id=snapshot.doc_id,
        revision=snapshot.revision,
        category=snapshot.category,
        title=snapshot.title,
        length=len(text),
        received_at=snapshot.received_at,
        voters=sorted(snapshot.reports),
        candidates=found.in_order(),
        gold=gold,
        unfound=unfound.in_order(),
        collected=_evidence(verdicts, found),
    )


class _Source:
    """The document that candidates are made from."""

    def __init__(self, doc_id: str, text: str, spans: bool) -> None:
        self._doc_id, self._text, self._spans = doc_id, text, spans

    def span_of(self, extraction: Extraction) -> Span | None:
        if extraction.start is None or not self._spans:
            return None
        return attribute_name(extraction.attribute), extraction.start, extraction.end

    def candidate(self, extraction: Extraction) -> Candidate:
        value = extraction.value
        attribute, start, end = self.span_of(extraction) or (_form_of(extraction)[0], None, None)
        at = self._text.find(value) if extraction.start is None else extraction.start
        past = at + len(value)
        return Candidate(
            id=candidate_id(self._doc_id, attribute, value, start, end),
            attribute=attribute,
            value=value,
            start=start,
            end=end,
            in_text=at >= 0 or normal_form(value) in self._normal_text,
            before=self._text[max(at - CONTEXT, 0) : at] if at >= 0 else "",
            after=self._text[past : past + CONTEXT] if at >= 0 else "",
        )

    @cached_property
    def _normal_text(self) -> str:
        return normal_form(self._text)


class _Candidates:
    """Candidates by span and by normal form. A form has spanned ones or one without, never both."""

    def __init__(self, source: _Source) -> None:
        self._source = source
        self._by_span: dict[Span, Candidate] = {}
        self._by_form: dict[Form, list[Candidate]] = {}

    def matching(self, extraction: Extraction) -> Sequence[Candidate]:
        """Spans are compared where both sides have one, and normal forms otherwise."""
        span = self._source.span_of(extraction)
        if span in self._by_span:
            return [self._by_span[span]]
        alike = self._by_form.get(_form_of(extraction), [])
        return [] if span and alike and alike[0].start is not None else alike

    def add_votes(self, reports: Mapping[str, list[Extraction]]) -> None:
        by_value: dict[Form, list[tuple[str, Extraction]]] = defaultdict(list)
        for system in sorted(reports):
            for extraction in reports[system]:
                if span := self._source.span_of(extraction):
                    (self._by_span.get(span) or self._add(extraction)).systems.append(system)
                else:
                    by_value[_form_of(extraction)].append((system, extraction))
        for form, votes in by_value.items():
            if form not in self._by_form:
                self._add(_usual_spelling([extraction for _, extraction in votes]))
            systems = {system for system, _ in votes}
            for candidate in self._by_form[form]:
                candidate.systems.extend(systems)
        for candidate in self._all():
            candidate.systems = sorted(set(candidate.systems))

    def add_unmatched(self, extractions: Iterable[Extraction]) -> None:
        """Make a candidate without systems of each value that matches none."""
        for extraction in sorted(extractions, key=lambda item: (item.start is None, item.value)):
            if not self.matching(extraction):
                self._add(extraction)

    def in_order(self) -> list[Candidate]:
        return sorted(
            self._all(), key=lambda c: (c.start is None, c.start, c.end, c.attribute, c.value)
        )

    def _all(self) -> Iterable[Candidate]:
        return (candidate for alike in self._by_form.values() for candidate in alike)

    def _add(self, extraction: Extraction) -> Candidate:
        candidate = self._source.candidate(extraction)
        self._by_form.setdefault(_form_of(extraction), []).append(candidate)
        if span := self._source.span_of(extraction):
            self._by_span[span] = candidate
        return candidate


def _form_of(extraction: Extraction) -> Form:
    return attribute_name(extraction.attribute), normal_form(extraction.value)


def _usual_spelling(extractions: list[Extraction]) -> Extraction:
    counts = Counter(extraction.value for extraction in extractions)
    return min(extractions, key=lambda item: (-counts[item.value], item.start is None, item.value))


def _latest(verdicts: Sequence[CollectedVerdict]) -> list[CollectedVerdict]:
    """Each agent's and person's last word on each mention, oldest first."""
    latest: dict[object, CollectedVerdict] = {}
    for item in reversed(verdicts):
        latest.setdefault((item.agent, item.person, _form_of(item), item.start, item.end), item)
    return list(reversed(latest.values()))


def _evidence(verdicts: Sequence[CollectedVerdict], found: _Candidates) -> list[Evidence]:
    standing: dict[tuple[str, str, str | None], CollectedVerdict] = {}
    for item in verdicts:
        for candidate in found.matching(item):
            key = candidate.id, item.agent, item.person
            earlier = standing.get(key)
            # A value is true if any of its mentions is, so a verdict on another mention of it
            # does not revise a "yes".
            if earlier and earlier.verdict and None not in (earlier.start, item.start):
                continue
            standing[key] = item
    return [
        Evidence(candidate=key, agent=agent, verdict=item.verdict, score=item.score, person=person)
        for (key, agent, person), item in standing.items()
    ]
