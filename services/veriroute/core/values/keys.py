"""The match key: the one place that decides whether two values are the same."""

from collections import defaultdict
from collections.abc import Iterable

from veriroute.core.values.meaning import Meaning
from veriroute.core.values.placeholders import is_placeholder, is_printed
from veriroute.core.values.reading import read_value
from veriroute.core.values.text import read_text, text_key
from veriroute.messages.identity import normal_form
from veriroute.messages.profile import AttributeProfile, Convention
from veriroute.messages.values import Extraction
from veriroute.settings.attributes import AttributeSettings

_JSON = Convention(decimal=".")


class Keys:
    """The keys of one attribute's values in one document.

    A value that leaves something open joins the one that says more, if there is only one: 5 joins
    5 USD, unless 5 EUR is there too. The systems' `votes` alone decide that, so no label can
    change the candidates.
    """

    def __init__(
        self,
        votes: Iterable[tuple[str, Extraction]],
        profile: AttributeProfile,
        settings: AttributeSettings,
        text: str,
    ) -> None:
        self.profile, self._settings, self._text = profile, settings, text
        self._meanings: dict[str, Meaning] = {}
        self._keys: dict[str, str] = {}
        self._placeholders: dict[str, bool] = {}
        self._fullest: dict[str, dict[Meaning, str]] = defaultdict(dict)
        self._by_size: dict[str, str] = {}
        if profile.type not in ("text", "code"):
            self._read(votes)

    def says_none(self, value: Extraction) -> bool:
        """Whether it is a vote that there is no value."""
        if value.kind != "string" or value.start is not None:
            return value.kind == "null"
        spelled = value.value
        if spelled not in self._placeholders:
            self._placeholders[spelled] = self._is_placeholder(spelled)
        return self._placeholders[spelled]

    def fits(self, value: Extraction) -> bool:
        """Whether its whole spelling reads as the attribute's type."""
        is_text = self.profile.type in ("text", "code")
        return is_text or self.meaning(value) is not read_text(value.value, False)

    def key(self, value: Extraction) -> str:
        if value.value not in self._keys:
            self._keys[value.value] = self._join(self.meaning(value))
        return self._keys[value.value]

    def meaning(self, value: Extraction) -> Meaning:
        if value.value not in self._meanings:
            convention = _JSON if value.kind == "number" else self.profile.convention("")
            self._meanings[value.value] = self._meaning(value.value, convention)
        return self._meanings[value.value]

    def is_allowed(self, value: Extraction) -> bool:
        allowed = self._settings.allowed
        if allowed is None or self._settings.standard(value.value) in allowed:
            return True
        usual = self.profile.convention("")
        return any(self.meaning(value).narrows(self._meaning(one, usual)) for one in allowed)

    def fullest(self, value: Extraction) -> Meaning:
        """Its meaning, with every detail that any system gave."""
        meaning = self.meaning(value)
        if not self._fullest:
            return meaning
        key = self.key(value)
        fuller = (m for m, own in self._fullest.get(meaning.parts[0], {}).items() if own == key)
        return min(fuller, default=meaning, key=lambda one: one.normalized)

    def normalized(self, meaning: Meaning) -> str:
        """A currency that all documents share goes without saying."""
        bare = self.profile.type == "money" and not self.profile.several_currencies
        return meaning.parts[0] if bare and len(meaning.parts) > 1 else meaning.normalized

    def _is_placeholder(self, spelled: str) -> bool:
        form = normal_form(spelled)
        if form in map(normal_form, self._settings.placeholders):
            return True
        if self._settings.standard(spelled) is not None:
            return False
        if form in self.profile.placeholders:
            return self.profile.type not in ("text", "code") or not is_printed(spelled, self._text)
        return is_placeholder(spelled)

    def _meaning(self, value: str, convention: Convention) -> Meaning:
        value, kind = self._settings.standard(value) or value, self.profile.type
        return read_value(value, kind, convention, padded=self._settings.type is not None)

    def _read(self, votes: Iterable[tuple[str, Extraction]]) -> None:
        """One spelling has one meaning, by the conventions of the systems that wrote it."""
        conventions: dict[str, set[Convention]] = defaultdict(set)
        for system, value in votes:
            if not self.says_none(value):
                own = _JSON if value.kind == "number" else self.profile.convention(system)
                conventions[value.value].add(own)
        alike: dict[str, dict[tuple[str, ...], Meaning]] = defaultdict(dict)
        for spelled in sorted(conventions):
            meaning = self._meaning(spelled, _common(conventions[spelled]))
            self._meanings[spelled] = alike[meaning.parts[0]][meaning.parts] = meaning
        for essence, meanings in sorted(alike.items()):
            begun = {parts[:length] for parts in meanings for length in range(len(parts))}
            fullest = [meaning for parts, meaning in meanings.items() if parts not in begun]
            for meaning in fullest:
                key = essence if len(fullest) == 1 else "|".join(meaning.parts)
                if meaning.size:
                    key = self._by_size.setdefault(meaning.size, key)
                self._fullest[essence][meaning] = key

    def _join(self, meaning: Meaning) -> str:
        if not self._fullest:
            return "|".join(meaning.parts)
        others = self._fullest.get(meaning.parts[0], {})
        keys = {key for one, key in others.items() if one.narrows(meaning) or meaning.narrows(one)}
        if len(keys) == 1:
            return keys.pop()
        return self._by_size.get(meaning.size or "") or "|".join(meaning.parts)


def _common(conventions: set[Convention]) -> Convention:
    """Whatever some of them settle and none contradicts."""
    marks = {one.decimal for one in conventions} - {None}
    orders = {one.day_first for one in conventions} - {None}
    return Convention(
        decimal=marks.pop() if len(marks) == 1 else None,
        day_first=orders.pop() if len(orders) == 1 else None,
    )


def subject_key(value: Extraction) -> str:
    return text_key(value.subject) if value.subject else ""
