"""A replay agent's file."""

from collections.abc import Iterator
from pathlib import Path

from veriroute.errors import VerirouteError
from veriroute.inputs.fields import BadRowError, judged_document, verdict_of
from veriroute.inputs.formats.lines import Unreadable, plain_name
from veriroute.inputs.layout import Source
from veriroute.inputs.preparing import RowPreparer
from veriroute.inputs.validation import check_value, checked_attribute
from veriroute.messages.values import CollectedVerdict
from veriroute.settings import Settings


def read_verdicts(
    path: Path, settings: Settings, agent: str | None = None
) -> Iterator[tuple[str, CollectedVerdict]]:
    """Each verdict with its document's id. `agent`, or else the file's name, is the default."""
    source = Source(path, str(path), "verdicts", agent or plain_name(path).stem)
    try:
        path.open("rb").close()
    except OSError as error:
        raise VerirouteError(f"{path}: {error.strerror}") from error
    for line, row in RowPreparer(source, settings).rows():
        try:
            if isinstance(row, Unreadable):
                raise BadRowError(row.cause)
            doc_id, verdict = judged_document(row), verdict_of(row, line, source.author)
            if verdict.attribute and not verdict.record:
                check_value(verdict.value, verdict.start, verdict.end)
                verdict.attribute = checked_attribute(verdict.attribute)
        except BadRowError as error:
            raise VerirouteError(f"{path}, line {line}: {error}") from None
        yield doc_id, verdict
