"""From a snapshot's reports and gold to its candidates."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from veriroute.core.candidates.items import Alignment
from veriroute.core.candidates.layout import Layout
from veriroute.core.candidates.mentions import add_context, find_mentions
from veriroute.core.candidates.merging import Candidates, Placed, Slot
from veriroute.core.candidates.validity import hold_to
from veriroute.core.profile.attributes import infer_attributes, under_schema
from veriroute.core.profile.coverage import profiles_of, voters_of
from veriroute.core.profile.names import GOLD, authored, names_in, usual_names, with_names
from veriroute.core.profile.run_together import with_gold_joined
from veriroute.core.profile.scores import rank_of
from veriroute.core.shapes.meeting import shapes_met
from veriroute.core.values.keys import Keys
from veriroute.core.values.printed import Printed
from veriroute.messages.candidates import Candidate, Snapshot, Tally
from veriroute.messages.profile import AttributeProfile, Profile, SystemProfile
from veriroute.messages.values import Extraction, JsonPath
from veriroute.settings import Settings

_UNKNOWN = AttributeProfile()


def tally_of(snapshot: Snapshot, text: str, settings: Settings) -> Tally:
    """An attribute that the snapshot's profile lacks is judged by this document alone."""
    profile = snapshot.profile or Profile()
    snapshot, attributes = with_names(snapshot, profile.renamed), profile.attributes
    if not names_in(snapshot).issubset(attributes):
        known = {*attributes, *settings.attributes}
        snapshot = with_names(snapshot, usual_names([snapshot], known))
    snapshot, _, strays = shapes_met(snapshot, settings)
    if not names_in(snapshot).issubset(attributes):
        attributes = infer_attributes([snapshot], settings, but=attributes) | attributes
    snapshot = with_gold_joined(snapshot, attributes)
    return _Tallying(snapshot, text, attributes, profile.systems, settings).tally(strays)


class _Tallying:
    def __init__(
        self,
        snapshot: Snapshot,
        text: str,
        attributes: dict[str, AttributeProfile],
        systems: dict[str, SystemProfile],
        settings: Settings,
    ) -> None:
        self._snapshot, self._text, self._settings = snapshot, text, settings
        self._systems = systems
        votes: dict[str, list[tuple[str, Extraction]]] = {name: [] for name in names_in(snapshot)}
        for system, values in snapshot.reports.items():
            for value in values:
                votes[value.attribute].append((system, value))
        self._own = {name: settings.attribute(name, snapshot.category) for name in votes}
        self._keys = keys = {  # a closure over `self` would keep the snapshot in a cycle
            name: Keys(votes[name], under_schema(attributes.get(name, _UNKNOWN), own), own, text)
            for name, own in self._own.items()
        }
        self._layout = Layout()
        self._nulls: dict[Slot, dict[str, JsonPath]] = defaultdict(dict)
        nested = {author: [v for v in values if v.path] for author, values in authored(snapshot)}
        self._alignment = Alignment(
            nested,
            GOLD,
            lambda v: None if (own := keys[v.attribute]).says_none(v) else own.key(v),
            lambda name: keys[name].profile.type in ("text", "code"),
        )

    def tally(self, strays: set[str]) -> Tally:
        snapshot = self._snapshot
        spans = self._settings.ensemble.match == "span"
        found, unfound = (Candidates(snapshot.doc_id, self._keys, spans) for _ in range(2))
        found.add_votes((s, self._place(s, own)) for s, own in snapshot.reports.items())
        gold = list(self._place(GOLD, snapshot.gold or []))
        unfound.add_unmatched(one for one in gold if not found.matching(one))
        self._mark_fields([found, unfound], gold)
        usually_filled = (snapshot.profile or Profile()).filled.get(snapshot.category, {})
        nulls_in_lists = self._layout.number_lists(found, unfound)
        candidates, missed = found.all(), unfound.all()
        profiles = {name: keys.profile for name, keys in sorted(self._keys.items())}
        self._describe(found, candidates)
        if contract := self._settings.contract(snapshot.category):
            hold_to(contract, found, profiles)
        for candidate in candidates if strays else ():
            candidate.barred |= candidate.attribute in strays
        add_context([*candidates, *missed], self._text)
        true = sorted({match.id for one in gold for match in found.matching(one)})
        voters = voters_of(snapshot, candidates, self._systems)
        return Tally(
            doc_id=snapshot.doc_id,
            revision=snapshot.revision,
            category=snapshot.category,
            title=snapshot.title,
            length=len(self._text),
            received_at=snapshot.received_at,
            voters=voters,
            candidates=candidates,
            gold=None if snapshot.gold is None else true,
            rejected=self._rejected(found),
            unfound=missed,
            spellings=snapshot.spellings,
            blanks=[*self._blanks(found), *nulls_in_lists],
            key_order=self._layout.key_order(),
            items=self._alignment.items,
            systems=profiles_of(voters, self._systems, self._settings),
            labels=(snapshot.profile or Profile()).labels,
            rules=(snapshot.profile or Profile()).rules,
            ignored_by={name: own.ignored_by for name, own in profiles.items() if own.ignored_by},
            partial=snapshot.partial_gold,
            unreviewed=snapshot.unreviewed_gold,
            unlabelled=[name for name, own in profiles.items() if not own.labelled],
            usually_filled=usually_filled,
            attributes=profiles,
            verdicts=snapshot.collected,
        )

    def _place(self, author: str, values: Iterable[Extraction]) -> Iterator[Placed]:
        """The real values. Votes for none are noted apart."""
        for value in values:
            if value.start is not None and not value.path and value.kind != "null":
                yield Placed.of(value, None, ())  # a span is in no list, and is no placeholder
                continue
            place = self._alignment.place_of(author, value) if value.path else (None, ())
            if place is None:
                continue
            placed = Placed.of(value, *place)
            keys = self._keys[value.attribute]
            says_none = keys.says_none(value)
            if value.start is None:
                self._layout.note(author, placed, None if says_none else keys.key(value))
            if not says_none:
                yield placed
            elif author != GOLD:
                self._nulls[placed.slot][author] = placed.path or (value.attribute,)

    def _rejected(self, found: Candidates) -> list[str]:
        """A rejected mention says nothing of the value's other mentions."""
        known = (v for v in self._snapshot.rejected if v.attribute in self._keys and not v.path)
        pairs = ((one, match) for one in self._place(GOLD, known) for match in found.matching(one))
        return sorted({match.id for one, match in pairs if one.value.start in (None, match.start)})

    def _mark_fields(self, groups: list[Candidates], true: Iterable[Placed]) -> None:
        """What was only inferred to be single gives way where the document clearly has several."""
        known: dict[Slot, set[str]] = defaultdict(set)
        for placed in true:
            known[placed.slot].add(groups[0].key_of(placed))
        slots: dict[Slot, list[list[Candidate]]] = defaultdict(list)
        for group in groups:
            for slot, own in group.slots.items():
                if self._is_field(slot):
                    slots[slot] += own.values()
        for field, slot in enumerate(sorted(slots, key=lambda slot: (*slot[:2], slot.item or ""))):
            meanings = slots[slot]
            if len(meanings) > 1 and not self._own[slot.attribute].single_valued:
                given = Counter(
                    s for alike in meanings for s in {s for c in alike for s in c.systems}
                )
                listed = 2 * sum(n > 1 for n in given.values()) > len(given)
                if listed or len(known[slot]) > 1:
                    continue
            for candidate in (candidate for alike in meanings for candidate in alike):
                candidate.field = field

    def _is_field(self, slot: Slot) -> bool:
        """What is a list elsewhere is a field in a document where every system gives one value."""
        profile, reports = self._keys[slot.attribute].profile, self._snapshot.reports
        if not profile.listed or self._own[slot.attribute].single_valued is not None:
            return profile.single_valued
        spoke = self._alignment.items[slot.item].systems if slot.item else reports.values()
        return self._layout.is_plain(slot, sum(map(bool, spoke)))

    def _describe(self, found: Candidates, candidates: list[Candidate]) -> None:
        """Add what the votes say beyond the value, and how the text prints it."""
        printed = Printed(self._text)
        for candidate in candidates:
            votes = found.votes[candidate.id]
            for system, placed in votes:
                if placed.value.score is not None:
                    rank = rank_of(placed.value.score, self._systems.get(system))
                    candidate.scores[system] = max(rank, candidate.scores.get(system, 0))
            if votes and votes[0][1].slot in self._nulls:
                candidate.nulls = sorted(self._nulls[votes[0][1].slot].keys() - candidate.systems)
            if votes and candidate.start is None:
                meaning = self._keys[candidate.attribute].meaning(votes[0][1].value)
                own = printed.spelling_of(meaning, candidate.type)
                if candidate.preferred:
                    mentioned = find_mentions([candidate.value, *candidate.spellings], self._text)
                    own = max(sorted(mentioned), key=len, default=None)
                candidate.printed = None if own in (None, candidate.value.lstrip("-")) else own

    def _blanks(self, found: Candidates) -> list[JsonPath]:
        empty = (paths for slot, paths in self._nulls.items() if slot not in found.slots)
        return sorted({min(paths.values(), key=str) for paths in empty}, key=str)
