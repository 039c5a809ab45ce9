"""The match key: the one place that decides whether two values are the same."""

from collections import defaultdict
from collections.abc import Iterable

from msgspec.structs import astuple, replace

from veriroute.core.values.known import known_as
from veriroute.core.values.meaning import Meaning
from veriroute.core.values.placeholders import is_placeholder, is_printed, may_be_placeholder
from veriroute.core.values.reading import AMOUNTS, read_as
from veriroute.core.values.text import read_text, text_key
from veriroute.messages.identity import normal_form
from veriroute.messages.profile import AttributeProfile, Convention
from veriroute.messages.values import Extraction
from veriroute.settings.attributes import AttributeSettings
from veriroute.settings.checksums import checked

Spelling = tuple[str, bool]  # and whether it is a JSON number, since "1.234" may be a thousand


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
        self._meanings: dict[Spelling, Meaning] = {}
        self._keys: dict[Spelling, str] = {}
        self._placeholders: dict[str, bool] = {}
        self._fullest: dict[str, dict[Meaning, str]] = defaultdict(dict)
        self._by_size: dict[str, str] = {}
        self._usual = profile.convention("")
        self._respells = bool(
            profile.aliases or settings.known or settings.aliases or settings.allowed
        )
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
        kind, spelled = self.profile.type, self._standard(value.value) or value.value
        if checksum := self.profile.checksum:
            return checked(checksum, spelled) is not None
        return kind in ("text", "code") or bool(read_as(spelled, kind, Convention(), True))

    def key(self, value: Extraction) -> str:
        spelling = value.value, value.kind == "number"
        if (key := self._keys.get(spelling)) is None:
            key = self._keys[spelling] = self._join(self.meaning(value))
        return key

    def meaning(self, value: Extraction) -> Meaning:
        spelling = value.value, value.kind == "number"
        if (meaning := self._meanings.get(spelling)) is None:
            meaning = self._meanings[spelling] = self._meaning(spelling, self._usual)
        return meaning

    def allowed_as(self, value: Extraction) -> str | None:
        """Finds the allowed value that this is a spelling of. If any is allowed, that is itself."""
        allowed, standard = self._settings.allowed, self._standard(value.value)
        if allowed is None or value.value in allowed or standard in allowed:
            return standard or value.value
        own, usual = self.meaning(value), self._usual
        return next(
            (one for one in allowed if own.narrows(self._meaning((one, False), usual))), None
        )

    def preferred(self, spelling: str) -> tuple[str | None, str | None]:
        """The spelling that an alias or the known values give it, and its id among those."""
        if not self._respells:
            return None, None
        aliases = self.profile.aliases
        name = aliases.get(text_key(spelling)) if aliases else None
        if known := known_as(name or spelling, self._settings):
            return known.value, known.id or known.value
        return name, None

    def fullest(self, value: Extraction) -> Meaning:
        """Returns a value's meaning, with every detail that any system gave."""
        meaning = self.meaning(value)
        if not self._fullest:
            return meaning
        key = self.key(value)
        fuller = (m for m, own in self._fullest.get(meaning.parts[0], {}).items() if own == key)
        return min(fuller, default=meaning, key=_in_utc_first)

    def normalized(self, meaning: Meaning) -> str | None:
        """A currency that all documents share goes without saying."""
        profile, currency = self.profile, list(meaning.parts[1:])
        if profile.type != "money" or profile.several_currencies or not meaning.normalized:
            return meaning.normalized
        is_shared = not profile.unit or currency == profile.unit[: len(currency)]
        return meaning.parts[0] if is_shared and not meaning.size else meaning.normalized

    def is_verbatim(self, meaning: Meaning) -> bool:
        """Whether it does not fit the attribute's type, or leaves its standard spelling open."""
        return meaning.normalized is None and self.profile.type not in ("text", "code")

    def _standard(self, spelling: str) -> str | None:
        if not self._respells:
            return None
        name, _ = self.preferred(spelling)
        return self._settings.standard(name or spelling) or name

    def _is_placeholder(self, spelled: str) -> bool:
        form = normal_form(spelled)
        if form in map(normal_form, self._settings.placeholders):
            return True
        if self._standard(spelled) is not None:
            return False
        if self._settings.type not in (None, "string", "text", "code") and may_be_placeholder(form):
            return True
        if form in self.profile.placeholders:
            return self.profile.type not in ("text", "code") or not is_printed(spelled, self._text)
        return is_placeholder(spelled)

    def _meaning(self, spelling: Spelling, convention: Convention) -> Meaning:
        """What does not fit the type is text. A JSON number is that number under any type."""
        (value, is_number), kind = spelling, self.profile.type
        standard, padded = self._standard(value), self._settings.type in AMOUNTS
        if checksum := self.profile.checksum:
            standard = standard or checked(checksum, value)
        elif is_number and standard is None:
            convention, value = replace(convention, decimal="."), value.lower()
            kind = kind if kind in (*AMOUNTS, "boolean") else "number"
        if meaning := read_as(standard or value, kind, convention, padded):
            return meaning
        text = read_text(standard or value, kind == "code")
        return text if standard is None else text._replace(normalized=standard)

    def _read(self, votes: Iterable[tuple[str, Extraction]]) -> None:
        """One spelling has one meaning, by the conventions of the systems that wrote it."""
        conventions: dict[Spelling, set[Convention]] = defaultdict(set)
        for system, value in votes:
            if not self.says_none(value):
                spelling = value.value, value.kind == "number"
                conventions[spelling].add(self.profile.convention(system))
        alike: dict[str, dict[tuple[str, ...], Meaning]] = defaultdict(dict)
        for spelling in sorted(conventions):
            self._meanings[spelling] = meaning = self._meaning(
                spelling, _common(conventions[spelling])
            )
            if meaning.normalized or meaning.parts not in alike[meaning.parts[0]]:
                alike[meaning.parts[0]][meaning.parts] = meaning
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
        # Where 5 kg and 5000 g are one value, a bare 5 and a bare 5000 must not both join it.
        if len(keys) == 1 and (meaning.size or f"{min(keys)}|".startswith(f"{meaning.parts[0]}|")):
            return keys.pop()
        return self._by_size.get(meaning.size or "") or "|".join(meaning.parts)


def _in_utc_first(meaning: Meaning) -> tuple[bool, str]:
    return meaning.parts[-1] != "+00:00", meaning.normalized or ""


def _common(conventions: set[Convention]) -> Convention:
    """Merges conventions into what some of them settle and none contradicts."""
    if len(conventions) == 1:
        return next(iter(conventions))
    choices = (set(own) - {None} for own in zip(*map(astuple, conventions), strict=True))
    settled = (own.pop() if len(own) == 1 else None for own in choices)
    return Convention(**dict(zip(Convention.__struct_fields__, settled, strict=True)))


def subject_key(value: Extraction) -> str:
    return text_key(value.subject) if value.subject else ""
