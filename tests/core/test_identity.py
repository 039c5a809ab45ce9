import pytest
from hypothesis import given
from hypothesis import strategies as st

from veriroute.core.candidates.mentions import find_mentions, nearest_mention
from veriroute.messages.identity import candidate_id, digest


def find_mention(value, text):
    return find_mentions([value], text).get(value)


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


@pytest.mark.parametrize(
    ("value", "text", "start"),
    [
        ("3", "Lamp $435.30", None),
        ("435", "Lamp $435.30", None),
        ("30", "Lamp $435.30 x30", 14),
        ("240", "1,240.00 or 1.240,00", None),
        ("9.00", "RM19.00", None),
        ("3", "４３５円", None),
        ("12.5", "125 kg", None),
        ("$4", "$45", None),
        ("1240.00", "$1,240.00", 1),
        ("2", "sizes 1,2,3", 8),
        ("2", "lamp,2,39.90", 5),
        ("3", "全13巻の第3巻", 6),
        ("3", "It is 3.", 6),
    ],
)
def test_a_part_of_a_longer_number_is_no_mention(value, text, start):
    assert (find_mention(value, text) or [None])[0] == start


def test_a_correction_goes_into_a_number_only_where_it_was_placed():
    assert [nearest_mention("3", "$435.30 for 3", near) for near in (1, 2)] == [12, 2]
