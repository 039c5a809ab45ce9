"""After any history of edits, the candidates and their votes are those of a fresh home.

HISTORIES=300 runs that many instead of a few.
"""

import os
import random

import pytest

from tests.changes.edits import Edits
from tests.changes.outcomes import fresh_outcome, outcome_of, run_services
from veriroute.cli.opening import take_over
from veriroute.inputs import chunks
from veriroute.messages.records import Deletion, Restoration
from veriroute.runtime.embedded import Embedded
from veriroute.runtime.home import Home
from veriroute.settings import Settings

SETTINGS = Settings(scorer={"encoder": "none"})


@pytest.mark.parametrize("seed", range(int(os.environ.get("HISTORIES", "1"))))
def test_each_edit_leaves_what_a_fresh_home_would_have(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(chunks, "CHUNK_ROWS", 4)
    rng = random.Random(seed)
    with Home(tmp_path / "home", SETTINGS) as home:

        def post(doc_id, deleted):
            home.backend.publish([(Deletion if deleted else Restoration)(doc_id=doc_id)])

        edits = Edits(tmp_path / "data", rng, post)
        for step in range(25):
            take_over(home, edits.data)
            if rng.random() < 0.4:  # a run is cut short, and the folder changes again
                edits.step(moves=False)
                run_services(Embedded(home, edits.data), turns=rng.randrange(12))
            edits.step()
            take_over(home, edits.data)
            run_services(Embedded(home, edits.data))
            fresh = fresh_outcome(tmp_path / f"fresh{step}", edits, SETTINGS)
            assert outcome_of(home) == fresh
            texts = {path.parent.name for path in home.folder.rglob("text")}
            assert texts == {p.parent.name for p in (tmp_path / f"fresh{step}").rglob("text")}
