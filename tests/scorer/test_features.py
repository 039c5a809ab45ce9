import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.encoder import encoder_settings, states_of, tally_on
from veriroute.core.text.encoder import Encoder
from veriroute.core.text.pooling import pool_spans
from veriroute.errors import VerirouteError
from veriroute.scorer.features import FeatureCache

TEXT = "We flew from Paris to Tokyo."
PARIS, TOKYO = (13, 18), (22, 27)
LONG = "The lake is deep and it is very cold. " * 60 + TEXT


class CountingEncoder(Encoder):
    def encode(self, passages):
        self.passages = list(passages)
        return super().encode(self.passages)


@pytest.fixture(scope="module")
def encoder(features, version):
    return CountingEncoder(*features.exports.read(version))


def rows_of(encoder, text, *spans):
    (rows,) = pool_spans(encoder, [(text, dict.fromkeys(spans, True))])
    return np.array([rows[span] for span in spans])


def test_a_row_holds_the_spans_tokens_and_its_neighbours(encoder):
    text = "㍿ ｶﾞｽ from New York to"
    row = rows_of(encoder, text, (11, 19))[0]
    states = states_of(encoder, text)
    before, new, york, after = states[-5:-1]
    expected = np.concatenate([(new + york) / 2, before, after])
    assert np.sinh(row / 25) / 2 == pytest.approx(expected, rel=0.03, abs=0.015)


@settings(max_examples=15)
@given(st.lists(st.tuples(st.integers(1, 700), st.integers(0, 700)), max_size=4), st.integers(0, 4))
def test_a_row_does_not_depend_on_what_else_is_encoded(encoder, others, place):
    documents = [(LONG[:size], {(start % size, size): True}) for size, start in others]
    place = min(place, len(documents))
    documents.insert(place, (TEXT, {TOKYO: True, PARIS: bool(place % 2)}))
    together = list(pool_spans(encoder, documents))[place]
    assert np.array_equal(together[PARIS], rows_of(encoder, TEXT, PARIS)[0])


def test_a_span_that_is_not_needed_gets_a_row_only_if_that_costs_no_passage(encoder):
    spans = {(0, 3): True, (4, 8): False, (4, len(LONG)): False, "Tokyo": False, "Oslo": False}
    (rows,) = pool_spans(encoder, [(LONG, spans)])
    assert (set(rows), len(encoder.passages)) == ({(0, 3), (4, 8)}, 1)


def test_what_was_not_needed_is_hidden_but_kept(features, version, shared_texts, tmp_path):
    tally = tally_on(TEXT, [PARIS, TOKYO], shared_texts, "partly")
    (first,) = features.of([tally], version, [np.array([True, False])])
    unable = FeatureCache(encoder_settings(scorer={"cache": tmp_path}), shared_texts)
    (both,) = unable.of([tally], version)
    assert both.any(axis=1).all()
    assert np.array_equal(first, both * [[1], [0]])


def test_only_passages_with_candidates_are_encoded_and_each_once(encoder):
    rows_of(encoder, LONG, (0, 3), (4, 8), (4, 16), "Tokyo")
    assert len(encoder.passages) == 2


def test_a_span_longer_than_a_passage_is_pooled_from_its_ends(encoder):
    whole, first, last = rows_of(encoder, LONG, (4, len(LONG) - 1), (4, 8), "Tokyo").reshape(
        3, 3, -1
    )
    assert len(encoder.passages) == 2
    assert np.array_equal(whole[1:], [first[1], last[2]])


def test_a_value_without_offsets_has_the_row_of_its_mention(encoder):
    assert np.array_equal(*rows_of(encoder, TEXT, "TOKYO", TOKYO))


def test_a_value_that_the_text_lacks_is_encoded_by_itself(encoder):
    missing, _, _ = rows_of(encoder, TEXT, "Oslo", "very long " * 2000, (2, 3))
    assert np.array_equal(missing, rows_of(encoder, "Oslo", (0, 4))[0])


def test_cached_spans_need_no_encoder(features, version, shared_texts, tmp_path):
    tally = tally_on(TEXT, [PARIS, "Tokyo"], shared_texts, "cached")
    (rows,) = features.of([tally], version)
    unable = FeatureCache(encoder_settings(scorer={"cache": tmp_path}), shared_texts)
    late = tally_on(TEXT, ["Tokyo", PARIS], doc_id="cached", attribute="airport")
    assert np.array_equal(next(unable.of([late], version)), rows[::-1])
    with pytest.raises(VerirouteError, match="missing or damaged"):
        next(unable.of([tally_on(TEXT, [TOKYO], doc_id="cached")], version))


def test_a_damaged_cache_is_encoded_again(features, version, shared_texts):
    tally = tally_on(TEXT, [PARIS], shared_texts, "damaged")
    (rows,) = features.of([tally], version)
    name = f"{shared_texts.folder(tally.revision)}/features-{version}"
    stored = bytearray(shared_texts.blobs.read(name))
    stored[len(stored) // 2] ^= 1
    shared_texts.blobs.write(name, bytes(stored))
    assert np.array_equal(next(features.of([tally], version)), rows)


def test_features_go_with_their_text(features, version, shared_texts):
    tally = tally_on(TEXT, [PARIS], shared_texts, "deleted")
    assert next(features.of([tally], version)).shape == (1, 3 * 768)
    shared_texts.delete(tally.revision)
    assert list(features.of([tally], version)) == [None]
    assert shared_texts.blobs.names(shared_texts.folder(tally.revision)) == []
