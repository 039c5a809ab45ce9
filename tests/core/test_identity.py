import pytest
from hypothesis import given
from hypothesis import strategies as st

from veriroute.core.candidates.mentions import find_mention
from veriroute.messages.identity import candidate_id, digest


@given(st.lists(st.text(alphabet="1:a"), max_size=3), st.lists(st.text(alphabet="1:a"), max_size=3))
def test_parts_never_run_together(first, second):
    assert (digest(*first) == digest(*second)) == (first == second)


def test_spelling_does_not_split_a_value_without_offsets():
    assert candidate_id("d", "ＩＡＴＡ", "Ｎｅｗ  York", None, None) == candidate_id(
        "d", "IATA", "new york", None, None
    )


def test_other_words_at_the_same_span_are_another_candidate():
    assert candidate_id("d", "depth", "12 m", 0, 4) != candidate_id("d", "depth", "21 m", 0, 4)


@pytest.mark.parametrize(
    ("value", "text", "mention"),
    [
        ("new york", "😀㍿ in NEW\r\n York.", "NEW\r\n York"),
        ("ガス", "𠮷のｶﾞｽ管", "ｶﾞｽ"),
        ("株式会社", "山田㍿です", "㍿"),
        ("STRASSE", "die Straße 1", "Straße"),
    ],
)
def test_a_value_is_found_as_the_text_spells_it(value, text, mention):
    assert text[slice(*find_mention(value, text))] == mention


def test_an_absent_value_is_not_found():
    assert find_mention("pike", "perch") is None


@pytest.mark.parametrize(
    ("value", "mention"),
    [("art", "art "), ("NEW york", "New\n York"), ("ガス", "ｶﾞｽ"), ("Strasse", "Straße")],
)
def test_a_whole_word_goes_before_an_earlier_part_of_one(value, mention):
    text = "㍿ parties of art in New\n York, ｶﾞｽ on the Straße"
    start = text.index(mention)
    assert find_mention(value, text) == (start, start + len(mention.strip()))
