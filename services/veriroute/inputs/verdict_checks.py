"""Collected verdicts that will not count as their author may expect."""

from collections.abc import Iterable, Iterator

from veriroute.core.answers.matching import Matching, unscored
from veriroute.core.answers.rows import VerdictRows
from veriroute.core.candidates.tally import tally_of
from veriroute.core.profile.inference import with_part
from veriroute.inputs.fields import quoted
from veriroute.inputs.folder import FolderScan
from veriroute.inputs.layout import Source
from veriroute.messages.profile import Profile
from veriroute.settings import Settings

_NAMED = 3

_Unmatched = tuple[str, list[str]]  # of one document


def unmatched_in(
    sources: list[Source], profile: Profile, settings: Settings
) -> Iterator[_Unmatched]:
    """The folder is read only if it has verdicts, and only their documents are kept."""
    scan = FolderScan(sources, settings)
    judged = scan.ids("verdicts")
    for snapshot, text in scan.documents(judged) if judged else ():
        tally = tally_of(with_part(snapshot, profile), text, settings)
        matching = Matching(unscored(tally), text, settings)
        rows = VerdictRows(matching)
        yield snapshot.doc_id, rows.unmatched(matching.match(rows.added_to([])).placed)


def unmatched_warning(documents: Iterable[_Unmatched]) -> Iterator[str]:
    """Warns of verdicts that match nothing. The warning quotes values, so it must not be logged."""
    named: list[str] = []
    count = 0
    for doc_id, verdicts in documents:
        count += len(verdicts)
        named += [f"{row} in document {quoted(doc_id)}" for row in verdicts[: _NAMED - len(named)]]
    if count:
        yield f"{count:,} verdicts match no candidate and count for nothing: {'; '.join(named)}"


def unknown_agents(agents: Iterable[str], settings: Settings) -> Iterator[str]:
    if unknown := sorted(set(agents).difference(settings.agents)):
        yield (
            f"The settings do not know the agents {', '.join(map(quoted, unknown[:10]))}, so their "
            "verdicts are only evidence. To have one decide, set `trusted = true` under "
            "[agents.NAME]."
        )
