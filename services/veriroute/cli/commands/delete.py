from typing import Annotated

import typer

from veriroute.cli.options import DEFAULT_HOME, ConfigFile, HomeFolder, existing_home
from veriroute.cli.output import print_line
from veriroute.errors import VerirouteError
from veriroute.ingest.tables import DOCUMENTS
from veriroute.inputs.fields import quoted
from veriroute.messages.records import RECORDS, Deletion, Restoration
from veriroute.runtime.home import Home, HomeInUseError
from veriroute.runtime.scrubber import is_scrubbed

app = typer.Typer()


@app.command()
def delete(
    doc_ids: Annotated[list[str], typer.Argument(metavar="DOC_ID...")],
    undo: Annotated[
        bool, typer.Option("--undo", help="Read them from the data folder again.")
    ] = False,
    home: HomeFolder = DEFAULT_HOME,
    config: ConfigFile = None,
) -> None:
    """Erase documents from the home, with their verdicts, and keep them out.

    The data folder is left as it is. --undo brings back no verdict.
    """
    doc_ids = list(dict.fromkeys(doc_ids))
    with existing_home(home, config) as opened:
        for doc_id in doc_ids:
            (_require_deleted if undo else _require_known)(opened, doc_id)
        kind = Restoration if undo else Deletion
        opened.backend.publish([kind(doc_id=doc_id) for doc_id in doc_ids])
        done = opened.settings.runtime == "embedded" and _carry_out(opened)
    counted = f"{len(doc_ids):,} document{'s' * (len(doc_ids) != 1)}"
    if undo:
        print_line(f"{counted} will be read from the data folder again.")
    else:
        print_line(
            f"Erased {counted}."
            if done
            else f"Erasing {counted}. The services finish that as soon as they run."
        )


def _require_known(home: Home, doc_id: str) -> None:
    """A mistyped id must not pass for an erasure."""
    from veriroute.resolver.tables import SHELVED
    from veriroute.trainer.tables import LABELS

    view = home.view
    known = view.get(DOCUMENTS, doc_id) or view.get(SHELVED, doc_id) or view.get(LABELS, doc_id)
    queued = home.backend.lag("ingest", [RECORDS]) or home.backend.lag("trainer", ["labels"])
    if not (doc_id and (known or queued)):
        raise VerirouteError(f"there is no document {quoted(doc_id)}; nothing was deleted")


def _require_deleted(home: Home, doc_id: str) -> None:
    entry = home.view.get(DOCUMENTS, doc_id)
    if not (entry and entry.deleted):
        raise VerirouteError(f"document {quoted(doc_id)} is not deleted; nothing was undone")
    if file := entry.deleting_file():
        raise VerirouteError(
            f"document {quoted(doc_id)} is deleted by a row of {file}; remove that"
        )


def _carry_out(home: Home) -> bool:
    """Erases at once if it can. A `run` may hold the home, or have left tasks for an agent."""
    from veriroute.runtime.embedded import Embedded

    try:
        with home.exclusive():
            Embedded(home, None).pass_on_records()
    except HomeInUseError:
        return False
    return is_scrubbed(home.view)
