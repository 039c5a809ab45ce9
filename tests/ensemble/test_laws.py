"""Silence, Acceptance and Independence, on generated input."""

from functools import cache

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import veriroute
from tests.support.objects import fuse

FIELDS = ("city", "total", "code")
VALUES = st.sampled_from(["Oslo", "Bergen", "Oslo Nord", 12, 15, None])
OBJECTS = st.fixed_dictionaries(dict.fromkeys(FIELDS, VALUES) | {"ref": st.just("R")})
REPORTS = st.dictionaries(st.sampled_from("abcde"), OBJECTS, min_size=1)
SPANS = st.lists(st.tuples(st.sampled_from("abc"), st.integers(0, 4)), min_size=1, unique=True)
TEXT = "Anna Bert Carl Dora Emil"
PLAIN = {"scorer": {"encoder": "none"}}


def rows_of(doc_id, reports):
    return [{"doc_id": doc_id, "system": s, "output": own} for s, own in reports.items()]


def span_rows(doc_id, votes):
    return [
        {"doc_id": doc_id, "system": system, "attribute": "name", "value": TEXT.split()[word]}
        | {"start": 5 * word, "end": 5 * word + 4}
        for system, word in votes
    ]


def outcomes(result, doc_id):
    facts = result.facts[result.facts.doc_id == doc_id]
    return facts[["attribute", "value", "accepted", "confidence"]].values.tolist()


@cache
def fitted(kind, labelled):
    """A model of thirty documents, in which the last system is often wrong."""
    ids = list(map(str, range(30)))
    if kind == "spans":
        votes = [("a", 0), ("b", 0), ("a", 1), ("b", 1), ("c", 1), ("c", 3)]
        rows = [row for i in ids for row in span_rows(i, votes[int(i) % 3 :])]
        gold = [row for i in ids for row in span_rows(i, [("a", 0), ("a", 1)])]
        gold = [{name: row[name] for name in row.keys() - {"system"}} for row in gold]
    else:
        truth = {i: {"city": f"Town {i}", "total": int(i), "code": "x1", "ref": "R"} for i in ids}
        rows = [row for i in ids for row in rows_of(i, dict.fromkeys("abcd", truth[i]))]
        rows += [{"doc_id": i, "system": "e", "output": truth[i] | {"total": 99}} for i in ids]
        gold = [{"doc_id": i, "output": truth[i]} for i in ids]
    documents = [{"doc_id": i, "text": TEXT} for i in ids]
    return veriroute.fuse(rows, documents, gold if labelled else None, settings=PLAIN).model


@settings(max_examples=20)
@given(st.lists(REPORTS, min_size=1, max_size=3), st.integers(1, 30))
def test_systems_that_wrote_nothing_for_a_document_have_no_say_on_it(documents, strangers):
    rows = [row for n, reports in enumerate(documents) for row in rows_of(str(n), reports)]
    # Each stranger is alone on a document of its own, and so shows nothing about the others.
    rest = [{"doc_id": f"x{n}", "system": f"x{n}", "ref": "R"} for n in range(strangers)]
    alone, among = (veriroute.fuse(own, settings=PLAIN) for own in (rows, rows + rest))
    assert outcomes(among, "0") == outcomes(alone, "0")


@settings(max_examples=20)
@given(OBJECTS, st.sets(st.sampled_from("abcde"), min_size=1), st.booleans())
def test_what_all_who_were_present_agree_on_is_exported(output, present, labelled):
    result = fitted("objects", labelled).apply(rows_of("new", dict.fromkeys(present, output)))
    rejected = result.facts[~result.facts.accepted]
    # Only labels can show that a system is wrong even where nobody contradicts it.
    assert rejected.empty or (labelled and present == {"e"})


@settings(max_examples=30)
@given(REPORTS, st.booleans())
def test_a_cell_holds_its_likeliest_option_and_none_is_an_option(reports, labelled):
    result = fitted("objects", labelled).apply(rows_of("new", reports))
    (row,) = result.tables()["documents"].to_dict("records")
    for name, rivals in result.facts.groupby("attribute"):
        best, kept = rivals.confidence.max(), rivals.confidence[rivals.accepted].tolist()
        assert rivals.confidence.sum() <= 1 + 1e-5
        assert kept in ([], [pytest.approx(best, abs=1e-5)])
        # The confidence of an empty cell is the chance that there is no value.
        assert kept or row[f"{name}:confidence"] >= best - 1e-5


def test_a_field_whose_value_nobody_may_have_given_is_marked():
    guesses = {f"s{n}": {"total": n + 1, "ref": "R"} for n in range(6)}
    (row,) = fuse(guesses).tables()["documents"].to_dict("records")
    assert (row["total:review"], row["ref:review"]) == ("disagree", None)
    assert row["total:confidence"] < 0.3


@settings(max_examples=15)
@given(st.lists(REPORTS, min_size=2, max_size=22), st.booleans())
def test_an_objects_facts_do_not_depend_on_the_documents_that_come_with_it(documents, labelled):
    model = fitted("objects", labelled)
    rows = [rows_of(str(n), reports) for n, reports in enumerate(documents)]
    together = model.apply([row for own in rows for row in own])
    assert outcomes(together, "0") == outcomes(model.apply(rows[0]), "0")


@settings(max_examples=15)
@given(st.lists(SPANS, min_size=2, max_size=22), st.booleans())
def test_nor_do_a_texts_spans(documents, labelled):
    def applied(count):
        rows = [row for n in range(count) for row in span_rows(str(n), documents[n])]
        texts = [{"doc_id": str(n), "text": TEXT} for n in range(count)]
        return outcomes(fitted("spans", labelled).apply(rows, texts), "0")

    assert applied(len(documents)) == applied(1)
