import re
from dataclasses import replace

import msgspec
import numpy as np
import pytest

from tests.support.bench import Bench
from tests.support.builders import candidate, said, settings_with, trusting
from veriroute.core.candidates.voters import with_systems
from veriroute.core.examples import Example
from veriroute.core.model_files import DamagedModelError
from veriroute.core.training.card import CARD_FILE, Card
from veriroute.core.training.comparison import compare
from veriroute.core.training.fit import Training
from veriroute.errors import VerirouteError
from veriroute.messages.candidates import Labels, Tally
from veriroute.messages.rates import Audit
from veriroute.sample.lakes import write_sample
from veriroute.scorer.features import FeatureCache
from veriroute.storage.blobs import Texts
from veriroute.storage.models import Loaded, Models
from veriroute.trainer.contest import challenge
from veriroute.trainer.folder import labelled_examples
from veriroute.trainer.pruning import prune
from veriroute.trainer.service import Trainer

ANN = {"ann": {"trusted": True}}


@pytest.fixture
def training(tmp_path, blobs):
    write_sample(tmp_path / "data", documents=120, labelled=120)
    settings, texts = settings_with(agents=ANN), Texts(blobs)
    examples = labelled_examples(tmp_path / "data", settings, texts)
    return Training(examples, FeatureCache(settings, texts), settings)


def test_a_challenger_misled_by_bad_verdicts_is_not_promoted(training, blobs):
    models, gold = Models(blobs), training.examples[:30]
    assert challenge(replace(training, examples=gold), models).promoted
    misleading = [
        Example.of(
            msgspec.structs.replace(example.tally, gold=None, unfound=[]),
            [said("ann", c.id not in example.tally.gold, c.id) for c in example.tally.candidates],
            trusting("ann"),
        )
        for example in training.examples[30:]
    ]

    worse = challenge(replace(training, examples=[*gold, *misleading]), models)
    assert (worse.promoted, models.live()) == (False, 1)
    assert worse.card.comparison.challenger > worse.card.comparison.incumbent

    better = challenge(training, models)
    assert (better.promoted, models.live()) == (True, better.version)


def test_models_are_compared_on_audits_and_not_on_the_routers_picks():
    def example(number, audit):
        tally = Tally(doc_id=str(number), revision="r", candidates=[candidate("c0")])
        return Example.of(tally, [said("ann", True, audit=audit)], trusting("ann"))

    audit = Audit(probability=0.1, confidence=0.5, accepted=True)
    examples = [example(number, audit if number < 50 else None) for number in range(500)]
    incumbent = [np.array([0.9 if number < 50 else 0.1]) for number in range(500)]
    result = compare(examples, incumbent, [np.array([0.8])] * 500)
    assert (result.labels, result.incumbent, result.challenger) == pytest.approx((50, 0.01, 0.04))
    assert not result.no_worse


@pytest.fixture
def models(blobs):
    models = Models(blobs)
    for content in (b"first", b"second"):
        models.promote(models.save({"part": content}))
    return models


@pytest.mark.parametrize("name", ["part", "manifest.json"])
def test_a_damaged_model_is_refused_and_the_last_good_one_serves(models, blobs, name):
    assert models.live() == 2
    blobs.write(f"models/2/{name}", b"{")
    assert Loaded(models, dict)[2] == {"part": b"first"}
    assert models.live() == Models(blobs).live() == 1
    with pytest.raises(DamagedModelError, match=name):
        models.promote(2)


def test_a_half_written_model_does_not_exist(models, blobs):
    blobs.write("models/3/part", b"thi")
    assert (models.versions(), models.save({"part": b"third"})) == ([1, 2], 3)


def test_a_rollback_goes_back_one_promotion_at_a_time(models):
    assert models.roll_back() == 1
    with pytest.raises(VerirouteError, match="no earlier model"):
        models.roll_back()


def test_a_model_is_not_judged_on_its_own_training_documents_once_a_system_is_added(
    training, blobs
):
    def without_rules(example):
        return replace(example, tally=with_systems(example.tally, lambda s: s != "rules" and s))

    models, gold = Models(blobs), training.examples[:30]
    challenge(replace(training, examples=list(map(without_rules, gold))), models)
    added = challenge(replace(training, examples=gold), models)
    assert (added.promoted, added.card.comparison.labels) == (True, 0)


def test_settings_that_make_a_worse_model_say_by_how_much(training, blobs):
    models, training = Models(blobs), replace(training, examples=training.examples[:40])
    challenge(training, models)
    plain = replace(training, settings=settings_with(ensemble={"method": "simple"}, agents=ANN))
    worse = challenge(plain, models)
    assert worse.promoted
    assert re.fullmatch(
        r"the settings changed, which costs \d+\.\d F1 against model 1", worse.card.note
    )


def test_a_model_gives_way_when_the_agent_that_taught_it_is_no_longer_trusted(backend, blobs):
    def trainer(trusted):
        settings = settings_with(agents={"ann": {"trusted": trusted}})
        return Bench(Trainer(settings, Texts(blobs), Models(blobs)), backend)

    tally = Tally(doc_id="d", revision="r", voters=["a"], candidates=[candidate("c0")])
    trainer(True).send(Labels(doc_id="d", tally=tally, evidence=[said("ann", True)]))
    trainer(True).tick(draining=True)
    assert Models(blobs).live() == 1
    trainer(False).tick(draining=True)
    assert Models(blobs).live() == 0


def test_pruning_keeps_the_way_back_however_often_the_rates_are_refreshed(blobs):
    models = Models(blobs)
    fusions = [None, None, 2, None, None, 5, 5, 5, 5]
    for version, fusion in enumerate(fusions, 1):
        models.save({CARD_FILE: msgspec.json.encode(Card(fusion=fusion))})
        if version != 4:  # it lost its contest
            models.promote(version)
        prune(models, keep=2)
    assert (models.versions(), models.live()) == ([2, 3, 5, 8, 9], 9)
    assert [models.roll_back() for _ in range(4)] == [8, 5, 3, 2]
    assert models.save({}) == 10
