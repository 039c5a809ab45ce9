"""Three documents, and a short way to say what was read from them."""

from tests.ingest.folders import write
from veriroute.inputs.folder import read_folder
from veriroute.settings import Settings

TEXT = "Ada Lee met Bob in Oslo."
EMOJI = "So 😀😀 Ada Lee met Bob."
TEXTS = {"1": TEXT, "2": "The Kia Rio showed error E42.", "3": EMOJI}

ADA, OSLO = "person=Ada Lee@0", "place=Oslo@19"


def read(data, **settings):
    return read_folder(data, Settings(**settings))


def said(values):
    """As "subject|attribute=value@start", in order. Votes for no value are left out."""
    return sorted(
        f"{v.subject + '|' if v.subject else ''}{v.attribute}={v.value}"
        + ("" if v.start is None else f"@{v.start}")
        for v in values
        if v.kind != "null"
    )


def reports(data, *rows, name="x.jsonl", **own):
    """The system x's values by document, where it has a report. `own` are its settings."""
    if rows:
        write(data / "extractions" / name, *rows)
    folder = read(data, systems={"x": own})
    assert [problem.cause for problem in folder.problems] == []
    return {
        snapshot.doc_id: said(snapshot.reports["x"])
        for snapshot in folder.snapshots
        if "x" in snapshot.reports and "x" not in snapshot.silent
    }


def causes(data, *rows, name="x.jsonl", **own):
    write(data / "extractions" / name, *rows)
    return [problem.cause for problem in read(data, systems={"x": own}).problems]
