"""Whether a folder's files belong together. One that does not would otherwise just score zero."""

from collections.abc import Iterable, Iterator
from statistics import median

from veriroute.core.quality.checked import UNREVIEWED
from veriroute.inputs.counts import AuthorCounts, FileCount, FolderCounts
from veriroute.inputs.fields import quoted
from veriroute.messages.identity import normal_form

# Fewer documents or values than this may be stray rows, which are reported one by one.
_ENOUGH = 3
# A file or run is beyond use if this many of its rows are refused, and nine in ten.
_MANY_REFUSED = 10
# Gold with less than this share of a typical system's values is probably partial.
_SPARSE_SHARE = 0.4
_SPARSE_EVIDENCE = 10


def mismatches_in(counted: FolderCounts) -> Iterator[str]:
    """Faults that make any score or fit meaningless."""
    yield from (finding for finding, fatal in _mostly_refused(counted) if fatal)
    if not counted.categories:
        yield "there are no documents; put them in documents.jsonl"
    elif not counted.systems:
        yield "there are no extractions; put them in extractions.jsonl or an extractions folder"
    elif not any(system.documents for system in counted.systems.values()):
        stray = next(iter(counted.systems.values()))
        yield f"the document list does not match the extractions: {_ids(stray, counted)}"
    else:
        yield from _stray_contributions(counted)
        yield from _against_gold(counted)


def _stray_contributions(counted: FolderCounts) -> Iterator[str]:
    for name, part in _contributions(counted):
        alone = part is counted.gold and not part.documents
        if part.unknown > part.documents and (alone or part.unknown >= _ENOUGH):
            yield f"{name} does not match the document list: {_ids(part, counted)}"


def _mostly_refused(counted: FolderCounts) -> Iterator[tuple[str, bool]]:
    """Each finding, and whether it leaves nothing worth scoring.

    A cause may quote a document, so it stays out of the findings that are only logged.
    """
    counts: list[tuple[str, FileCount | AuthorCounts, int]] = [
        (f"{name} is mostly unreadable", file, file.rows - file.refused)
        for name, file in counted.files.items()
    ]
    counts += [
        (f"{name} does not match the documents' text", part, part.values)
        for name, part in _contributions(counted)
    ]
    for name, file in counted.files.items():
        if file.skipped:
            yield f"{name}: {file.skipped:,} rows are of no known shape, and are not read", True
    for finding, part, valid in counts:
        if part.refused > valid:
            fatal = part.refused >= max(_MANY_REFUSED, 9 * valid)
            detail = part.first_refusal if fatal else f"{part.refused:,} rows are refused"
            yield f"{finding}; {detail}", fatal


def _against_gold(counted: FolderCounts) -> Iterator[str]:
    gold, systems = counted.gold, counted.systems
    if not gold.attributes:
        return
    found = set[str]().union(*(system.attributes for system in systems.values()))
    if not any(system.labelled for system in systems.values()):
        yield f"{gold.place} does not match the runs: no system has a row on a labelled document"
    elif found and _folded(found).isdisjoint(_folded(gold.attributes)):
        yield f"{gold.place} does not match the runs: {_attributes(gold.attributes, found)}"
    else:
        for name, system in systems.items():
            if system.values_on_labelled >= _ENOUGH and _has_other_attributes(system, gold):
                names = _attributes(system.attributes, gold.attributes)
                yield f"{_run(name, system)} does not match the gold: {names}"


def warnings_in(counted: FolderCounts) -> Iterator[str]:
    """Warns of what may be intended, but distorts the scores if it is not."""
    gold, systems = counted.gold, counted.systems
    yield from (finding for finding, fatal in _mostly_refused(counted) if not fatal)
    if gold.documents and not counted.has_labels:
        yield f"{gold.place} labels no document: its rows are refused, rejected or disputed"
    for name, file in counted.files.items():
        if file.failed:
            yield f"{name}: calls that failed, and whose reports count as missing: {file.failed:,}"
    if counted.partial:
        yield f"the gold of {counted.partial:,} documents is partial, and makes nothing false"
    if counted.unreviewed:
        yield f"{gold.place}: {UNREVIEWED}"
    for name, count in counted.revised.items():
        if count:
            yield f"{name}: {count:,} rows repeat a doc_id, and the last row of each counts"
    for name, part in _contributions(counted):
        if part.unknown:
            yield f"{name} names documents that are not there, such as {quoted(part.unknown_id)}"
    yield from _near_misses("systems", systems)
    yield from _near_misses("agents", counted.agents)
    yield from _near_misses("categories", set(counted.categories.values()))
    if not (counted.has_labels and systems):
        return
    for name, system in systems.items():
        if system.documents and not system.labelled:
            yield f"{_run(name, system)} has no row on any labelled document"
        elif 0 < system.values_on_labelled < _ENOUGH and _has_other_attributes(system, gold):
            yield f"{_run(name, system)} shares no attribute with the gold"
    found = set[str]().union(*(system.attributes for system in systems.values()))
    yield from _near_misses("attributes", _folded(found | gold.attributes))
    if unfound := _folded(gold.attributes) - _folded(found):
        yield f"no system has the gold's attributes {_some(unfound)}"
    typical = median([s.values_on_labelled for s in systems.values() if s.labelled] or [0])
    if (
        typical >= _SPARSE_EVIDENCE
        and gold.values < _SPARSE_SHARE * typical
        and not counted.partial
    ):
        yield (
            f"{gold.place} is so sparse that it is probably partial: it has {gold.values:,} values "
            f"where a typical system has {typical:,.0f}. Whatever gold leaves out counts as false; "
            "if it is partial, set `partial_gold = true` under [ingest]"
        )


def several_answers_in(counted: FolderCounts) -> Iterator[str]:
    counts = {name: system.further_answers for name, system in counted.systems.items()}
    if named := [f"{name} ({count:,})" for name, count in sorted(counts.items()) if count]:
        shown = ", ".join(named[:5]) + (" and more" if named[5:] else "")
        yield (
            f"Some documents have further answers by {shown}. "
            "Those that repeat each other count as one vote, and others add up as pages do. To "
            'decide that, set `answers = "samples"` or `"parts"` under [systems.NAME].'
        )


def _near_misses(what: str, names: Iterable[str]) -> Iterator[str]:
    first: dict[str, str] = {}
    for name in sorted(names):
        other = first.setdefault(normal_form(name).rstrip("."), name)
        if other != name:
            yield f"{quoted(other)} and {quoted(name)} count as two {what}; are they one?"


def _contributions(counted: FolderCounts) -> Iterator[tuple[str, AuthorCounts]]:
    yield from ((part.place, part) for part in (counted.gold, counted.verdicts) if part.files)
    yield from ((_run(name, system), system) for name, system in counted.systems.items())


def _has_other_attributes(system: AuthorCounts, gold: AuthorCounts) -> bool:
    return bool(gold.attributes) and _folded(system.attributes).isdisjoint(_folded(gold.attributes))


def _folded(names: Iterable[str]) -> set[str]:
    return {name.casefold() for name in names}


def _run(name: str, system: AuthorCounts) -> str:
    return f"the run {name} ({system.place})"


def _ids(part: AuthorCounts, counted: FolderCounts) -> str:
    return (
        f"{part.unknown:,} of the {part.unknown + part.documents:,} ids in {part.place} name no "
        f"document. It has ids such as {quoted(part.unknown_id)}, and the documents such as "
        f"{quoted(next(iter(counted.categories)))}"
    )


def _attributes(own: set[str], others: set[str]) -> str:
    return (
        f"it has the attributes {_some(own)}, and none of {_some(others)}; "
        "`attributes` in the settings renames them"
    )


def _some(names: Iterable[str]) -> str:
    ordered = sorted(names)
    return ", ".join(map(quoted, ordered[:5])) + (" and more" if ordered[5:] else "")
