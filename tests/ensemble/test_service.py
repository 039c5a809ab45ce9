import pytest
from msgspec.structs import replace

from tests.ensemble.worlds import SETTINGS, document, world
from tests.support.bench import Bench
from veriroute.core.fusion.fit import fit_ensemble
from veriroute.ensemble.service import EnsembleService
from veriroute.storage.blobs import Texts
from veriroute.storage.models import Models


@pytest.fixture
def bench(backend, blobs):
    return Bench(EnsembleService(SETTINGS, Texts(blobs), Models(blobs)), backend)


def stored(blobs, number, **fields):
    snapshot, text = document(number)
    Texts(blobs).write(f"rev{number}", text)
    return replace(snapshot, revision=f"rev{number}", **fields)


def test_each_snapshot_is_fused_with_the_model_that_it_names(bench, blobs):
    ensemble = fit_ensemble(world(range(10)), SETTINGS, "stack").ensemble
    version = Models(blobs).save(ensemble.to_files())
    bench.send(stored(blobs, 20), stored(blobs, 21, model=version))
    untrained, trained = bench.sent("candidates")
    assert (untrained.model, untrained.calibrated) == (0, False)
    assert (trained.model, trained.trained, trained.threshold) == (1, True, ensemble.threshold)
    assert trained.priors == ensemble.predict([trained.tally])[0].tolist()


def test_only_a_documents_last_snapshot_in_a_batch_is_fused(bench, blobs):
    bench.send(stored(blobs, 1, title="old"), stored(blobs, 1, title="new"))
    assert [fused.tally.title for fused in bench.sent("candidates")] == ["new"]


def test_a_snapshot_whose_text_is_gone_is_dropped(bench, blobs):
    stale = stored(blobs, 1)
    Texts(blobs).delete(stale.revision)
    bench.send(stale, stored(blobs, 2))
    assert [fused.doc_id for fused in bench.sent("candidates")] == ["0002"]
    assert bench.sent("dead-letters") == []


def test_a_deletion_is_passed_on_without_its_text(bench):
    bench.send(replace(document(1)[0], deleted=True))
    [fused] = bench.sent("candidates")
    assert (fused.deleted, fused.priors, fused.tally.candidates) == (True, [], [])
