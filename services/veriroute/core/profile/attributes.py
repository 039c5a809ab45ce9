"""What an attribute's values show: their type, their conventions, and whether there is just one."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Sequence

from msgspec.structs import replace

from veriroute.core.profile.checksums import checksum_of
from veriroute.core.profile.conventions import conventions_of, hints_in
from veriroute.core.profile.names import GOLD, authored
from veriroute.core.profile.placeholders import Given, placeholders_among
from veriroute.core.profile.run_together import are_run_together
from veriroute.core.profile.types import type_of
from veriroute.core.values.amounts import parse_amount
from veriroute.core.values.placeholders import is_placeholder
from veriroute.core.values.reading import AMOUNTS
from veriroute.core.values.text import text_key
from veriroute.messages.candidates import Snapshot
from veriroute.messages.profile import AttributeProfile
from veriroute.messages.values import Extraction
from veriroute.settings import Settings
from veriroute.settings.attributes import AttributeSettings

_CONSISTENT = 0.95


def infer_attributes(
    snapshots: Iterable[Snapshot], settings: Settings, but: Container[str] = ()
) -> dict[str, AttributeProfile]:
    """An attribute whose own values settle no convention takes that of the others."""
    given: dict[str, list[Given]] = defaultdict(list)
    named_by = defaultdict(set)
    for snapshot in snapshots:
        voters = frozenset(snapshot.reports).difference(snapshot.silent)
        for author, values in authored(snapshot):
            for value in values:
                if value.attribute not in but:
                    mentions = given[value.attribute]
                    named_by[value.attribute].add(author)
                    if _is_a_value(value):
                        mentions.append(Given(snapshot.doc_id, author, value, voters))
    profiles = {}
    for name in sorted(given):
        own = settings.attribute(name)
        listed = _is_listed(given[name])
        single = own.single_valued
        votes = [one for one in given[name] if one.author != GOLD]
        together = single is not False and are_run_together(given[name]) and _is_single(votes)
        if single is None:
            single = not listed and (together or _is_single(given[name]))
        checksum = own.checksum
        if own.type in (None, "string"):
            checksum = checksum_of(given[name])
        kind = "code" if checksum else own.value_type
        if kind is None or kind == "string":
            kind = type_of(name, [m.value for m in given[name]], is_string=bool(kind))
        typed = kind in (*AMOUNTS, "date", "time")
        profiles[name] = AttributeProfile(
            type=kind,
            single_valued=single,
            listed=listed,
            run_together=together and single,
            checksum=checksum,
            labelled=own.labelled is not False,
            placeholders=placeholders_among(given[name], named_by[name], typed),
        )
    hints = {name: hints_in(given[name], profile.type) for name, profile in profiles.items()}
    everywhere = [hint for own in hints.values() for hint in own]
    for name, profile in profiles.items():
        if profile.type in (*AMOUNTS, "date"):
            profile.conventions = conventions_of(given[name], profile.type, hints[name], everywhere)
        if profile.type in AMOUNTS:
            profile.unit = _sole_unit(given[name], profile.type == "money")
            profile.several_currencies = profile.type == "money" and not profile.unit
    return profiles


def _is_a_value(value: Extraction) -> bool:
    return value.kind != "null" and (value.start is not None or not is_placeholder(value.value))


def _is_listed(mentions: Sequence[Given]) -> bool:
    paths = (m.value.path for m in mentions)
    return 5 * sum(bool(path) and isinstance(path[-1], int) for path in paths) > len(mentions)


def _is_single(mentions: Sequence[Given]) -> bool:
    """Spans say no: a tagger marks whatever there is."""
    votes = [m for m in mentions if m.author != GOLD]
    if 2 * sum(m.value.start is not None for m in votes) > len(votes):
        return False
    places: dict[tuple[object, ...], set[str]] = defaultdict(set)
    for m in mentions:
        places[m.author, m.doc_id, m.value.subject, m.value.path[:-1]].add(text_key(m.value.value))
    # Either the systems or the gold may show that there can be several. One place in the gold
    # speaks only for its own document.
    several = Counter((place[0] == GOLD, len(values) > 1) for place, values in places.items())
    return all(
        several[gold, False] >= _CONSISTENT * (several[gold, False] + several[gold, True] - gold)
        for gold in (False, True)
    )


def _sole_unit(given: Sequence[Given], money: bool) -> list[str]:
    """One EUR 12.50 among bare numbers does not show that they are all in euros."""
    naming = defaultdict(set)
    for one in given:
        if (amount := parse_amount(one.value.value, money)) and not amount.is_bare:
            naming[(amount.unit.name,) if amount.unit else amount.currency or ()].add(one.doc_id)
    fullest = max(naming, key=len, default=())
    named_in = set().union(*naming.values())
    is_usual = 2 * len(named_in) > len({one.doc_id for one in given})
    return list(fullest) if is_usual and all(fullest[: len(u)] == u for u in naming) else []


def under_schema(profile: AttributeProfile, own: AttributeSettings) -> AttributeProfile:
    """For one document, since the schemas of two categories may give one name two types."""
    kind = own.value_type or profile.type
    if kind == "string":
        kind = profile.type if profile.type in ("text", "code") else "text"
    single = profile.single_valued if own.single_valued is None else own.single_valued
    checksum = profile.checksum if own.type in (None, "string") else own.checksum
    free = profile.free_text if own.free_text is None else own.free_text
    own_profile = replace(
        profile, type=kind, single_valued=single, checksum=checksum, free_text=free
    )
    return profile if own_profile == profile else own_profile
