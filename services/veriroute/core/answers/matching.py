"""The one place where answers meet a document's candidates and items as they are today."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from veriroute.core.answers.amended import AmendedDocument
from veriroute.core.answers.display import Display
from veriroute.core.answers.last_words import LastWords, PlacedRemark, author_of
from veriroute.core.answers.lines import lines_of
from veriroute.core.answers.meanings import Attributes, Meanings
from veriroute.core.answers.standing import Hold, Standing, deciding
from veriroute.core.belief.trust import decisive
from veriroute.core.candidates.merging import Slot
from veriroute.messages.answers import Answer, Remark
from veriroute.messages.candidates import Candidate, Scored, Tally
from veriroute.messages.evidence import Evidence
from veriroute.messages.identity import digest
from veriroute.settings import Settings


@dataclass
class Matched:
    """A document with its answers applied. `scored` has the values and lines that people added.

    `rulings` are all the rulings on its facts, oldest first. `placed` has the ids of the answers
    that are about something in it. `set_aside` counts the decisions that have lost what they rested
    on, and have not been made again.
    """

    scored: Scored
    evidence: list[Evidence] = field(default_factory=list)
    rulings: list[Evidence] = field(default_factory=list)
    placed: set[str] = field(default_factory=set)
    set_aside: int = 0


def empty_field(doc_id: str, attribute: str) -> Candidate:
    """Makes the candidate that a question is about where no system gave a value."""
    return Candidate(id=digest(doc_id, attribute), attribute=attribute, value="")


def unscored(tally: Tally) -> Scored:
    """Before there is a model, each candidate's share of the votes stands in for its prior."""
    voters = max(len(tally.voters), 1)
    shares = [len(one.systems) / voters for one in tally.candidates]
    exists = {name: len(item.systems) / voters for name, item in tally.items.items()}
    return Scored(
        doc_id=tally.doc_id,
        tally=tally,
        priors=shares,
        exists=exists,
        threshold=0.5,
        calibrated=False,
        model=0,
    )


class Matching:
    """Matches answers to one document. `attributes` describes those that it has no value of."""

    def __init__(
        self, scored: Scored, text: str, settings: Settings, attributes: Attributes | None = None
    ) -> None:
        self.scored, self._text = scored, text
        tally = self._tally = scored.tally
        known = {**(attributes or {}), **tally.attributes}
        self.meanings = Meanings(known, settings, text, tally.candidates, tally.category)
        self.document = AmendedDocument(
            scored, text, self.meanings, settings.ensemble.match == "span"
        )
        self._standing = Standing(tally, text, self.document, self.meanings)
        self._settings, self._trusted = settings, settings.trusted
        self._matched = Matched(scored)
        self._lost: list[tuple[PlacedRemark, Slot | None]] = []

    def display(self, accepted: Sequence[bool] | None = None) -> Display:
        """Shows the document. Without `accepted`, the priors tell which of its lines stand."""
        scored = self.scored
        if accepted is None:
            accepted = [prior >= scored.threshold for prior in scored.priors]
        return Display(self._text, lines_of(self._tally, scored.priors, accepted))

    def witnessed(self, answer: Answer) -> Answer:
        """Adds the systems' votes to an answer, so that a later change in them can be noticed."""
        if answer.revision != self._tally.revision or not self._decides(answer):
            return answer
        votes = {
            id(remark): self._standing.votes(remark.about, slot)
            for slot, remarks in self._by_place(answer)
            for remark in deciding(remarks)
            if slot and remark.about.start is None
        }
        return replace(answer, remarks=[replace(r, votes=votes.get(id(r))) for r in answer.remarks])

    def match(self, answers: Sequence[Answer]) -> Matched:
        """Call it once, with the answers in the order in which they were given."""
        for remark in (remark for answer in answers for remark in answer.remarks):
            if remark.affirms and remark.about.lines:
                self.document.expect(remark.about)
        matched, given = self._matched, len(self.document.candidates)
        matched.evidence += self._on_lines(answers)
        listed = len(self.document.candidates)
        words = [word for answer in answers for word in self._placed(answer)]
        # All values are added first, so that a remark finds one that somebody types later.
        for word, slot in words:
            proposes = word.remark.says == "typed" or (word.verdict and self._decides(word.answer))
            if proposes and not self.document.find(slot, word.remark.about):
                self.document.add(slot, word.remark.about)
        matched.evidence += self._on_values(words)
        matched.evidence += self._reopened()
        backed = {one.candidate for one in (*matched.evidence, *matched.rulings) if one.verdict}
        added = list(enumerate(self.document.candidates))[max(given, listed) :]
        unbacked = {index: one.id for index, one in added if one.id not in backed}
        matched.evidence = [e for e in matched.evidence if e.candidate not in unbacked.values()]
        matched.scored = self.document.finished(but=unbacked)
        return matched

    def _decides(self, answer: Answer) -> bool:
        return answer.source == "ruling" or answer.agent in self._trusted

    def _on_lines(self, answers: Sequence[Answer]) -> list[Evidence]:
        last: dict[object, Evidence] = {}
        for answer in answers:
            for remark in (remark for remark in answer.remarks if remark.is_on_a_line):
                word = PlacedRemark(answer, remark)
                if self._standing.of_line(answer, remark) is Hold.SET_ASIDE:
                    self._lost.append((word, None))
                    continue
                for item, exists in self._items(answer, remark):
                    self._matched.placed.add(answer.id)
                    said = replace(word.on(item), verdict=exists)
                    last[author_of(answer, self._trusted), item] = said
        return list(last.values())

    def _items(self, answer: Answer, remark: Remark) -> Iterator[tuple[str, bool]]:
        """The items that a remark on a line is about, each with whether it exists."""
        document, lines, decides = self.document, remark.about.lines, self._decides(answer)
        exists = remark.says in ("present", "missing")
        item = document.item(lines, certain=not exists)
        if item is None and exists and (decides or remark.says == "missing"):
            item = document.add_line(lines, with_cells=remark.says == "present")
        if remark.same_as:
            other = document.item([*lines[:-1], remark.same_as])
            if other in (None, item) or not decides:
                return
            if item and other:
                document.merge(item, other)
            yield other or "", True
        if item:
            yield item, exists

    def _by_place(self, answer: Answer) -> list[tuple[Slot | None, list[Remark]]]:
        """Groups the remarks on one field, which stand or fall together. Others stand alone."""
        groups: dict[object, tuple[Slot | None, list[Remark]]] = {}
        for number, remark in enumerate(answer.remarks):
            if remark.is_on_spellings:  # ingest applies it, to all documents
                self._matched.placed.add(answer.id)
            elif not remark.is_on_a_line:
                slot, shown = self.document.slot(remark.about), remark.about
                key = (slot, shown.attribute) if shown.single and shown.start is None else number
                groups.setdefault(key, (slot, []))[1].append(remark)
        return list(groups.values())

    def _placed(self, answer: Answer) -> Iterator[tuple[PlacedRemark, Slot]]:
        for slot, remarks in self._by_place(answer):
            first, hold = deciding(remarks)[0], Hold.SET_ASIDE
            if slot and first.about.start is None:
                hold = min(self._standing.of_value(answer, one, slot) for one in deciding(remarks))
            elif slot and (today := self._standing.span(answer, first.about)):
                hold, remarks = Hold.FIRM, [replace(first, about=today)]
            if slot is None or hold is Hold.SET_ASIDE:
                self._lost.append((PlacedRemark(answer, first), slot))
            else:
                yield from (
                    (PlacedRemark(answer, one, hold is Hold.OUTDATED), slot) for one in remarks
                )

    def _on_values(self, words: Sequence[tuple[PlacedRemark, Slot]]) -> Iterator[Evidence]:
        document, authors = self.document, dict[tuple[object, Slot, bool], LastWords]()
        for word, slot in words:
            answer, shown = word.answer, word.remark.about
            found = document.find(slot, shown) if shown.value is not None else []
            key = self._author(answer, slot), slot, self._decides(answer)
            authors.setdefault(key, LastWords(document, slot, key[2])).add(word, found)
            if found or shown.value is None:
                self._matched.placed.add(answer.id)
            if answer.source == "ruling":
                self._matched.rulings += [word.on(document.candidates[index].id) for index in found]
        # Operators go last, so that their spelling is the one that stays.
        for (_, slot, decides), own in sorted(
            authors.items(), key=lambda v: v[0][0] == ("operators",)
        ):
            if decides:
                yield from self._decide(own, slot)
            for index, said in own.words.items():
                yield from (word.on(document.candidates[index].id) for word in said)
            if own.empty and not (slot.item or slot.subject):
                yield own.empty.on(empty_field(self._tally.doc_id, slot.attribute).id)

    def _author(self, answer: Answer, slot: Slot) -> tuple[str, ...]:
        """Two people who word free text differently do not disagree: the last wording stays."""
        profile = self._tally.attributes.get(slot.attribute)
        own = self._settings.attribute(slot.attribute)
        is_worded = profile is not None and profile.free_text and own.opinions == 1
        if is_worded and answer.source != "ruling" and answer.agent in self._trusted:
            return ("people",)
        return author_of(answer, self._trusted)

    def _decide(self, own: LastWords, slot: Slot) -> Iterator[Evidence]:
        """Applies a trusted author's remarks, which set the spelling and rule out rivals."""
        document = self.document
        for index, said in own.words.items():
            for word in (word for word in said if word.verdict):
                shown = word.remark.about
                if (
                    word.remark.says == "typed"
                    or shown.value in document.candidates[index].spellings
                ):
                    document.respell(index, shown)
        if len(own.picks()) > 1 and not self._settings.attribute(slot.attribute).single_valued:
            document.allow_several(slot)
        for index, word in own.ruled_out():
            said_of = word.on(document.candidates[index].id)
            yield replace(said_of, verdict=False, score=None, audit=None, implied=True)

    def _reopened(self) -> Iterator[Evidence]:
        """Reopens the candidates that an answer may have been about before it was set aside."""
        matched = self._matched
        verdicts = decisive(matched.evidence, self._settings)
        decided = {one.candidate for one in verdicts}
        absent = {one.candidate for one in verdicts if not one.verdict}
        for word, slot in self._lost:
            matched.placed.add(word.answer.id)
            if word.verdict is None or not self._decides(word.answer):
                continue
            places = self._places_of(word.remark, slot) if slot else []
            in_no_line = slot is not None and slot.item in absent
            undecided = [place for place in places if not (place in decided or in_no_line)]
            is_a_value_lost = bool(word.verdict) and word.remark.about.start is None
            matched.set_aside += bool(undecided) or (is_a_value_lost and not places)
            for place in undecided:
                said = word.on(place)
                yield replace(said, verdict=None, audit=None, implied=True, outdated=True)

    def _places_of(self, remark: Remark, slot: Slot) -> list[str]:
        document, shown = self.document, replace(remark.about, start=None, end=None)
        found = document.slots.get(slot, []) if shown.single else document.find(slot, shown)
        return [document.candidates[index].id for index in found]
