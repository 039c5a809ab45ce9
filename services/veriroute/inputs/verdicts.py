"""A replay agent's file."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from veriroute.errors import VerirouteError
from veriroute.inputs.fields import BadRowError, as_id, verdict_of
from veriroute.inputs.formats.lines import Unreadable, plain_name
from veriroute.inputs.formats.rows import Rows
from veriroute.inputs.validation import check_value, checked_attribute
from veriroute.messages.values import CollectedVerdict
from veriroute.settings import Settings


def read_verdicts(
    path: Path, settings: Settings, agent: str | None = None
) -> Iterator[tuple[str, CollectedVerdict]]:
    """Each verdict with its document's id. `agent`, or else the file's name, is the default."""
    try:
        rows = Rows(path, settings.ingest.encoding)
    except OSError as error:
        raise VerirouteError(f"{path}: {error.strerror}") from error
    agent = agent or plain_name(path).stem
    with closing(rows):
        for line, row in rows:
            try:
                if isinstance(row, Unreadable):
                    raise BadRowError(row.cause)
                doc_id, verdict = as_id(row.get("doc_id")), verdict_of(row, line, agent)
                check_value(verdict.value, verdict.start, verdict.end)
                verdict.attribute = checked_attribute(verdict.attribute)
            except BadRowError as error:
                raise VerirouteError(f"{path}, line {line}: {error}") from None
            yield doc_id, verdict
