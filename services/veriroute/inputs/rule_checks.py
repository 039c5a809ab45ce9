"""Refuses a rule that names an attribute which no system gives, before anything runs."""

import difflib
from collections.abc import Iterable

from veriroute.errors import VerirouteError
from veriroute.inputs.chunks import chunks_of
from veriroute.inputs.layout import Source
from veriroute.messages.identity import attribute_name
from veriroute.messages.records import Gold, Record, Report
from veriroute.settings import Settings


def unknown_in_rules(sources: Iterable[Source], settings: Settings) -> list[str]:
    """It reads only until every name has turned up. With no values yet, any name may do."""
    named, seen = settings.documents.attributes, set[str]()
    shapes = (*settings.systems.values(), settings.ingest.gold)
    renamed = {new for shape in shapes for new in shape.attributes.values()}
    missing = {name for name in named if renamed.isdisjoint((name, *name.split(".")))}
    missing -= settings.declared
    for source in (one for one in sources if missing and one.kind != "documents"):
        for chunk in chunks_of(source, settings):
            seen.update(map(attribute_name, {n for one in chunk.records for n in _names(one)}))
            if not (missing := missing - seen):
                return []
    known = sorted(seen | settings.declared | renamed)
    return [_refusal(name, named[name], known) for name in sorted(missing) if seen]


def require_known_names(sources: Iterable[Source], settings: Settings) -> None:
    if refusals := unknown_in_rules(sources, settings):
        raise VerirouteError("\n".join(refusals))


def _names(record: Record) -> set[str]:
    if isinstance(record, Report):
        return {value.attribute for value in record.extractions}
    return {value.attribute for value in record.values} if isinstance(record, Gold) else set()


def _refusal(name: str, rule: str, known: list[str]) -> str:
    cells = [one for one in known if one.endswith(f".{name}") or one.startswith(f"{name}.")]
    nearest = [*cells, *difflib.get_close_matches(name, known, n=1, cutoff=0)][0]
    return (
        f"documents.rules: {rule!r}: no system gives the attribute {name} (did you mean {nearest}?)"
        f'. If it is yet to come, declare it as [attributes."{name}"]'
    )
