"""What a spelling in an answer means today."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

from veriroute.core.candidates.merging import Placed
from veriroute.core.profile.attributes import under_schema
from veriroute.core.values.keys import Keys
from veriroute.core.values.printed import Printed
from veriroute.core.values.text import text_key
from veriroute.errors import BadAnswerError
from veriroute.messages.answers import Shown
from veriroute.messages.candidates import Candidate
from veriroute.messages.identity import attribute_name, normal_form
from veriroute.messages.profile import AttributeProfile
from veriroute.messages.values import Extraction
from veriroute.settings import Settings

Attributes = Mapping[str, AttributeProfile]


class Meanings:
    """A document's `candidates` settle what a spelling leaves open, such as a currency."""

    def __init__(
        self,
        attributes: Attributes,
        settings: Settings,
        text: str,
        candidates: Iterable[Candidate] = (),
        category: str | None = None,
    ) -> None:
        self._category = category
        self._attributes, self._settings, self._text = attributes, settings, text
        self._candidates = list(candidates)
        self._keys: dict[str, Keys] = {}

    def attribute(self, written: str) -> str:
        """Returns an attribute's current name, which may have another letter case or style."""
        name = attribute_name(written)
        return name if name in self._attributes else self._by_letters.get(_letters(name), name)

    def is_single(self, attribute: str) -> bool:
        return self._of(attribute).profile.single_valued

    def key(self, attribute: str, spelling: str) -> str:
        return self._of(attribute).key(Extraction(attribute=attribute, value=spelling))

    def read(self, shown: Shown) -> Candidate:
        """The value as a candidate that no system gave, and that has no id or item yet."""
        assert shown.value is not None
        attribute = self.attribute(shown.attribute)
        keys = self._of(attribute)
        value = Extraction(attribute=attribute, value=shown.value, kind=shown.kind)
        key, meaning = Placed.numbered(keys.key(value), shown.repeat), keys.meaning(value)
        normalized = keys.normalized(meaning)
        printed = self._printed.spelling_of(meaning, keys.profile.type)
        preferred, known_id = keys.preferred(shown.value)
        spelled = preferred if preferred and shown.start is None else shown.value
        printed = printed or shown.value
        return Candidate(
            id="",
            attribute=attribute,
            subject=shown.subject,
            start=shown.start,
            end=shown.end,
            value=spelled,
            spellings=[shown.value] * (spelled != shown.value),
            kind=shown.kind,
            key="" if key == normal_form(spelled) else key,
            type=keys.profile.type,
            normalized=None if normalized == spelled else normalized,
            verbatim=keys.is_verbatim(meaning),
            repeat=shown.repeat,
            printed=None if printed == spelled else printed,
            preferred=bool(preferred),
            known_id=known_id,
        )

    def check(self, shown: Shown) -> None:
        """Raises `BadAnswerError` if a typed value is probably a slip."""
        attribute, spelling = self.attribute(shown.attribute), shown.value or ""
        keys = self._of(attribute)
        value = Extraction(attribute=attribute, value=spelling, kind=shown.kind)
        if keys.says_none(value):
            cause = "stands for no value; answer that there is none"
        elif not keys.fits(value):
            cause = f"is not a valid {keys.profile.checksum or keys.profile.type}; check it"
        elif keys.allowed_as(value) is None:
            cause = "is not among the allowed values; check it"
        else:
            return
        raise BadAnswerError(f"{shown.attribute}: {spelling[:60]!r} {cause}, or insist on it")

    def check_alias(self, attribute: str, spellings: Sequence[str]) -> None:
        """Raises `BadAnswerError` unless these can be spellings of one value."""
        keys = self._of(self.attribute(attribute))
        if keys.profile.type not in ("text", "code"):
            cause = f"only text has aliases, and its type is {keys.profile.type}"
        elif len(set(map(text_key, spellings))) < 2:
            cause = "an alias needs two spellings that differ in more than case or punctuation"
        elif any(keys.says_none(Extraction(attribute=attribute, value=one)) for one in spellings):
            cause = "a spelling that stands for no value has no alias"
        elif len(listed := sorted({keys.preferred(one)[1] or "" for one in spellings} - {""})) > 1:
            cause = f"the known values have these as {' and '.join(listed)}; correct that list"
        else:
            return
        raise BadAnswerError(f"{attribute}: {cause}")

    def _of(self, attribute: str) -> Keys:
        if attribute not in self._keys:
            own = self._settings.attribute(attribute, self._category)
            votes = [
                (system, Extraction(attribute=attribute, value=one.value, kind=one.kind))
                for one in self._candidates
                if one.attribute == attribute
                for system in one.systems[:1]
            ]
            profile = under_schema(self._attributes.get(attribute, AttributeProfile()), own)
            self._keys[attribute] = Keys(votes, profile, own, self._text)
        return self._keys[attribute]

    @cached_property
    def _by_letters(self) -> dict[str, str]:
        return {_letters(name): name for name in self._attributes}

    @cached_property
    def _printed(self) -> Printed:
        return Printed(self._text)


def _letters(name: str) -> str:
    return name.casefold().replace("_", "").replace("-", "").replace(" ", "")
