"""What people have said of spellings, and what that makes of every document.

An alias stays in the log of the document on which it was said, so it goes when that is deleted.
"""

from collections import defaultdict
from collections.abc import Container, Iterable, Sequence
from functools import lru_cache
from itertools import combinations

from msgspec.structs import replace

from veriroute.core.profile.names import authored
from veriroute.core.values.known import known_as
from veriroute.core.values.text import text_key
from veriroute.messages.answers import Alias, Answer, Remark, Shown
from veriroute.messages.candidates import Snapshot
from veriroute.messages.identity import attribute_name, digest
from veriroute.messages.profile import AttributeProfile, Meeting
from veriroute.settings import Settings


def aliases_in(log: Iterable[Answer], trusted: Container[str]) -> list[Alias]:
    """Reads the aliases in one document's log. The last word on a set of spellings counts."""
    said: dict[str, Alias] = {}
    for answer in (one for one in log if one.source == "ruling" or one.agent in trusted):
        for remark in (one for one in answer.remarks if one.is_on_spellings):
            attribute, shown = attribute_name(remark.about.attribute), remark.about
            keys = set(map(text_key, (shown.value or "", *shown.spellings)))
            alias = Alias(
                id=digest(attribute, sorted(keys)),
                attribute=attribute,
                preferred=shown.value or "",
                spellings=shown.spellings,
                same=remark.says == "alias",
                agent=answer.agent,
                person=answer.person,
                at=answer.at,
                doc_id=answer.doc_id,
            )
            said[alias.id] = alias
    return list(said.values())


def apart(attribute: str, spellings: Sequence[str]) -> Remark:
    """Says that spellings differ, which stops the question and undoes this document's alias."""
    shown = Shown(attribute=attribute, value=spellings[0], spellings=list(spellings[1:]))
    return Remark(about=shown, says="apart")


def digest_of(said: Iterable[Alias]) -> str:
    """Changes whenever the aliases do, and is empty if there are none."""
    ordered = sorted(said, key=lambda one: (one.at, one.doc_id))
    return digest([(one.id, one.preferred, one.same) for one in ordered]) if ordered else ""


class Aliases:
    """All documents' aliases together. Those that share a spelling make one group."""

    def __init__(self, said: Iterable[Alias], settings: Settings) -> None:
        self.said = sorted(said, key=lambda one: (one.at, one.doc_id))
        self._settings, self._open = settings, lru_cache(1024)(self._to_ask)
        self._preferred: dict[str, dict[str, str]] = defaultdict(dict)
        self._asked: set[tuple[str, str, str]] = set()
        for alias in (one for one in self.said if one.same):
            self._join(alias)
        for alias in self.said:
            keys = {self._key(alias.attribute, one) for one in (alias.preferred, *alias.spellings)}
            self._asked.update((alias.attribute, *pair) for pair in combinations(sorted(keys), 2))

    @property
    def standing(self) -> list[Alias]:
        """Lists each alias that is in force once, however many people have given it."""
        return list({one.id: one for one in self.said if one.same}.values())

    def applied(self, snapshot: Snapshot) -> Snapshot:
        """Gives a snapshot the aliases of its values, and the pairs that are still to be asked."""
        profile = snapshot.profile
        attributes = profile.attributes if profile else {}
        names = [
            name for name, own in attributes.items() if own.meetings or name in self._preferred
        ]
        if not (profile and names):
            return snapshot
        spelled = {text_key(one.value) for _, values in authored(snapshot) for one in values}
        own = {name: self._for(spelled, name, attributes[name]) for name in names}
        return replace(snapshot, profile=replace(profile, attributes=attributes | own))

    def _for(self, spelled: set[str], name: str, profile: AttributeProfile) -> AttributeProfile:
        """A group goes whole, since a reviewer may type any of its spellings."""
        preferred = self._preferred.get(name, {})
        groups = {preferred[key] for key in spelled & preferred.keys()}
        here = {text_key(one) for one in groups} | spelled - preferred.keys()
        return replace(
            profile,
            aliases={key: to for key, to in preferred.items() if to in groups} if groups else {},
            meetings=[
                one for one in self._open(name, tuple(profile.meetings)) if here.issuperset(one[:2])
            ],
        )

    def _to_ask(self, name: str, meetings: Sequence[Meeting]) -> list[Meeting]:
        """Chooses a spanning forest of the unasked pairs, since A = B and B = C settle A = C."""
        preferred, chosen = self._preferred.get(name, {}), []
        joined: dict[str, frozenset[str]] = {}
        for *keys, count in meetings:
            first, second = sorted(
                text_key(preferred[k]) if k in preferred else k for k in map(str, keys)
            )
            own, other = (joined.get(key, frozenset([key])) for key in (first, second))
            if own != other and (name, first, second) not in self._asked:
                joined |= dict.fromkeys(own | other, own | other)
                chosen.append((first, second, count))
        return sorted(chosen)

    def _join(self, alias: Alias) -> None:
        """Adds an alias to its group. A known value names the group, and two of them never join.

        Otherwise the group keeps its preferred spelling, unless this alias names it and prefers
        another.
        """
        preferred, own = self._preferred[alias.attribute], self._settings.attribute(alias.attribute)
        keys = set(map(text_key, (alias.preferred, *alias.spellings)))
        heads = [preferred.get(text_key(one), one) for one in (alias.preferred, *alias.spellings)]
        listed = {known.value for one in heads if (known := known_as(one, own))}
        if len(listed) > 1:
            return
        name = min(listed, default=alias.preferred if text_key(heads[0]) in keys else heads[0])
        keys.update(key for key, to in preferred.items() if to in heads)
        preferred |= dict.fromkeys(sorted({*keys, text_key(name)}), name)

    def _key(self, attribute: str, spelling: str) -> str:
        return text_key(self._preferred.get(attribute, {}).get(text_key(spelling), spelling))
