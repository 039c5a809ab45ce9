"""Training examples straight from a data folder, for fitting before anything has run."""

from collections.abc import Container
from pathlib import Path

from veriroute.core.candidates.tally import tally_of
from veriroute.core.examples import Example
from veriroute.inputs.folder import read_folder
from veriroute.settings import Settings
from veriroute.storage.blobs import Texts
from veriroute.telemetry.progress import progress


def labelled_examples(
    data: Path, settings: Settings, texts: Texts, deleted: Container[str] = ()
) -> list[Example]:
    """The labelled documents. Their text is stored in `texts`, where the encoder looks for it."""
    folder = read_folder(data, settings, labelled_only=True)
    folder.require_sound()
    examples = []
    kept = [snapshot for snapshot in folder.snapshots if snapshot.doc_id not in deleted]
    for snapshot in progress(kept, "Reading gold"):
        text = folder.texts[snapshot.revision]
        texts.write(snapshot.revision, text)
        if pages := folder.pages.get(snapshot.revision):  # spares the reader the same OCR
            texts.write_pages(snapshot.revision, pages)
        examples.append(Example.answered(tally_of(snapshot, text, settings), text, settings))
    return examples
