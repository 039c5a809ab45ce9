"""Documents' candidates as one table, with all that gold, verdicts and audits say of them."""

from collections import defaultdict
from collections.abc import Collection, Container, Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from veriroute.core.arrays import Flags, Floats, Ints
from veriroute.messages.candidates import Tally
from veriroute.messages.evidence import Evidence
from veriroute.messages.facts import Fact

UNREVIEWED = (
    "the gold is an export of veriroute's own guesses, so it cannot measure them. If someone has "
    "checked every row since, set `reviewed_gold = true` under [ingest]"
)
STRATA = 6
_BANDS = (0.8, 0.97)  # of the confidence in a decision. Within one, audits are about equally likely
_SETTLED = ("gold", "trusted", "override", "outdated")


class CheckedDocument(NamedTuple):
    """A document with its facts, which are in the order of the tally's `all_values`.

    `held_out` has the ids of those that a model accepted which had not seen its gold.
    """

    tally: Tally
    facts: Sequence[Fact]
    evidence: Sequence[Evidence] = ()
    held_out: Container[str] | None = None

    def in_gold(self) -> list[bool]:
        """For each fact, whether complete gold covers it."""
        is_complete, left_out = self.tally.has_complete_gold, set(self.tally.unlabelled)
        return [is_complete and c.attribute not in left_out for c in self.tally.all_values]


class Audits(NamedTuple):
    """For each audit its `row`, its answer, and how the fact stood when it was drawn."""

    row: Ints
    true: Flags
    accepted: Flags
    stratum: Ints
    narrow: Flags


def strata(accepted: Flags, confidence: Floats) -> Ints:
    sureness = np.where(accepted, confidence, 1 - confidence)
    numbers: Ints = 2 * np.searchsorted(_BANDS, sureness) + accepted
    return numbers


class Checked:
    """A row for each fact. Only the `trusted` agents' audits count.

    If the documents are a sample, it names those that were drawn. The others lend only their
    audits, or their gold. Those whose gold is an unreviewed export are left out.
    """

    def __init__(
        self,
        documents: Iterable[CheckedDocument],
        trusted: Container[str],
        sample: Collection[str] | None = None,
    ) -> None:
        self.documents = [one for one in documents if not one.tally.unreviewed]
        self.is_sample = sample is not None
        tallies = [one.tally for one in self.documents]
        facts = [fact for one in self.documents for fact in one.facts]
        sizes = np.array([len(one.facts) for one in self.documents], np.int64)
        self.document: Ints = np.repeat(np.arange(len(tallies)), sizes)
        self.attribute = np.array([fact.attribute for fact in facts], object)
        self.accepted = np.array([fact.accepted for fact in facts], bool)
        self.confidence = np.array([fact.confidence for fact in facts], float)
        self.settled = np.array([fact.basis in _SETTLED for fact in facts], bool)
        self.stratum = strata(self.accepted, self.confidence)
        self.drawn = np.array([sample is None or t.doc_id in sample for t in tallies], bool)
        self.in_gold = np.array([own for one in self.documents for own in one.in_gold()], bool)
        self.audits = self._audits(facts, trusted)
        self._backed, self._read = defaultdict(list), defaultdict(list)
        for row, fact in enumerate(facts):
            for system in fact.systems:
                self._backed[system].append(row)
        for number, tally in enumerate(tallies):
            for system in tally.voters:
                self._read[system].append(number)

    @property
    def systems(self) -> list[str]:
        return sorted(self._read)

    def audited(self, rows: Flags) -> Flags:
        """The audits that are a random sample of these rows."""
        audits = self.audits
        is_one_attribute = not audits.narrow.any() or len(set(self.attribute[rows])) == 1
        return rows[audits.row] & (is_one_attribute | ~audits.narrow)

    def given_by(self, system: str) -> Flags:
        return np.bincount(self._backed[system], minlength=len(self.document)) > 0

    def read_by(self, system: str) -> Flags:
        """The rows of the documents on which it has a say."""
        return np.isin(self.document, self._read[system])

    @cached_property
    def held_out(self) -> Flags | None:
        """Flags what a model accepted without the gold, or is `None` if a document lacks that."""
        if any(
            self.documents[at].held_out is None for at in np.unique(self.document[self.in_gold])
        ):
            return None
        return np.array(
            [f.id in (one.held_out or ()) for one in self.documents for f in one.facts], bool
        )

    def _audits(self, facts: Sequence[Fact], trusted: Container[str]) -> Audits:
        rows = {fact.id: row for row, fact in enumerate(facts)}
        answered = {
            rows[said.candidate]: (
                said.verdict,
                said.audit.accepted,
                said.audit.confidence,
                said.audit.narrow,
            )
            for one in self.documents
            for said in one.evidence
            if said.audit and said.verdict is not None
            if said.agent in trusted and said.candidate in rows
        }
        true, accepted, confidence, narrow = (
            np.array(list(answered.values()), float).reshape(-1, 4).T
        )
        row = np.array(list(answered), np.int64)
        return Audits(row, true > 0, accepted > 0, strata(accepted > 0, confidence), narrow > 0)
