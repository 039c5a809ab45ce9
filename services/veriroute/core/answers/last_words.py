"""Of all that one person has said about a place, the last word counts."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import NamedTuple

from veriroute.core.answers.amended import AmendedDocument
from veriroute.core.candidates.merging import Slot
from veriroute.messages.answers import Answer, Remark
from veriroute.messages.evidence import Evidence

_VERDICTS = {"right": True, "typed": True, "wrong": False, "empty": False, "unsure": None}
_VERDICTS |= {"present": True, "missing": True, "absent": False, "same": False}
_VERDICTS |= {"alias": True, "apart": False}


class PlacedRemark(NamedTuple):
    """A remark that has found its place."""

    answer: Answer
    remark: Remark
    outdated: bool = False

    @property
    def verdict(self) -> bool | None:
        return _VERDICTS[self.remark.says]

    def on(self, candidate: str) -> Evidence:
        answer = self.answer
        return Evidence(
            candidate=candidate,
            agent=answer.agent,
            verdict=self.verdict,
            score=self.remark.score,
            person=answer.person,
            at=answer.at,
            task=answer.id if answer.source == "task" else None,
            reason=answer.reason,
            audit=self.remark.audit,
            override=answer.source == "ruling",
            token=answer.token,
            outdated=self.outdated,
        )


def author_of(answer: Answer, trusted: Collection[str]) -> tuple[str, ...]:
    """Tells who spoke. All operators count as one, and so does a trusted person under any agent."""
    if answer.source == "ruling":
        return ("operators",)
    if answer.agent in trusted and answer.person:
        return "person", answer.person
    return "agent", answer.agent, answer.person or ""


class LastWords:
    """One author's remarks on the values of one slot. They must be added in the order given.

    `words` has the remarks that stand, by candidate. `empty` is one that says that there is no
    value.
    """

    def __init__(self, document: AmendedDocument, slot: Slot, decides: bool) -> None:
        self._document, self._slot, self._decides = document, slot, decides
        self.words: dict[int, list[PlacedRemark]] = defaultdict(list)
        self.empty: PlacedRemark | None = None

    def add(self, word: PlacedRemark, candidates: Collection[int]) -> None:
        remark = word.remark
        lifts = word.verdict is None and word.answer.source == "ruling"
        # An untrusted agent that says yes to two rivals has erred, which must stay on its record.
        if self._decides and (remark.says == "empty" or (remark.affirms and remark.about.single)):
            self._withdraw_picks(word, but={self._key(index) for index in candidates})
        if remark.about.value is None:
            self.empty = word if word.verdict is not None else self.empty or word
        elif remark.affirms or lifts:
            self.empty = None
        for index in candidates:
            earlier = self.words[index]
            # Not being able to tell takes back nothing that was said on another occasion.
            if word.verdict is not None or lifts or all(w.verdict is None for w in earlier):
                self.words[index] = self._after(earlier, word, index)

    def picks(self) -> dict[str, PlacedRemark]:
        """Returns the remarks that affirm a value, by the key of that value."""
        return {self._key(i): word for i, own in self.words.items() for word in own if word.verdict}

    def ruled_out(self) -> Iterator[tuple[int, PlacedRemark]]:
        """Yields the unjudged values that are excluded because another, or none, was picked."""
        picks, document = self.picks(), self._document
        own = document.slots.get(self._slot, [])
        is_field = any(document.candidates[index].field is not None for index in own)
        reasons = [word for word in picks.values() if is_field or word.remark.about.single]
        reasons += [self.empty] if self.empty and self.empty.verdict is not None else []
        for index in own if reasons else ():
            unjudged = all(word.verdict is None for word in self.words.get(index, ()))
            if unjudged and self._key(index) not in picks:
                yield index, reasons[-1]

    def _withdraw_picks(self, word: PlacedRemark, but: Collection[str]) -> None:
        for index, own in self.words.items():
            if self._key(index) not in but:
                own[:] = [one for one in own if one.answer is word.answer or not one.verdict]

    def _after(
        self, earlier: list[PlacedRemark], word: PlacedRemark, index: int
    ) -> list[PlacedRemark]:
        """Returns the remarks that stand after a new one. Two past options may be one by now.

        That candidate is true if any of its mentions is, or if one answer chose one spelling over
        another. Two answers that contradict each other both stay, and so it is disputed.
        """
        one, shown = self._document.candidates[index], word.remark.about
        spellings, kept = {one.value, *one.spellings}, []
        for old in (old for old in earlier if {old.verdict, word.verdict} == {True, False}):
            then = old.remark.about
            elsewhere = None not in (then.start, shown.start) and one.start is None
            if old.answer is word.answer or (elsewhere and then.start != shown.start):
                return [old if old.verdict else word]
            other_option = then.value not in (shown.value, *shown.spellings)
            if other_option and {then.value, shown.value} <= spellings:
                kept.append(old)
        return [*kept, word]

    def _key(self, index: int) -> str:
        return self._document.candidates[index].match_key
