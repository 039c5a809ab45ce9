import pytest

from tests.support.objects import accepted, fuse, one_each


def column(*rows, text=None, **settings):
    """Each row has the systems' values on one document. Gives the fused values."""
    outputs = {
        f"s{n}": [{"x": v, "ref": "R"} for v in own]
        for n, own in enumerate(zip(*rows, strict=True))
    }
    documents = fuse(outputs, text=text, **settings).documents()
    return [one["output"]["x"] for one in sorted(documents, key=lambda one: int(one["doc_id"]))]


@pytest.mark.parametrize("word", ["N/A", "n.a.", "null", "None", "Not mentioned in the text.", "-"])
def test_a_placeholder_is_a_vote_for_no_value(word):
    facts = fuse(one_each("po", word, word, 4711), text="PO: N/A or null. 4711").facts
    assert facts[["value", "accepted"]].values.tolist() == [["4711", False]]


@pytest.mark.parametrize("word", ["none", "NA", "unknown"])
def test_a_word_that_may_be_an_answer_is_null_only_where_others_write_null_for_it(word):
    assert column([word] * 3, ["DE"] * 3, [word, word, None]) == [word, "DE", word]
    assert column([word, word, None], ["DE"] * 3, [word, word, None]) == [None, "DE", None]


def test_a_system_that_never_names_an_attribute_does_not_show_its_word_to_be_null():
    llm = [{"country": code} for code in ("NA", "DE", "NA")]
    assert ("country", "NA") in accepted(fuse({"a": llm, "b": llm, "rules": [{"n": 1}] * 3}))


def test_the_text_or_the_allowed_values_can_make_a_placeholder_a_value():
    outputs, allowed = one_each("country", "NA", None), {"country": {"allowed": ["NA", "ZA"]}}
    assert fuse(outputs, text="NAME: none given").facts.empty
    assert fuse(outputs, text="Windhoek, NA").facts.value.tolist() == ["NA"]
    assert fuse(outputs, attributes=allowed).facts.value.tolist() == ["NA"]


def test_a_frequent_word_among_numbers_is_null_unless_the_systems_agree_on_it():
    numbers = [[n] * 3 for n in range(8)]
    fused = column(["x"] * 3, *(["x", "x", n] for n in range(3)), *[["free"] * 3] * 3, *numbers)
    assert "x" not in fused
    assert fused[4:] == ["free"] * 3 + list(range(8))


def test_users_name_their_own_placeholders():
    rows = ["TBD", "tbd", "TBD"], ["Oslo"] * 3
    assert column(*rows) == ["TBD", "Oslo"]
    assert column(*rows, placeholders=["TBD"]) == [None, "Oslo"]
    assert column(*rows, attributes={"x": {"placeholders": ["TBD"]}}) == [None, "Oslo"]
