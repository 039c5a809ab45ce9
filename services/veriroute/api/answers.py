"""What a caller answers, as the rows of a verdicts file."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import msgspec
import pandas as pd
from msgspec.structs import replace

from veriroute.api.allocation import collector_paused
from veriroute.api.batch import Batch
from veriroute.api.documents import Assessments
from veriroute.core.answers.aliases import apart
from veriroute.core.answers.corrections import Corrections
from veriroute.core.answers.matching import Matching, empty_field
from veriroute.core.answers.rows import as_rows
from veriroute.core.belief.belief import Belief
from veriroute.core.values.text import text_key
from veriroute.errors import BadAnswerError, VerirouteError
from veriroute.inputs.fields import BadRowError, as_truth, quoted
from veriroute.inputs.formats.json_text import Row
from veriroute.inputs.formats.lines import Unreadable
from veriroute.inputs.formats.native import native_rows
from veriroute.messages.answers import SAYS_OF_A_VALUE, Answer, Remark, Shown
from veriroute.messages.candidates import Candidate
from veriroute.messages.identity import attribute_name, digest
from veriroute.messages.rates import Audit
from veriroute.messages.tasks import LineEdit, Proposal
from veriroute.messages.values import CollectedVerdict

Answers: TypeAlias = Mapping[str, bool | str | None] | pd.DataFrame | Iterable[Mapping[str, Any]]
Edits: TypeAlias = Iterable[Mapping[str, Any]]
RowsByDocument: TypeAlias = dict[str, list[CollectedVerdict]]

_YES_OR_NO = ("yes", "no", "y", "n", "true", "false")


class Reviewer:
    """One agent or person, who has a result's documents before them."""

    def __init__(
        self, batch: Batch, assessments: Assessments, agent: str, person: str | None
    ) -> None:
        self._batch, self._agent, self._person = batch, agent, person
        self._beliefs = {doc_id: one.belief for doc_id, one in assessments.by_id.items()}
        self._audits = assessments.audits if agent in assessments.settings.trusted else {}
        # Every round fits anew, so the number of earlier answers tells one model from the next.
        self._model = sum(map(len, batch.answers.values()))

    @collector_paused()
    def answer(self, answers: Answers, questions: Mapping[str, Row]) -> RowsByDocument:
        """Reads answers to the `questions`, and skips rows with no verdict or correction."""
        if isinstance(answers, Mapping):
            answers = [
                {"id": key, "correction" if _is_a_value(answer) else "verdict": answer}
                for key, answer in answers.items()
            ]
        asked = {
            one.id: (doc_id, one)
            for doc_id, belief in self._beliefs.items()
            for one in (
                *belief.candidates,
                *(empty_field(doc_id, name) for name in belief.scored.tally.usually_filled),
            )
        }
        sheets: dict[str, _Sheet] = {}
        for number, row in native_rows(answers):
            try:
                if isinstance(row, Unreadable):
                    raise BadRowError(row.cause)
                if (found := asked.get(str(row.get("id")))) is None:
                    raise BadRowError(f"no candidate has the `id` {quoted(row.get('id'))}")
                doc_id, candidate = found
                sheets[doc_id] = sheets.get(doc_id) or self._sheet(doc_id)
                sheets[doc_id].judge(candidate, {**questions.get(candidate.id, {}), **row})
            except (BadRowError, BadAnswerError) as error:
                raise VerirouteError(f"answers, row {number}: {error}") from None
        agent = self._batch.settings.agents.get(self._agent)
        for sheet in sheets.values() if agent and agent.asks == "choice" else ():
            sheet.note_empty_fields()
        return {doc_id: self._rows(doc_id, sheet) for doc_id, sheet in sheets.items()}

    def correct(self, doc_id: str, values: Edits, lines: Edits) -> RowsByDocument:
        if doc_id not in self._beliefs:
            raise VerirouteError(f"there is no document {quoted(doc_id)}")
        sheet = self._sheet(doc_id)
        try:
            sheet.correct(
                msgspec.convert(list(values), list[Proposal]),
                msgspec.convert(list(lines), list[LineEdit]),
            )
        except (msgspec.ValidationError, BadAnswerError) as error:
            raise VerirouteError(f"document {quoted(doc_id)}: {error}") from None
        return {doc_id: self._rows(doc_id, sheet)}

    def alias(self, attribute: str, spellings: Sequence[str]) -> RowsByDocument:
        """Records an alias on the first document that has one of the spellings."""
        keys = set(map(text_key, spellings))
        for doc_id, belief in self._beliefs.items():
            own = (c for c in belief.candidates if c.attribute == attribute_name(attribute))
            if any(text_key(s) in keys for c in own for s in (c.value, *c.spellings)):
                sheet = self._sheet(doc_id)
                try:
                    sheet.alias(attribute, spellings)
                except BadAnswerError as error:
                    raise VerirouteError(str(error)) from None
                return {doc_id: self._rows(doc_id, sheet)}
        raise VerirouteError(f"no document has any of these spellings as its {quoted(attribute)}")

    def _sheet(self, doc_id: str) -> "_Sheet":
        belief, folder = self._beliefs[doc_id], self._batch.folder
        text = folder.texts[belief.scored.tally.revision]
        matching = Matching(belief.scored, text, belief.settings, folder.profile.attributes)
        return _Sheet(belief, matching, self._model)

    def _rows(self, doc_id: str, sheet: "_Sheet") -> list[CollectedVerdict]:
        latest = max((one.at for one in self._batch.aliases.said), default=0.0)
        answer = Answer(
            doc_id=doc_id,
            id=digest(doc_id, len(self._batch.answers.get(doc_id, ()))),
            source="task" if sheet.was_asked else "volunteered",
            agent=self._agent,
            person=self._person,
            revision=sheet.matching.scored.tally.revision,
            remarks=[remark for remark, _ in sheet.said],
            audit=self._audits.get(doc_id),
            # There is no clock here, and only aliases need an order among documents.
            at=latest + 1 if any(one.is_on_spellings for one, _ in sheet.said) else 0.0,
        )
        rows = as_rows(sheet.matching.witnessed(answer))
        return [
            replace(row, candidate=on and on.id)
            for row, (_, on) in zip(rows, sheet.said, strict=True)
        ]


class _Sheet:
    """What is said of one document: each remark, with the candidate that it is on."""

    def __init__(self, belief: Belief, matching: Matching, model: int) -> None:
        self._belief, self.matching, self._model = belief, matching, model
        self._display = matching.display(belief.accepted.tolist())
        self.said: list[tuple[Remark, Candidate | None]] = []
        self.was_asked = False

    def judge(self, candidate: Candidate, row: Row) -> None:
        if row.keys().isdisjoint(("verdict", "correction", "same")):
            raise BadRowError("it needs a `verdict`, a `correction` or `same`")
        self._judge_spellings(candidate, row)
        self.was_asked |= row.get("gain") is not None
        audit = self._audit(candidate, row)
        verdict, right = as_truth("verdict", row.get("verdict")), row.get("correction")
        shown, right = self._display.value(candidate), "" if right is None else str(right)
        if right.strip() and right != candidate.value:
            insist = bool(as_truth("insist", row.get("insist")))
            corrections = Corrections(self._display, self.matching.meanings, shown)
            typed = corrections.value(Proposal(value=right, insist=insist))
            respells = self.matching.meanings.key(candidate.attribute, right) == candidate.match_key
            if verdict and not respells:
                raise BadRowError("a `correction` goes with the verdict false")
            if candidate.value:
                self.said.append((Remark(about=shown, says="wrong", audit=audit), candidate))
            self.said.append((typed, None))
        elif right.strip() or verdict is not None:
            # On an empty field, "it has none" and "empty is right" are the same answer.
            says = SAYS_OF_A_VALUE[bool(right.strip()) or verdict] if candidate.value else "empty"
            self.said.append((Remark(about=shown, says=says, audit=audit), candidate))

    def _audit(self, candidate: Candidate, row: Row) -> Audit | None:
        """A row of `questions` has the chance with which it was `drawn`, if it was."""
        if row.get("drawn") in (None, "") or not candidate.value:
            return None
        belief, at = self._belief, self._belief.candidates.index(candidate)
        try:
            audit = Audit(
                probability=float(row["drawn"]),
                confidence=float(row.get("confidence", belief.confidence[at])),
                accepted=bool(belief.accepted[at]),
                calibrated=belief.scored.calibrated,
                model=self._model,
                narrow=bool(as_truth("narrow", row.get("narrow"))),
            )
        except (TypeError, ValueError):
            audit = None
        if audit is None or not (0 < audit.probability <= 1 and 0 <= audit.confidence <= 1):
            raise BadRowError("leave `drawn` and `confidence` as `questions` gave them")
        return audit

    def _judge_spellings(self, candidate: Candidate, row: Row) -> None:
        """`same` is yes or no on the row's `alike`, or the spelling to prefer to its value."""
        same, alike = row.get("same"), row.get("alike")
        pair = [candidate.value, str(alike)] if alike else []
        if _is_a_value(same) and str(same).strip():
            self.alias(candidate.attribute, [str(same), *(pair or [candidate.value])])
        elif as_truth("same", same):
            if not pair:
                raise BadRowError("the row has no `alike`; give `same` the spelling to prefer")
            self.alias(candidate.attribute, pair)
        elif pair and any(row.get(name) not in (None, "") for name in ("same", "verdict")):
            self.said.append((apart(candidate.attribute, pair), None))

    def alias(self, attribute: str, spellings: Sequence[str]) -> None:
        corrections = Corrections(self._display, self.matching.meanings)
        self.said.append((corrections.alias(attribute, spellings), None))

    def note_empty_fields(self) -> None:
        """To reject every option of a choice, and give no value, says that there is none."""
        belief = self._belief
        rejected = {
            on.id: remark.about for remark, on in self.said if on and remark.says == "wrong"
        }
        typed = {_place(remark.about) for remark, _ in self.said if remark.says == "typed"}
        fields = {one.field: rejected[one.id] for one in belief.candidates if one.id in rejected}
        for one, settled, own in zip(belief.candidates, belief.settled, belief.own, strict=True):
            if one.field is None or (one.id not in rejected and (own or not settled)):
                fields.pop(one.field, None)
        for shown in (shown for shown in fields.values() if _place(shown) not in typed):
            corrections = Corrections(self._display, self.matching.meanings, shown)
            self.said.append((corrections.value(Proposal(value=None)), None))

    def correct(self, values: list[Proposal], lines: list[LineEdit]) -> None:
        remarks = Corrections(self._display, self.matching.meanings).remarks(values, lines)
        self.said += [(remark, None) for remark in remarks]


def _place(shown: Shown) -> object:
    return shown.attribute, shown.subject, *(line.path for line in shown.lines)


def _is_a_value(answer: object) -> bool:
    return isinstance(answer, str) and answer.strip().lower() not in _YES_OR_NO
