import pytest
from typer.testing import CliRunner

from veriroute.cli import app
from veriroute.errors import VerirouteError
from veriroute.inputs.folder import read_folder
from veriroute.settings import Settings


@pytest.fixture
def imported(tmp_path):
    """Runs `veriroute import`, and gives its result with the folder that it wrote."""

    def run(*arguments):
        command = ["import", *map(str, arguments), "--out", str(tmp_path / "out"), "--replace"]
        result = CliRunner().invoke(app, command)
        if isinstance(result.exception, VerirouteError):
            raise result.exception
        return result, read_folder(tmp_path / "out", Settings())

    return run


@pytest.fixture
def micro_scores():
    """Exact-match precision, recall and F1 of one system."""

    def score(folder, system):
        def spans(rows_of):
            snapshots = folder.snapshots
            return {(s.doc_id, e.attribute, e.start, e.end) for s in snapshots for e in rows_of(s)}

        found, true = spans(lambda s: s.reports[system]), spans(lambda s: s.gold)
        hits = len(found & true)
        return hits / len(found), hits / len(true), 2 * hits / (len(found) + len(true))

    return score
