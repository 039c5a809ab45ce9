"""Whether a remark still holds, once its document has been edited or read again.

While the text is the same, it does, whatever the systems now say. In another text it follows the
words that it rested on. A value that the text never had rests on what the systems said of it.
Without a text, or with only OCR's, it may rest on the original, so a new one has it asked again.
"""

from collections.abc import Sequence
from enum import IntEnum
from functools import cache

from msgspec.structs import replace

from veriroute.core.answers.amended import AmendedDocument
from veriroute.core.answers.anchors import follow, is_untouched, mentions_of
from veriroute.core.answers.display import Display
from veriroute.core.answers.meanings import Meanings
from veriroute.core.candidates.merging import Slot
from veriroute.messages.answers import Answer, Remark, Shown
from veriroute.messages.candidates import Tally


class Hold(IntEnum):
    SET_ASIDE = 0
    OUTDATED = 1  # it decides for now, and is asked again
    FIRM = 2


def deciding(remarks: Sequence[Remark]) -> Sequence[Remark]:
    """Picks, from one answer's remarks on a field, those that the others stand or fall with."""
    return [one for one in remarks if one.affirms] or remarks


class Standing:
    def __init__(
        self, tally: Tally, text: str, document: AmendedDocument, meanings: Meanings
    ) -> None:
        self._tally, self._text, self._document, self._meanings = tally, text, document, meanings
        self._mentions = cache(lambda words: mentions_of(words, text))

    def span(self, answer: Answer, shown: Shown) -> Shown | None:
        """Moves a span to today's offsets, or returns `None` if its words are not found."""
        stands = not shown.anchor or self._text.startswith(shown.anchor.words, shown.start)
        if answer.revision == self._tally.revision and stands:
            return shown
        if today := shown.anchor and follow(shown.anchor, self._mentions(shown.anchor.words)):
            end = today.start + len(today.words)
            return replace(shown, value=today.words, start=today.start, end=end)
        return None

    def of_line(self, answer: Answer, remark: Remark) -> Hold:
        anchor = remark.about.anchor
        if answer.revision == self._tally.revision:
            return Hold.FIRM
        if anchor:
            stands = follow(anchor, self._mentions(anchor.words)) is not None
        else:  # a line that was invented stays so, until the text comes to have it
            today = Display(self._text, {}).showing(remark.about.lines).anchor
            stands = remark.says == "absent" and today is None
        return Hold.FIRM if stands else Hold.SET_ASIDE

    def of_value(self, answer: Answer, remark: Remark, slot: Slot) -> Hold:
        """Tells how firmly a remark on a value without offsets still holds."""
        shown, same_text = remark.about, answer.revision == self._tally.revision
        if same_text and self._tally.length:
            return Hold.FIRM
        changed = self._changed_votes(remark, slot)
        most_changed = 2 * changed > len(remark.votes or ())
        if not shown.anchor and (self._tally.ocr or not self._tally.length):
            return Hold.OUTDATED if most_changed or not same_text else Hold.FIRM
        if not shown.anchor:
            still_unsaid = shown.value is None or not self._is_in_text(shown)
            stands = remark.votes is not None and not changed and (remark.affirms or still_unsaid)
            return Hold.FIRM if stands else Hold.SET_ASIDE
        today = follow(shown.anchor, self._mentions(shown.anchor.words))
        if today and most_changed:
            return Hold.OUTDATED if is_untouched(shown.anchor, today) else Hold.SET_ASIDE
        return Hold.FIRM if today else Hold.SET_ASIDE

    def votes(self, shown: Shown, slot: Slot) -> dict[str, str | None]:
        """What each system gives for the field, or else whether it gives this value."""
        document = self._document
        pool = document.slots.get(slot, []) if shown.single else document.find(slot, shown)
        votes: dict[str, str | None] = dict.fromkeys(self._tally.voters)
        for one in (document.candidates[index] for index in pool):
            votes |= dict.fromkeys(one.systems, one.value)
        return votes

    def _changed_votes(self, remark: Remark, slot: Slot) -> int:
        """How many systems have changed their vote, other than by coming round to the remark."""
        shown = remark.about

        def meant(value: str | None) -> object:
            return value and (self._document.find(slot, replace(shown, value=value)) or value)

        today, agreed = self.votes(shown, slot), meant(shown.value if remark.affirms else None)
        return sum(
            meant(today[system]) not in (meant(then), agreed)
            for system, then in (remark.votes or {}).items()
            if system in today
        )

    def _is_in_text(self, shown: Shown) -> bool:
        return bool(Display(self._text, {}).anchor(self._meanings.read(shown), shown.lines))
