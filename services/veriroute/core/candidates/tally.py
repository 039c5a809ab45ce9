"""From a snapshot's reports, gold and verdicts to its candidates."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

from veriroute.core.candidates.mentions import add_context
from veriroute.messages.candidates import Candidate, Snapshot, Tally
from veriroute.messages.evidence import Evidence
from veriroute.messages.identity import attribute_name, candidate_id, normal_form
from veriroute.messages.values import CollectedVerdict, Extraction
from veriroute.settings import Settings

Form = tuple[str, str]
Span = tuple[str, int, int | None]


def tally_of(snapshot: Snapshot, text: str, settings: Settings) -> Tally:
    """The candidates are in the order of the text, then those without a span."""
    spans = settings.ensemble.match == "span"
    found, unfound = _Candidates(snapshot.doc_id, spans), _Candidates(snapshot.doc_id, spans)
    found.add_votes(snapshot.reports)
    verdicts = _latest(snapshot.collected)
    found.add_unmatched(
        item
        for item in verdicts
        if item.verdict and (item.correction or item.agent in settings.trusted)
    )
    gold = None
    if snapshot.gold is not None:
        gold = sorted({match.id for value in snapshot.gold for match in found.matching(value)})
        unfound.add_unmatched(value for value in snapshot.gold if not found.matching(value))
    candidates, missed = found.in_order(), unfound.in_order()
    add_context([*candidates, *missed], text)
    return Tally(
        doc_id=snapshot.doc_id,
        revision=snapshot.revision,
        category=snapshot.category,
        title=snapshot.title,
        length=len(text),
        received_at=snapshot.received_at,
        voters=sorted(snapshot.reports),
        candidates=candidates,
        gold=gold,
        unfound=missed,
        collected=_evidence(verdicts, found),
        spellings=snapshot.spellings,
    )


class _Candidates:
    """Candidates by span and by normal form. A form has spanned ones or one without, never both."""

    def __init__(self, doc_id: str, spans: bool) -> None:
        self._doc_id, self._spans = doc_id, spans
        self._by_span: dict[Span, Candidate] = {}
        self._by_form: dict[Form, list[Candidate]] = {}

    def matching(self, extraction: Extraction) -> Sequence[Candidate]:
        """Spans are compared where both sides have one, and normal forms otherwise."""
        span = self._span_of(extraction)
        if span in self._by_span:
            return [self._by_span[span]]
        alike = self._by_form.get(_form_of(extraction), [])
        return [] if span and alike and alike[0].start is not None else alike

    def add_votes(self, reports: Mapping[str, list[Extraction]]) -> None:
        by_value: dict[Form, list[tuple[str, Extraction]]] = defaultdict(list)
        for system in sorted(reports):
            for extraction in reports[system]:
                if span := self._span_of(extraction):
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

    def _span_of(self, extraction: Extraction) -> Span | None:
        if extraction.start is None or not self._spans:
            return None
        return attribute_name(extraction.attribute), extraction.start, extraction.end

    def _add(self, extraction: Extraction) -> Candidate:
        form, span, value = _form_of(extraction), self._span_of(extraction), extraction.value
        attribute, start, end = span or (form[0], None, None)
        key = candidate_id(self._doc_id, attribute, value, start, end)
        candidate = Candidate(id=key, attribute=attribute, value=value, start=start, end=end)
        self._by_form.setdefault(form, []).append(candidate)
        if span:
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
