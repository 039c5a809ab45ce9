import pytest

from tests.support.bench import Bench
from tests.support.builders import settings_with
from tests.support.encoder import encoder_settings, fused_from, tally_on
from veriroute.core.model_files import DamagedModelError
from veriroute.core.reliability.rates import AgentRates
from veriroute.core.reliability.record import TrackRecord
from veriroute.core.training.scorer import Scorer
from veriroute.scorer.service import ScorerService
from veriroute.storage.models import Models


def test_each_message_is_scored_in_order_by_the_model_that_it_names(backend, blobs, texts):
    models, tally = Models(blobs), tally_on("a", ["a"])
    rates = AgentRates(records={"crowd": TrackRecord(habit=[0, 0, 0, 0])}, changed_at={"crowd": 7})
    version = models.save(Scorer().with_rates(rates).to_files())
    bench = Bench(ScorerService(settings_with(agents={"crowd": {}}), texts, models), backend)
    bench.send(*(fused_from(tally, model=model) for model in (0, version, 0)))
    sent = bench.sent("evidence")
    assert [one.rates["crowd"].true_yes for one in sent] == [[0.75], [0.5], [0.75]]
    assert [one.changed_at for one in sent] == [{}, {"crowd": 7}, {}]
    assert sent[1].earlier_rates["crowd"].probation


def test_a_model_that_reads_no_text_needs_no_encoder(backend, blobs, texts, tmp_path):
    settings = encoder_settings(scorer={"cache": tmp_path / "cache"})
    bench = Bench(ScorerService(settings, texts, Models(blobs)), backend)
    bench.send(
        fused_from(tally_on("a", ["a"], texts), [0.2]), fused_from(tally_on("", []), deleted=True)
    )
    assert [(one.priors, one.deleted) for one in bench.sent("evidence")] == [
        ([0.2], False),
        ([], True),
    ]
    assert not (tmp_path / "cache").exists()


def test_a_model_in_an_unknown_format_is_refused():
    with pytest.raises(DamagedModelError, match=r"scorer-rates\.json.*format"):
        Scorer.from_files({"scorer-rates.json": b'{"format": 2}'})
