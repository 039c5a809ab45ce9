"""Collected verdicts that will not count as their author may expect."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from veriroute.core.candidates.tally import tally_of
from veriroute.core.profile.inference import part_for
from veriroute.inputs.fields import quoted
from veriroute.inputs.folder import FolderScan
from veriroute.inputs.layout import Source
from veriroute.messages.candidates import Snapshot
from veriroute.messages.profile import Profile
from veriroute.messages.values import UNSTATED, CollectedVerdict
from veriroute.settings import Settings

_NAMED = 3


def verdict_warnings(sources: list[Source], profile: Profile, settings: Settings) -> list[str]:
    """For a folder. It is read only if it has verdicts, and only their documents are kept."""
    scan = FolderScan(sources, settings)
    judged = scan.ids("verdicts")
    documents = scan.documents(judged) if judged else ()
    stamped = ((replace(one, profile=part_for(one, profile)), text) for one, text in documents)
    return list(warnings_on(stamped, settings))


def warnings_on(documents: Iterable[tuple[Snapshot, str]], settings: Settings) -> Iterator[str]:
    """For snapshots with their texts. The warning quotes values, so it is not for a log."""
    named: list[str] = []
    count = 0
    for snapshot, text in documents:
        unmatched = _unmatched(snapshot, text, settings)
        count += len(unmatched)
        named += [_described(snapshot, verdict) for verdict in unmatched[: _NAMED - len(named)]]
    if count:
        yield f"{count:,} verdicts match no candidate and count for nothing: {'; '.join(named)}"


def unknown_agents(agents: Iterable[str], settings: Settings) -> Iterator[str]:
    if unknown := sorted(set(agents).difference(settings.agents)):
        yield (
            f"The settings do not know the agents {', '.join(map(quoted, unknown[:10]))}, so their "
            "verdicts are only evidence. To have one decide, set `trusted = true` under "
            "[agents.NAME]."
        )


def _unmatched(snapshot: Snapshot, text: str, settings: Settings) -> list[CollectedVerdict]:
    if not snapshot.collected:
        return []
    # As if each were another person's, so that none revises another.
    apart = [replace(verdict, person=str(n)) for n, verdict in enumerate(snapshot.collected)]
    tally = tally_of(replace(snapshot, collected=apart), text, settings)
    counted = {evidence.person for evidence in tally.collected}
    return [verdict for verdict in apart if verdict.person not in counted]


def _described(snapshot: Snapshot, verdict: CollectedVerdict) -> str:
    about = f"{verdict.attribute} = {quoted(verdict.value)}"
    about = f"the id {verdict.candidate}" if verdict.attribute == UNSTATED else about
    return f"{about} in document {quoted(snapshot.doc_id)}"
