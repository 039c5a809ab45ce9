from hypothesis import given
from hypothesis import strategies as st

from tests.support.builders import scored, settings_with
from veriroute.core.answers.anchors import anchored, follow, mentions_of
from veriroute.core.answers.moves import moved_ids
from veriroute.messages.candidates import Candidate


def followed(words, before, after):
    """Where each mention of the words has gone."""
    then, now = mentions_of(words, before), mentions_of(words, after)
    return [(found := follow(anchored(one, then), now)) and found.start for one in then]


@given(st.lists(st.sampled_from(["Bob", "met", "saw", "Ada,", "|"]), min_size=1), st.data())
def test_an_added_space_loses_no_mention_however_repetitive_the_text(words, data):
    text = " ".join(words)
    at = data.draw(st.sampled_from([0, *(n for n, c in enumerate(text) if c == " "), len(text)]))
    starts = [one.start for one in mentions_of("Bob", text)]
    assert followed("Bob", text, f"{text[:at]} {text[at:]}") == [s + (s >= at) for s in starts]


def test_mentions_keep_their_own_sentences_when_these_are_swapped_or_removed():
    hotel, city = "The heiress Paris Hilton sang. ", "We flew home to Paris in spring. "
    assert followed("Paris", hotel + city, city + hotel) == [45, 16]
    assert followed("Paris", hotel + city, city) == [None, 16]


def test_a_repeated_sentence_or_a_lost_twin_leaves_the_place_in_doubt():
    row = "| so and so and so | Bob | this and that and this |\n"
    assert followed("Bob", row, row * 2) == [None]
    assert followed("Bob", row * 3, row * 2) == [None] * 3


def test_a_number_is_not_found_inside_a_longer_one():
    assert followed("108", "Total 108 in all", "Total 1080 in all") == [None]


def moves(before, after):
    old, new = (scored([0.5] * len(own), own) for own in (before, after))
    return moved_ids(old, new, settings_with())


def value(name, spelling, attribute="total", **more):
    return Candidate(id=name, attribute=attribute, value=spelling, **more)


def test_spellings_that_merge_share_a_new_id_of_their_attribute_and_subject():
    before = [
        value("a", "$1,080.00"),
        value("b", "1080.0"),
        value("c", "1080.0", "tax"),
        value("d", "1080.0", subject="Acme"),
    ]
    after = [value("new", "1080.00", spellings=["1080.0", "$1,080.00"])]
    assert moves(before, after) == {"a": "new", "b": "new"}


def test_a_candidate_that_splits_goes_with_the_spelling_that_people_saw():
    after = [value("code", "007"), value("seven", "7")]
    assert moves([value("both", "7", spellings=["007"])], after) == {"both": "seven"}
