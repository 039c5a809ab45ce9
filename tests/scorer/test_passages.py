from pathlib import Path

import numpy as np
import pytest
from huggingface_hub import hf_hub_download
from hypothesis import example, given
from hypothesis import strategies as st

from tests.support.encoder import ENCODER
from veriroute.core.text.encoder import read_tokenizer
from veriroute.core.text.passages import PASSAGE_TOKENS, Passages
from veriroute.settings.scorer import ScorerSettings


@pytest.fixture(scope="module", params=[ENCODER, ScorerSettings().encoder])
def tokenizer(request):
    return read_tokenizer(Path(hf_hub_download(request.param, "tokenizer.json")).read_bytes())


def spelled(passages, tokens, tokenizer):
    return tokenizer.decode(passages.ids[tokens].tolist()).strip()


@given(
    before=st.text(st.sampled_from("㍿ｶﾞｷ ﬁ🙂é\u0301\n\t\u3000\u200b\ufeff\x01\x1ca."), max_size=30)
)
@example(before="㍿ｶﾞｽ ﾊﾟﾝ")
@example(before="\x01\x01\x01")
def test_a_span_has_its_own_tokens_whatever_stands_before_it(tokenizer, before):
    text = f"{before} in New  \n York today"
    passages = Passages(text, tokenizer)
    tokens = passages.tokens(text.index("New"), text.index(" today"))
    assert spelled(passages, tokens, tokenizer) == "New York"


def test_a_span_has_its_own_tokens_in_a_script_without_spaces(tokenizer):
    text = "㍿ｶﾞｽの本社は東京です"
    passages = Passages(text, tokenizer)
    assert spelled(passages, passages.tokens(8, 10), tokenizer) == "東京"


def test_long_white_space_costs_no_tokens(tokenizer):
    padded = Passages("one" + " \n" * 5000 + "two", tokenizer)
    assert padded.ids.tolist() == Passages("one two", tokenizer).ids.tolist()


@pytest.mark.parametrize("text", ["", " ", "word " * 129, "x" * 5000, "湖である。" * 300])
def test_passages_cover_the_text_and_are_never_too_long(tokenizer, text):
    passages = Passages(text, tokenizer)
    assert passages.bounds[[0, -1]].tolist() == [0, len(passages.ids)]
    assert np.diff(passages.bounds).max() <= PASSAGE_TOKENS


def test_passages_end_with_sentences(tokenizer):
    passages = Passages("The lake is deep and it is very cold. " * 60, tokenizer)
    assert len(passages.bounds) > 4
    assert {tokenizer.decode([last]) for last in passages.ids[passages.bounds[1:-1] - 1]} == {"."}
