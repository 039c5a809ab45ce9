"""The rows of verdicts files, as answers.

A row is about the document as it is when the row is first read. From then on it follows the text
like any other answer, until its file no longer has it.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import groupby

import msgspec
from msgspec.structs import replace

from veriroute.core.answers.amended import slot_of
from veriroute.core.answers.corrections import Corrections
from veriroute.core.answers.display import Display
from veriroute.core.answers.last_words import PlacedRemark
from veriroute.core.answers.matching import Matching, empty_field
from veriroute.errors import BadAnswerError
from veriroute.messages.answers import SAYS_OF_A_VALUE, Answer, Remark, Says, Shown
from veriroute.messages.candidates import Candidate
from veriroute.messages.identity import digest
from veriroute.messages.tasks import Proposal
from veriroute.messages.values import CollectedVerdict

_ON_SPELLINGS = re.compile(r'"says": ?"(alias|apart)"')


def as_rows(answer: Answer) -> Iterator[CollectedVerdict]:
    """A row for each remark. Its `record` keeps the place as it was shown."""
    for remark in answer.remarks:
        shown = remark.about
        yield CollectedVerdict(
            attribute=shown.attribute,
            subject=shown.subject,
            value=shown.value or "",
            start=shown.start,
            end=shown.end,
            agent=answer.agent,
            person=answer.person,
            verdict=PlacedRemark(answer, remark).verdict,
            correction=remark.says == "typed",
            record=msgspec.json.encode(replace(answer, remarks=[remark])).decode(),
        )


def recorded_aliases(doc_id: str, rows: Iterable[CollectedVerdict]) -> Iterator[Answer]:
    """Yields the answers on spellings, which are needed before candidates can be made."""
    for row in (row for row in rows if _ON_SPELLINGS.search(row.record or "")):
        with suppress(BadAnswerError):
            yield replace(_recorded(row), doc_id=doc_id, agent=row.agent, person=row.person)


class VerdictRows:
    """A document's rows. `aliases` lead from facts' earlier ids to today's."""

    def __init__(self, matching: Matching, aliases: Mapping[str, str] | None = None) -> None:
        self._matching, self._aliases = matching, aliases or {}
        self._tally = matching.scored.tally
        self._causes: dict[str, str] = {}
        self._shown: dict[object, Shown] = {}
        # Rows that were written from one answer are read as one.
        runs = (list(run) for _, run in groupby(self._tally.verdicts, _origin))
        self._runs = {digest(*map(_content, run)): run for run in runs}

    def added_to(self, log: Sequence[Answer]) -> list[Answer]:
        """The log with the document's new rows, and without those that are gone."""
        answers = [one for one in log if not one.filed or one.id in self._runs]
        logged = {one.id for one in answers}
        for key, run in (entry for entry in self._runs.items() if entry[0] not in logged):
            try:
                answers.append(self._answer(key, run))
            except BadAnswerError as error:
                self._causes[key] = str(error)
        return answers

    def unmatched(self, placed: Collection[str]) -> list[str]:
        """Describes the rows that count for nothing."""
        return [
            self._causes.get(key) or f"{run[0].attribute} = {run[0].value!r:.60}"
            for key, run in self._runs.items()
            if key not in placed
        ]

    def _answer(self, key: str, run: list[CollectedVerdict]) -> Answer:
        row, tally = run[0], self._tally
        if row.record:
            records = list(map(_recorded, run))
            remarks = [remark for record in records for remark in record.remarks]
            return replace(
                records[0],
                doc_id=tally.doc_id,
                id=key,
                filed=True,
                agent=row.agent,
                person=row.person,
                remarks=remarks,
            )
        answer = Answer(
            doc_id=tally.doc_id,
            id=key,
            source="volunteered",
            filed=True,
            agent=row.agent,
            person=row.person,
            revision=tally.revision,
            remarks=[self._remark(row)],
        )
        return self._matching.witnessed(answer)

    def _remark(self, row: CollectedVerdict) -> Remark:
        named = self._named.get(self._aliases.get(row.candidate or "", row.candidate or ""))
        if named is None and not row.attribute:
            raise BadAnswerError(f"the id {row.candidate}")
        if named and not named.value and not row.attribute:
            says: Says = "unsure" if row.verdict is None else "empty"
            return Remark(about=self._display.value(named), says=says)
        if row.correction and row.verdict:
            return replace(self._correction(row, named), score=row.score)
        key = row.candidate, row.attribute, row.subject, row.value, row.start, row.correction
        if key not in self._shown:
            is_its_own = named and named.value and not row.correction
            self._shown[key] = self._fact(row, named) if named and is_its_own else self._value(row)
        shown = self._shown[key]
        if row.verdict and shown.start is None and not (shown.spellings or row.insist):
            self._matching.meanings.check(shown)
        return Remark(about=shown, says=SAYS_OF_A_VALUE[row.verdict], score=row.score)

    def _correction(self, row: CollectedVerdict, named: Candidate | None) -> Remark:
        if named is None:
            shown = replace(self._value(row), value=row.value)
            if shown.start is None and not row.insist:
                self._matching.meanings.check(shown)
            single = self._matching.meanings.is_single(shown.attribute)
            return Remark(about=replace(shown, single=single), says="typed")
        corrections = Corrections(
            self._display, self._matching.meanings, self._display.value(named)
        )
        proposal = Proposal(
            value=row.value,
            start=row.start,
            end=row.end,
            attribute=row.attribute,
            insist=row.insist,
            item=named.item if self._display.is_a_cell(row.attribute) else None,
        )
        return corrections.value(proposal)

    def _fact(self, row: CollectedVerdict, named: Candidate) -> Shown:
        """Prefers the rival that has the row's spelling, since an id can pass to another value."""
        document = self._matching.document
        rivals = (
            document.candidates[i]
            for i in document.slots[slot_of(named, named.attribute, named.item)]
        )
        spelled = (c for c in (named, *rivals) if c.start is None and row.value in _spellings(c))
        return self._as_listed(row, next(spelled, named))

    def _value(self, row: CollectedVerdict) -> Shown:
        """A cell is found by its value, if only one line has that."""
        document, meanings = self._matching.document, self._matching.meanings
        attribute = meanings.attribute(row.attribute)
        shown = Shown(attribute=attribute, subject=row.subject, value=row.value, kind=row.kind)
        shown.start, shown.end = row.start, row.end
        slots = [slot_of(shown, attribute, None)]
        if is_a_cell := self._display.is_a_cell(attribute):
            slots = [slot for slot in document.slots if slot[:2] == slots[0][:2]]
        found = [indices for slot in slots if (indices := document.find(slot, shown))]
        if is_a_cell and len(found) != 1:
            raise BadAnswerError(f"{row.attribute} = {row.value[:60]!r} without a fact's `id`")
        if found and document.candidates[found[0][0]].start == row.start:
            return self._as_listed(row, document.candidates[found[0][0]])
        shown.spellings = (
            [s for i in found[0] for s in _spellings(document.candidates[i])] if found else []
        )
        shown.anchor = self._display.anchor(meanings.read(shown))
        return shown

    def _as_listed(self, row: CollectedVerdict, one: Candidate) -> Shown:
        """A row is about its value alone, and several rows may each confirm one."""
        value = row.value if row.value in _spellings(one) and one.start is None else one.value
        return replace(
            self._display.value(one), value=value, spellings=_spellings(one), single=False
        )

    @cached_property
    def _display(self) -> Display:
        return self._matching.display()

    @cached_property
    def _named(self) -> dict[str, Candidate]:
        blanks = (empty_field(self._tally.doc_id, name) for name in self._tally.usually_filled)
        return {one.id: one for one in (*self._tally.candidates, *blanks)}


def _recorded(row: CollectedVerdict) -> Answer:
    """Decodes a row's record. If the row's verdict was edited in the file, the edit counts."""
    try:
        answer = msgspec.json.decode(row.record or "", type=Answer)
    except msgspec.DecodeError as error:
        raise BadAnswerError(f"a damaged `record` ({error})") from None
    if answer.source == "ruling":
        raise BadAnswerError("a `record` of a ruling, which only an operator can give")
    for remark in answer.remarks:
        if remark.is_on_spellings:
            remark.says = "alias" if row.verdict else "apart"
        elif remark.about.value is not None and PlacedRemark(answer, remark).verdict != row.verdict:
            remark.says = SAYS_OF_A_VALUE[row.verdict]
    return answer


def _origin(row: CollectedVerdict) -> object:
    """Returns a key that the rows of one answer share, since their records begin alike."""
    return (row.agent, row.person, row.record.partition('"remarks"')[0]) if row.record else id(row)


def _content(row: CollectedVerdict) -> str:
    return msgspec.json.encode(replace(row, line=None)).decode()


def _spellings(candidate: Candidate) -> list[str]:
    return [candidate.value, *candidate.spellings]
