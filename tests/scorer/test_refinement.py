import subprocess
import sys

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.builders import candidate, said, settings_with, trusting
from tests.support.encoder import cities_and_foods, encoder_settings, fused_from, tally_on
from veriroute.core.examples import Example, sample_weights
from veriroute.core.text.refinement import Encoded, try_text
from veriroute.core.text.refiner import overlap_sums, reach_of
from veriroute.core.training.scorer import Scorer
from veriroute.core.training.scorer_fit import fit_scorer
from veriroute.messages.candidates import Scored
from veriroute.messages.rates import Audit
from veriroute.scorer.features import FeatureCache
from veriroute.storage.blobs import Blobs, Texts
from veriroute.storage.models import Models

SETTINGS = encoder_settings()

SERVE_WITHOUT_TORCH = """
import sys
from veriroute.storage import blobs
from veriroute import messages
from veriroute.storage import models
from veriroute import service
from veriroute import settings
from veriroute.scorer.service import ScorerService
store, turn = blobs.Blobs(sys.argv[1]), service.Turn(None, None, 0)
chosen = settings.Settings(scorer={"cache": sys.argv[2]})
scorer = ScorerService(chosen, blobs.Texts(store), models.Models(store))
scorer.handle([messages.decode(sys.stdin.buffer.read())], turn)
assert not {"torch", "transformers"} & set(sys.modules)
sys.stdout.buffer.write(messages.encode(turn.outgoing[0]))
"""


def undecided(examples):
    return [np.full(len(example.truth), 0.5) for example in examples]


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return str(tmp_path_factory.mktemp("refined"))


@pytest.fixture(scope="module")
def texts(store):
    return Texts(Blobs(store))


@pytest.fixture(scope="module")
def features(texts):
    return FeatureCache(SETTINGS, texts)


@pytest.fixture(scope="module")
def examples(texts):
    return cities_and_foods(texts, 60)


@pytest.fixture(scope="module")
def fit(examples, features):
    return fit_scorer(examples, undecided(examples), 0.5, features, SETTINGS)


@pytest.fixture
def unseen(texts):
    return tally_on("We talked about carrots and Lisbon.", [(16, 23), (28, 34)], texts)


def test_text_decides_what_the_votes_cannot(fit, features, unseen):
    scorer = Scorer.from_files(fit.scorer.to_files())
    (scored,) = scorer.score([fused_from(unseen)], features, SETTINGS)
    assert scored.priors[0] < scored.threshold == fit.threshold < scored.priors[1]
    assert all(city > fit.threshold > food for city, food in fit.held_out)


def test_a_scorer_with_the_blob_store_and_no_torch_gives_the_same_message(
    fit, features, texts, store, tmp_path
):
    version = Models(texts.blobs).save(fit.scorer.to_files())
    fused = fused_from(tally_on("Rice in Lima", [(0, 4), (8, 12)], texts), model=version)
    command = [sys.executable, "-c", SERVE_WITHOUT_TORCH, store, str(tmp_path)]
    sent = subprocess.check_output(command, input=msgspec.json.encode(fused))
    texts.blobs.delete(f"{texts.folder(fused.tally.revision)}/features-{fit.scorer.encoder}")
    assert [msgspec.json.decode(sent, type=Scored)] == fit.scorer.score([fused], features, SETTINGS)


def test_a_prior_beyond_the_texts_reach_stays_and_is_not_encoded(fit, features, texts):
    low, high = fit.scorer.refiner.reach
    assert 0 < low < fit.threshold < high < 1
    tally = tally_on("Oslo, then some cake", [(0, 4), (16, 20)], texts, "decided")
    priors = [round(low / 2, 6), round((1 + high) / 2, 6)]
    (scored,) = fit.scorer.score([fused_from(tally, priors)], features, SETTINGS)
    assert (scored.priors, scored.threshold) == (priors, fit.threshold)
    assert texts.blobs.names(texts.folder(tally.revision)) == ["text"]


def test_skipping_changes_nothing_for_the_others_and_an_old_model_skips_nothing(
    fit, features, texts
):
    tally = tally_on("Rice in New Delhi", [(0, 4), (8, 17), (12, 17)], texts, "rivals")
    fused, files = fused_from(tally, [0.99999, 0.5, 0.99999]), fit.scorer.to_files()
    stored = msgspec.json.decode(files["scorer-refiner.json"])
    del stored["reach"]
    old = Scorer.from_files(files | {"scorer-refiner.json": msgspec.json.encode(stored)})
    skipping, reading = (one.score([fused], features, SETTINGS)[0] for one in (fit.scorer, old))
    assert skipping.priors == [0.99999, reading.priors[1], 0.99999]
    assert reading.priors[0] < 0.99999


@pytest.mark.parametrize(("threshold", "reach"), [(0.25, (0.1, 0.75)), (0.9, (0.25, 81 / 82))])
def test_the_reach_is_as_far_as_the_text_pushes_all_but_the_rarest(threshold, reach):
    refined = np.array([0.75] * 100 + [0.1] * 100 + [0.999])  # odds times 3, and divided by 9
    assert reach_of(np.full(201, 0.5), refined, threshold) == pytest.approx(reach)


def test_new_attributes_and_proposed_values_keep_their_standing(fit, features, unseen):
    unseen.candidates[0].attribute, unseen.candidates[1].systems = "new", []
    (scored,) = fit.scorer.score([fused_from(unseen, [0.3, 0.4])], features, SETTINGS)
    assert scored.priors == pytest.approx([0.3, 0.4], abs=1e-6)


def test_a_message_whose_text_is_gone_is_dropped_but_a_deletion_passes(fit, features):
    gone, empty = tally_on("gone", [(0, 4)]), tally_on("", [], doc_id="empty")
    fused = [fused_from(gone), fused_from(empty), fused_from(gone, deleted=True)]
    scored = fit.scorer.score(fused, features, SETTINGS)
    assert [(one.doc_id, one.deleted) for one in scored] == [("empty", False), ("d", True)]


def test_turning_the_encoder_off_returns_to_the_votes_at_once(fit, texts, unseen):
    settings = settings_with()
    (scored,) = fit.scorer.score([fused_from(unseen)], FeatureCache(settings, texts), settings)
    assert (scored.priors, scored.threshold) == ([0.5, 0.5], 0.5)


def test_text_that_says_nothing_is_left_out(examples, features):
    rng = np.random.default_rng(0)
    noise = [
        Example.of(msgspec.structs.replace(e.tally, gold=[e.tally.candidates[rng.integers(2)].id]))
        for e in examples
    ]
    fit = fit_scorer(noise, undecided(noise), 0.4, features, SETTINGS)
    assert fit.text_gain is not None
    assert (fit.scorer.encoder, fit.threshold) == (None, 0.4)
    assert np.array_equal(fit.held_out, undecided(noise))


def test_partial_empty_and_lost_examples_do_not_stop_a_fit(examples, features, texts):
    partial = tally_on("Rome or beans", [(0, 4), (8, 13)], texts, "partial")
    more = [
        *examples,
        Example.of(partial, [said("expert", True, "partial/0")], trusting("expert")),
        Example.of(tally_on("nothing", [], texts, "empty", gold=[])),
        Example.of(tally_on("lost", [(0, 4)], doc_id="lost", gold=[0])),
    ]
    fit = fit_scorer(more, undecided(more), 0.5, features, SETTINGS)
    assert fit.held_out[-3][0] > fit.held_out[-3][1]
    assert [own.tolist() for own in fit.held_out[-2:]] == [[], [0.5]]


@pytest.mark.parametrize("count", [0, 3])
def test_too_few_labels_encode_nothing(texts, features, count):
    few = cities_and_foods(texts, count, seed=1)
    assert fit_scorer(few, undecided(few), 0.5, features, SETTINGS).text_gain is None
    assert all(texts.blobs.names(texts.folder(e.tally.revision)) == ["text"] for e in few)


@pytest.mark.parametrize("seed", range(5))
def test_features_that_can_only_be_memorised_never_earn_a_place(seed):
    rng, spans = np.random.default_rng(seed), [(i, i + 1) for i in range(10)]
    encoded = [
        Encoded(
            Example.of(tally_on("x" * 10, spans, doc_id=str(n), gold=np.flatnonzero(truth))),
            rng.integers(-50, 50, (10, 300), dtype=np.int8),
            np.full(10, 0.5),
            n % 5,
        )
        for n, truth in enumerate(rng.random((30, 10)) < 0.5)
    ]
    assert not try_text(encoded, "v", 0).earned


def test_trusted_verdicts_count_in_a_comparison_only_as_audits():
    audit = Audit(probability=0.1, confidence=0.5, accepted=True)
    evidence = [said("expert", True, "d/0"), said("expert", False, "d/1", audit=audit)]
    example = Example.of(tally_on("abc", ["a", "b", "c"]), evidence, trusting("expert"))
    assert sample_weights([example])[0].tolist() == pytest.approx([0, 1, 0])


@given(st.lists(st.none() | st.tuples(st.integers(0, 9), st.integers(1, 4)), max_size=8))
def test_overlap_sums_equal_a_comparison_of_every_pair(spans):
    covered = [set() if span is None else set(range(span[0], sum(span))) for span in spans]
    candidates = [candidate("c", min(c), max(c) + 1) if c else candidate("c") for c in covered]
    expected = [
        [i == j or bool(a & b) for j, b in enumerate(covered)] for i, a in enumerate(covered)
    ]
    assert overlap_sums(candidates, np.eye(len(spans))).tolist() == expected
