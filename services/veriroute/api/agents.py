"""Replay and LLM agents answer in rounds, with refits between. That takes the embedded runtime."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec.structs import replace

from veriroute.api.batch import Batch
from veriroute.api.model import live_blobs
from veriroute.inputs.folder import Folder
from veriroute.messages.candidates import Snapshot
from veriroute.messages.records import Collected, Document, Gold, Original, Record, Report, RowInfo
from veriroute.messages.values import Extraction
from veriroute.resolver.tables import CASES
from veriroute.runtime.embedded import Embedded
from veriroute.runtime.home import Home
from veriroute.telemetry.progress import stderr, watched


def ask_agents(batch: Batch) -> None:
    """Gives the batch the verdicts and the model that a run ends with."""
    settings = batch.settings.model_copy(update={"runtime": "embedded", "blobs": None})
    batch.fit(gold_only=True)
    if watched():
        stderr.print("Asking the agents")
    with TemporaryDirectory(prefix="veriroute-") as scratch, Home(Path(scratch), settings) as home:
        for name, data in batch.blobs.held.items():
            home.blobs.write(name, data)
        _send_originals(batch.folder, home)
        home.backend.publish(list(_records(batch.folder)))
        (no_files := Path(scratch, "data")).mkdir()
        Embedded(home, no_files).run_until_idle()
        cases = [case for _, case in home.view.scan(CASES)]
        batch.blobs.held |= live_blobs(home.blobs)
    batch.scored = [case.given for case in cases]
    batch.answers = {case.scored.doc_id: case.answers for case in cases if case.answers}


def _send_originals(folder: Folder, home: Home) -> None:
    """Publishes the originals one at a time, since together they may not fit in memory."""
    for snapshot in folder.snapshots:
        if pages := folder.pages.get(snapshot.original or ""):
            content = folder.originals[snapshot.doc_id].path.read_bytes()
            home.backend.publish([Original(doc_id=snapshot.doc_id, content=content, pages=pages)])


def _records(folder: Folder) -> Iterator[Record]:
    for snapshot in folder.snapshots:
        doc_id, text = snapshot.doc_id, folder.texts[snapshot.revision]
        text = "" if snapshot.revision == snapshot.original else text
        yield Document(doc_id=doc_id, text=text, category=snapshot.category, title=snapshot.title)
        for system, values in snapshot.reports.items():
            yield Report(doc_id=doc_id, system=system, extractions=_as_written(values, snapshot))
        if snapshot.gold is not None:
            row = RowInfo(partial=snapshot.partial_gold)
            yield Gold(doc_id=doc_id, values=_as_written(snapshot.gold, snapshot), row=row)
        if snapshot.rejected:
            row = RowInfo(decision="reject", binary=True)
            yield Gold(doc_id=doc_id, values=_as_written(snapshot.rejected, snapshot), row=row)
        if snapshot.collected:
            yield Collected(doc_id=doc_id, verdicts=snapshot.collected)


def _as_written(values: list[Extraction], snapshot: Snapshot) -> list[Extraction]:
    names = snapshot.spellings
    return [replace(one, attribute=names.get(one.attribute, one.attribute)) for one in values]
