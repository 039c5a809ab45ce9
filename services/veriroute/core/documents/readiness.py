"""Whether a document may be used with no further review, and if not, why."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import compress

import numpy as np
from rapidfuzz.distance import Prefix

from veriroute.core.arrays import Flags, group_max
from veriroute.core.belief.belief import Belief
from veriroute.core.documents.confidence import DocumentModel
from veriroute.core.documents.decisions import in_doubt, is_unlisted, open_empty_fields, weights_of
from veriroute.core.output.nested import SCHEMA_ERRORS, nested_row
from veriroute.core.output.selection import REVIEW_BELOW, DocumentFacts, Selection
from veriroute.messages.answers import Answer
from veriroute.messages.candidates import Candidate
from veriroute.messages.documents import Certificate, DocumentAudit, Readiness, Trial
from veriroute.messages.identity import digest, unit_interval

_MOST_REASONS, _MOST_RIVALS, _VALUE_WIDTH = 6, 3, 40


class Assessment:
    """What stands between a document and being used.

    It is `checked` once gold or people have settled every decision that matters. Its `faults` hold
    it back however likely it is to be right, and it is `finished` if nothing is in doubt.
    """

    def __init__(self, belief: Belief, model: DocumentModel) -> None:
        self.belief, self._tally, settings = belief, belief.scored.tally, belief.settings
        self._matters = weights_of(belief) > 0
        self._empty = open_empty_fields(belief)
        # Only a choice can ask about a field that has no candidate.
        askable = any(
            agent.trusted and agent.asks == "choice" for agent in settings.agents.values()
        )
        is_read = self._matters.any() or (self._tally.gold is not None and not self._tally.partial)
        is_settled = belief.settled[self._matters].all() and not (self._empty and askable)
        self.checked = bool(is_read and is_settled)
        self._model = model

    @cached_property
    def confidence(self) -> float:
        return 1.0 if self.checked else self._model.confidence(self.belief)

    @cached_property
    def faults(self) -> list[str]:
        return [*self._schema_errors(), *(() if self.checked else self._faults())]

    @cached_property
    def finished(self) -> bool:
        return self.checked or not (self._doubtful.any() or self._likely_missed)

    def is_ready(self, certificate: Certificate) -> bool:
        if self.belief.settings.documents.max_error is None:
            return self.finished and not self.faults
        return (self.checked or self._passes(certificate)) and not self.faults

    def readiness(self, certificate: Certificate) -> Readiness:
        max_error = self.belief.settings.documents.max_error
        if self.is_ready(certificate):
            return Readiness(ready=True, confidence=self.confidence, reasons=[])
        passes = self.checked or (max_error is not None and self._passes(certificate))
        reasons = [*self.faults, *(() if passes else self._doubts())]
        if max_error and not reasons:
            reasons = [
                f"Nobody has checked it, and at {min(self.confidence, 0.999):.1%} confidence an "
                f"error rate of {100 * max_error:g}% has not been shown."
            ]
        if len(reasons) > _MOST_REASONS:
            reasons = [
                *reasons[: _MOST_REASONS - 1],
                f"There are {len(reasons) - _MOST_REASONS + 1:,} more.",
            ]
        return Readiness(ready=False, confidence=self.confidence, reasons=reasons)

    def draw(self, certificate: Certificate) -> float | None:
        """Returns the document's place in the order of audits, or `None` if it cannot be audited.

        One with doubts is first put right by the router, unless it goes through as it is.
        """
        settings = self.belief.settings
        if settings.documents.max_error is None or self.checked or self.faults:
            return None
        can_be = self._matters.any() and (self.finished or self._passes(certificate))
        return unit_interval(settings.seed, "document", self._tally.doc_id) if can_be else None

    def as_drawn(self, certificate: Certificate) -> DocumentAudit:
        return DocumentAudit(
            confidence=self.confidence,
            values=self._values,
            finished=self.finished,
            was_ready=self._passes(certificate),
        )

    def trial(self, answers: Sequence[Answer]) -> Trial | None:
        """The outcome of its audit, once that is complete."""
        audit = audit_of(answers, self._tally.revision)
        if audit is None or not self.checked:
            return None
        return Trial(
            confidence=audit.confidence,
            right=audit.values == self._values,
            finished=audit.finished,
            was_ready=audit.was_ready,
            at=max(answer.at for answer in answers),
        )

    def _passes(self, certificate: Certificate) -> bool:
        threshold = certificate.threshold(self.finished)
        return threshold is not None and self.confidence >= threshold

    @cached_property
    def _values(self) -> str:
        accepted = compress(self.belief.candidates, self.belief.accepted & self._matters)
        values = sorted(digest(c.attribute, c.subject, c.start, c.match_key) for c in accepted)
        return digest(*values, len(self._tally.unfound))

    def _schema_errors(self) -> Iterator[str]:
        if contract := self.belief.settings.contract(self._tally.category):
            document = DocumentFacts(self._tally, self.belief.facts(), str, contract=contract)
            errors = nested_row(document, Selection()).get(SCHEMA_ERRORS)
            for error in errors if isinstance(errors, list) else ():
                yield f"It breaks the schema at {error}."

    def _faults(self) -> Iterator[str]:
        belief = self.belief
        if not self._tally.voters:
            yield "No system has read it."
        yield from belief.broken
        if belief.evidence:
            disputed = np.array([basis == "disputed" for basis in belief.basis], dtype=bool)
            for flags, sentence in (
                (disputed, "Reviewers disagree on {}."),
                (belief.reopened, "The document has changed since {} was answered."),
                (belief.unconfirmed & ~disputed, "A second opinion is needed on {}."),
            ):
                yield from map(sentence.format, self._places(flags & self._matters))
        for place, (one, *_) in self._places(is_unlisted(belief) & self._matters).items():
            yield f"Confirm {place}: {_quoted([one.value])[0]} is not among the known values."

    @cached_property
    def _doubtful(self) -> Flags:
        return in_doubt(self.belief) & ~self.belief.reopened & ~self.belief.unconfirmed

    @property
    def _likely_missed(self) -> list[str]:
        return [name for name, chance in self._empty.items() if 1 - chance < REVIEW_BELOW]

    def _doubts(self) -> Iterator[str]:
        belief, doubtful = self.belief, self._doubtful
        if decisions := belief.decisions:
            exists = belief.joint.exists
            is_sure_given_its_line = belief.confidence >= REVIEW_BELOW * exists
            is_line_unsure = np.maximum(exists, 1 - exists) < REVIEW_BELOW
            in_doubtful_line = doubtful & decisions.in_item
            in_doubtful_line &= is_line_unsure | is_sure_given_its_line
            items = {one.item for one in compress(belief.candidates, in_doubtful_line)}
            for name in sorted(self._lines.get(item, "") for item in items):
                yield f"Check whether there is a line “{name}”."
            with_rivals = (
                group_max(decisions.field, (doubtful & ~in_doubtful_line).astype(float)) > 0
            )
            doubtful = with_rivals & ~belief.settled
        for place, rivals in self._places(doubtful).items():
            values = _quoted([one.value for one in rivals])
            if len(values) > _MOST_RIVALS:
                values[_MOST_RIVALS:] = ["others"]
            if rivals[0].field is None:  # any number of them may be true
                yield f"Check {place}: does it include {' and '.join(values)}?"
            else:
                yield f"Check {place}: is it {' or '.join(values)}?"
        for written in map(self._tally.as_written, self._likely_missed):
            yield f"Check {written}: no system found one, and most documents have one."

    def _places(self, flags: Flags) -> dict[str, list[Candidate]]:
        """The flagged candidates by the name of their place, the likeliest first."""
        places = defaultdict(list)
        for index in sorted(flags.nonzero()[0], key=lambda at: -self.belief.confidence[at]):
            one = self.belief.candidates[index]
            owner = f" of {one.subject[:_VALUE_WIDTH]}" if one.subject else ""
            line = f" in the line “{self._lines[one.item]}”" if one.item else ""
            places[self._tally.as_written(one.attribute) + owner + line].append(one)
        return dict(sorted(places.items()))

    @cached_property
    def _lines(self) -> dict[str | None, str]:
        """A line is named by its longest cell, since its number depends on which are exported."""
        belief, longest = self.belief, dict[str | None, str]()
        for index in np.argsort(belief.confidence, kind="stable"):
            one = belief.candidates[index]
            if one.item and _letters(one.value) >= _letters(longest.get(one.item, "")):
                longest[one.item] = one.value
        return {item: value[:_VALUE_WIDTH] for item, value in longest.items()}


def audit_of(answers: Sequence[Answer], revision: str) -> DocumentAudit | None:
    """How the document stood when its audit began, if one has."""
    return next((one.audit for one in answers if one.audit and one.revision == revision), None)


def _quoted(values: list[str]) -> list[str]:
    """Long values are cut down to the place where the two likeliest first differ."""
    distinct = list(dict.fromkeys(values))
    shared = Prefix.similarity(distinct[0], distinct[1]) if distinct[1:] else 0
    start = max(shared - _VALUE_WIDTH // 2, 0) if max(map(len, distinct)) > _VALUE_WIDTH else 0
    end = start + _VALUE_WIDTH
    parts = ("…" * bool(start) + one[start:end] + "…" * (len(one) > end) for one in distinct)
    return [f"“{part}”" for part in dict.fromkeys(parts)]


def _letters(value: str) -> int:
    return sum(map(str.isalpha, value))
