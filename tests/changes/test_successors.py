from hypothesis import given
from hypothesis import strategies as st

from veriroute.core.candidates.successors import mention_traces, successors, traces_of
from veriroute.messages.candidates import Candidate, Tally


def moves(value, before, after):
    """Where each mention of the value has gone."""
    olds, news = (list(mention_traces(value, text, text)) for text in (before, after))
    starts, found = {new.id: new.start for new in news}, successors(olds, news)
    return [starts.get(found.get(old.id)) for old in olds]


def tally(*candidates):
    return traces_of(Tally(doc_id="d", revision="r", candidates=list(candidates)))


def value(name, spelling, attribute="total", **more):
    return Candidate(id=name, attribute=attribute, value=spelling, **more)


def item(name, /, **cells):
    return [value(f"{name}.{key}", cell, key, item=name) for key, cell in cells.items()]


@given(st.lists(st.sampled_from(["Bob", "met", "saw", "Ada,", "|"]), min_size=1), st.data())
def test_an_added_space_loses_no_mention_however_repetitive_the_text(words, data):
    text = " ".join(words)
    at = data.draw(st.sampled_from([0, *(n for n, c in enumerate(text) if c == " "), len(text)]))
    starts = [trace.start for trace in mention_traces("Bob", text, "")]
    assert moves("Bob", text, f"{text[:at]} {text[at:]}") == [s + (s >= at) for s in starts]


def test_mentions_keep_their_own_sentences_when_these_are_swapped_or_removed():
    hotel, city = "The heiress Paris Hilton sang. ", "We flew home to Paris in spring. "
    assert moves("Paris", hotel + city, city + hotel) == [45, 16]
    assert moves("Paris", hotel + city, city) == [None, 16]


def test_a_repeated_sentence_or_a_lost_twin_leaves_the_place_in_doubt():
    row = "| so and so | Bob | this and that |\n"
    assert moves("Bob", row, row * 2) == [None]
    assert moves("Bob", row * 3, row * 2) == [None] * 3


def test_another_mention_in_the_same_text_inherits_nothing():
    first, second = mention_traces("Bob", "Bob met Bob", "r")
    assert successors([first], [second]) == {}


def test_spellings_that_merge_share_a_successor_of_their_attribute_and_subject():
    before = tally(
        value("a", "$1,080.00"),
        value("b", "1080.0"),
        value("c", "1080.0", "tax"),
        value("d", "1080.0", subject="Acme"),
    )
    after = tally(value("new", "1080.00", spellings=["1080.0", "$1,080.00"]))
    assert successors(before, after) == {"a": "new", "b": "new"}


def test_a_candidate_that_splits_goes_with_the_spelling_that_people_saw():
    before = tally(value("both", "7", spellings=["007"]))
    assert successors(before, tally(value("code", "007"), value("seven", "7"))) == {"both": "seven"}


def test_a_cell_stays_with_its_item_when_that_changes():
    before = tally(*item("pen", name="Pen", qty="1", price="2"), *item("ink", name="Ink", qty="1"))
    after = tally(*item("i", name="Ink", qty="1", unit="l"), *item("p", name="Pen", qty="1"))
    found = successors(before, after)
    assert (found["pen.qty"], found["ink.qty"], "pen.price" in found) == ("p.qty", "i.qty", False)


def test_a_removed_item_passes_nothing_to_its_twin():
    first, second = (item(name, name="Pen", qty="1") for name in ("first", "second"))
    assert successors(tally(*first, *second), tally(*first)).keys() == {"first.name", "first.qty"}
