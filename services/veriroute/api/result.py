"""Fused facts, in each form that a caller may want them."""

import os
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cached_property, partial
from html import escape
from pathlib import Path
from typing import Any

import msgspec
import pandas as pd

from veriroute.api.allocation import collector_paused
from veriroute.api.answers import Answers, Edits, Reviewer, RowsByDocument
from veriroute.api.batch import Batch
from veriroute.api.documents import Assessments
from veriroute.api.model import Model, model_of
from veriroute.api.quality import checked_in, quality_frame
from veriroute.api.questions import as_asked, best_questions, with_agent
from veriroute.core.answers.aliases import aliases_in
from veriroute.core.answers.rows import recorded_aliases
from veriroute.core.belief.estimate import Estimate, Totals, audit_results, estimate, totals_of
from veriroute.core.documents.certificate import promise_of
from veriroute.core.output.nested import nested_row
from veriroute.core.output.selection import REVIEW_BELOW, DocumentFacts, Selection
from veriroute.core.quality.checked import Checked
from veriroute.core.quality.table import Comparison, compared, quality_table
from veriroute.errors import VerirouteError
from veriroute.messages.answers import Alias
from veriroute.messages.values import CollectedVerdict
from veriroute.queries.export import By, Export, Format, format_of
from veriroute.queries.export.sheets import (
    Sheet,
    document_sheets,
    fact_sheet,
    typed_rows,
    value_sheet,
)
from veriroute.settings import Settings

_REVIEWER = "reviewer"
_SHOWN = 10
_DTYPES = {"integer": ("int64", "Int64"), "number": (float, float), "boolean": (bool, "boolean")}
_ALIAS_COLUMNS = ["id", "attribute", "preferred", "spellings", "agent", "person", "doc_id"]
_VERDICT_COLUMNS = [
    *("doc_id", "id", "subject", "attribute", "value", "start", "end"),
    *("agent", "person", "verdict", "score", "correction", "insist", "record"),
]


class Result:
    """From `fuse` or `Model.apply`. It never changes: `answer` gives a new one."""

    def __init__(self, batch: Batch, applied: Model | None = None) -> None:
        self._batch, self._applied = batch, applied
        self._asked: dict[str, dict[str, Any]] = {}
        self._assessments = Assessments(batch, batch.settings)
        self._by_agent: dict[str, Assessments] = {}

    @cached_property
    @collector_paused()
    def _unassessed(self) -> list[DocumentFacts]:
        """Holds the facts without their readiness, which most callers never ask for."""
        batch, documents = self._batch, []
        for one in self._assessments.by_id.values():
            tally = one.belief.scored.tally
            text = partial(batch.folder.texts.get, tally.revision)
            contract = batch.settings.contract(tally.category)
            documents.append(DocumentFacts(tally, one.belief.facts(), text, contract=contract))
        return documents

    @cached_property
    @collector_paused()
    def _documents(self) -> list[DocumentFacts]:
        by_id, certificate = self._assessments.by_id, self._assessments.certificate
        return [
            replace(one, readiness=by_id[one.tally.doc_id].readiness(certificate))
            for one in self._unassessed
        ]

    @cached_property
    @collector_paused()
    def facts(self) -> pd.DataFrame:
        """A row for each candidate, accepted or not, as in `veriroute export --all`."""
        return _frame(fact_sheet(self._unassessed, Selection(everything=True)))

    @property
    def accepted(self) -> pd.DataFrame:
        """The accepted rows of `facts`."""
        return self.facts[self.facts["accepted"]].reset_index(drop=True)

    @cached_property
    def model(self) -> Model:
        return self._applied or model_of(self._batch)

    @property
    def problems(self) -> pd.DataFrame:
        """The rows that `strict=False` left out."""
        rows = [(one.source, one.line, one.cause) for one in self._batch.folder.problems]
        return pd.DataFrame(rows, columns=["source", "row", "cause"])

    @property
    def verdicts(self) -> pd.DataFrame:
        """The verdicts given to `fuse` and `answer`, in rows that `fuse` and a data folder take."""
        rows = [
            msgspec.structs.asdict(one) | {"doc_id": snapshot.doc_id, "id": one.candidate}
            for snapshot in self._batch.folder.snapshots
            for one in snapshot.collected
        ]
        rows = [{name: None if cell == "" else cell for name, cell in r.items()} for r in rows]
        return pd.DataFrame(rows, columns=_VERDICT_COLUMNS, dtype=object)

    @property
    def promise(self) -> str:
        """What `ready` means for this result, and what is missing for a guarantee."""
        settings = with_agent(self._batch.settings, _REVIEWER)
        return promise_of(self._assessments.certificate, settings)

    def documents(self, *, normalized: bool = False, ready: bool = False) -> list[dict[str, Any]]:
        """The rows of `export --by document`: each fused `output`, and whether it is `ready`."""
        selection = Selection(normalized=normalized, ready=ready)
        rows = [nested_row(one, selection) for one in filter(selection.covers, self._documents)]
        # Without the hook, a number such as 1e999 would raise.
        decoder = msgspec.json.Decoder(list[dict[str, Any]], float_hook=float)
        return decoder.decode(msgspec.json.encode(rows))

    def tables(
        self, *, normalized: bool = False, review_below: float = REVIEW_BELOW, ready: bool = False
    ) -> dict[str, pd.DataFrame]:
        """The fused documents as flat tables: `documents`, and one for each list of items."""
        selection = Selection(normalized=normalized, review_below=review_below, ready=ready)
        sheets = document_sheets(filter(selection.covers, self._documents), selection)
        return {sheet.name: _frame(sheet) for sheet in sheets}

    @cached_property
    def values(self) -> pd.DataFrame:
        """Each distinct accepted fact once, with its documents, as in `export --by value`."""
        return _frame(value_sheet(self._unassessed, Selection()))

    @cached_property
    def estimate(self) -> Estimate:
        """The precision and recall of all the facts, from audits, as `status` gives them."""
        batch, totals = self._batch, Totals()
        for one in self._assessments.by_id.values():
            totals.add(totals_of(one.belief))
        answers = [answer for log in batch.answers.values() for answer in log]
        return estimate(totals, audit_results(answers, batch.settings.trusted))

    def quality(self, *, crossed: bool = False) -> pd.DataFrame:
        """Precision, recall and F1 with 95% intervals, for each attribute and each system.

        They come from gold or from audits. `crossed` adds each system on each attribute.
        """
        return quality_frame(quality_table(self._checked, crossed))

    def compare(self, first: str, second: str) -> Comparison:
        """Two systems' F1 on the documents that both read, with a paired interval."""
        return compared(self._checked, first, second)

    @cached_property
    def _checked(self) -> Checked:
        return checked_in(self._batch, has_seen_the_gold=not self._applied)

    def export(
        self,
        path: str | os.PathLike[str],
        by: By = "fact",
        format: Format | None = None,
        *,
        all: bool = False,
        min_confidence: float = 0.0,
        category: str | Collection[str] = (),
        attribute: str | Collection[str] = (),
        normalized: bool = False,
        review_below: float = REVIEW_BELOW,
        ready: bool = False,
    ) -> list[Path]:
        """As `veriroute export --out`, in the format that the name ends in. Gives the files."""
        categories, attributes = ([x] if isinstance(x, str) else x for x in (category, attribute))
        selection = Selection(
            all, min_confidence, categories, attributes, normalized, review_below, ready=ready
        )
        export = Export(by, format or format_of(Path(path)), selection)
        return export.save(self._documents, Path(path))

    def questions(
        self,
        count: int = 20,
        *,
        agent: str = _REVIEWER,
        attributes: str | Collection[str] = (),
        random: bool = False,
    ) -> pd.DataFrame:
        """The candidates whose verdict is worth the most, best first, each with its context.

        Fill in the `verdict` column, and pass the frame to `answer`. Some are `drawn` at random,
        to measure and calibrate. With `random`, all are.
        """
        names = [attributes] if isinstance(attributes, str) else attributes
        frame = best_questions(self._batch, self._assessed_for(agent), count, agent, names, random)
        self._asked.update(as_asked(frame))
        return frame

    def answer(
        self, answers: Answers, *, agent: str = _REVIEWER, person: str | None = None
    ) -> "Result":
        """The result with these verdicts too. Unless it came from `Model.apply`, it is refitted.

        `answers` maps ids to `True`, `False`, or the right value as a string (but "yes" and "no"
        are verdicts). Or it has rows with an `id`, and a `verdict` or a `correction`. `agent` is
        trusted, unless the settings say otherwise.
        """
        return self._with(self._reviewer(agent, person).answer(answers, self._asked), agent)

    def correct(
        self,
        doc_id: str | int,
        values: Edits = (),
        lines: Edits = (),
        *,
        agent: str = _REVIEWER,
        person: str | None = None,
    ) -> "Result":
        """The result with one document put right, where no question leads there.

        Each of the `values` has an `attribute`, a `value` or `None`, and for a cell its `item`.
        Each of the `lines` `says` that an `item` is "present", "absent" or the "same" as the item
        `same_as`, or that a line with these `cells` is "missing".
        """
        return self._with(self._reviewer(agent, person).correct(str(doc_id), values, lines), agent)

    @property
    def aliases(self) -> pd.DataFrame:
        """The spellings that were called the same."""
        rows = map(msgspec.structs.asdict, self._batch.aliases.standing)
        return pd.DataFrame(rows, columns=_ALIAS_COLUMNS, dtype=object)

    def alias(
        self,
        attribute: str,
        preferred: str,
        *others: str,
        agent: str = _REVIEWER,
        person: str | None = None,
    ) -> "Result":
        """The result in which these spellings are one value, in every document."""
        return self._with(
            self._reviewer(agent, person).alias(attribute, [preferred, *others]), agent
        )

    def undo_alias(self, alias_id: str) -> "Result":
        """The result as if nobody had said the alias with this `id`."""
        old = self._batch
        if alias_id not in (one.id for one in old.aliases.standing):
            raise VerirouteError(f"there is no alias {alias_id!r:.40}; `aliases` lists them")

        def says_it(doc_id: str, row: CollectedVerdict) -> bool:
            said = aliases_in(recorded_aliases(doc_id, [row]), old.settings.trusted)
            return any(one.id == alias_id for one in said)

        collected = {
            one.doc_id: [row for row in one.collected if not says_it(one.doc_id, row)]
            for one in old.folder.snapshots
            if one.collected
        }
        inherited = [one for one in old.inherited if one.id != alias_id]
        return self._refitted(collected, old.settings, inherited)

    def _assessed_for(self, agent: str) -> Assessments:
        """An agent that the settings do not name yet may change what is open to question."""
        if agent in self._batch.settings.agents:
            return self._assessments
        if agent not in self._by_agent:
            settings = with_agent(self._batch.settings, agent)
            self._by_agent[agent] = Assessments(self._batch, settings)
        return self._by_agent[agent]

    def _reviewer(self, agent: str, person: str | None) -> Reviewer:
        return Reviewer(self._batch, self._assessed_for(agent), agent, person)

    def _with(self, rows: RowsByDocument, agent: str) -> "Result":
        old = self._batch
        answered = (one for one in old.folder.snapshots if one.doc_id in rows)
        collected = {one.doc_id: [*one.collected, *rows[one.doc_id]] for one in answered}
        return self._refitted(collected, with_agent(old.settings, agent), old.inherited)

    def _refitted(
        self, collected: RowsByDocument, settings: Settings, inherited: Sequence[Alias]
    ) -> "Result":
        old = self._batch
        blobs = old.blobs.held
        if not self._applied:
            blobs = {name: data for name, data in blobs.items() if not name.startswith("models/")}
        batch = old.with_rows(collected, settings, blobs, inherited)
        if not self._applied:
            batch.fit()
        return Result(batch, self._applied)

    def __repr__(self) -> str:
        return f"<veriroute.Result: {self._summary()}>"

    def _repr_html_(self) -> str:
        accepted = self.accepted
        optional = ["subject"] if accepted["subject"].notna().any() else []
        shown = accepted[["doc_id", *optional, "attribute", "value", "confidence", "systems"]]
        table = shown.to_html(max_rows=_SHOWN, index=False, border=0, escape=True)
        # Without these classes, what stands between two amounts in dollars is set as mathematics.
        classes = "tex2jax_ignore mathjax_ignore"
        return f'<div class="{classes}"><p>{escape(self._summary())}</p>{table}</div>'

    def _summary(self) -> str:
        facts = [fact for document in self._unassessed for fact in document.facts]
        calibrated = "" if all(fact.calibrated for fact in facts) else ", not calibrated"
        left_out = len(self._batch.folder.problems)
        return (
            f"{sum(fact.accepted for fact in facts):,} of {len(facts):,} candidates accepted in "
            f"{len(self._unassessed):,} documents{calibrated}"
            + (f", {left_out:,} bad rows left out" if left_out else "")
        )


def _frame(sheet: Sheet) -> pd.DataFrame:
    """A missing text is `None`, and a column of whole numbers stays whole despite its gaps."""
    names = [column.name for column in sheet.columns]
    frame = pd.DataFrame(list(typed_rows(sheet)), columns=names, dtype=object)
    kinds = {}
    for name, kind, is_list in sheet.columns:
        if kind != "text" and not is_list:
            whole, gapped = _DTYPES[kind]
            kinds[name] = gapped if frame[name].isna().any() else whole
    return frame.astype(kinds)
