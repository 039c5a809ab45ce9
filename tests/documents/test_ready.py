import json

import pytest

import veriroute
from tests.support.ledgers import RULES, facts_in, ledger, right_ones

INVOICE = {"vendor": "Alder Tools", "net": 100.0, "tax": 8.0, "total": 108.0}
SUM = {"documents": {"rules": ["net + tax == total"]}}


def fused(*outputs, **settings):
    rows = {f"s{n}": [{"doc_id": "d", "output": own}] for n, own in enumerate(outputs)}
    return veriroute.fuse(rows, settings=settings)


def reasons(*outputs, **settings):
    (row,) = fused(*outputs, **settings).documents()
    assert row["ready"] == (not row["reasons"])
    return row["reasons"]


def test_an_agreed_document_is_ready_without_a_guarantee_and_is_not_asked_about():
    result = fused(INVOICE, INVOICE, INVOICE, **SUM, assigner={"audit_share": 0})
    assert [row["doc_id"] for row in result.documents(ready=True)] == ["d"]
    assert "no guarantee" in result.promise
    assert result.questions().empty


def test_a_cell_in_doubt_is_named_with_its_values_until_it_is_answered():
    result = fused(INVOICE, INVOICE | {"vendor": "Birch Paper"})
    (row,) = result.documents()
    (reason,) = row["reasons"]
    assert all(word in reason for word in ("Check vendor", "Alder Tools", "Birch Paper"))
    assert result.documents(ready=True) == []
    (after,) = result.correct("d", [{"attribute": "vendor", "value": "Birch Paper"}]).documents()
    assert after["ready"]
    assert after["document_confidence"] > row["document_confidence"]


def test_a_line_that_one_system_dropped_is_one_reason_and_not_one_for_each_cell():
    pen, ink = ({"name": name, "qty": 2, "price": 3.5} for name in ("Pen", "Ink"))
    outputs = [{"lines": [pen, ink]}, {"lines": [pen | {"qty": 7}, ink]}, {"lines": [pen]}]
    on_ink = [reason for reason in reasons(*outputs) if "Ink" in reason]
    assert on_ink == ["Check whether there is a line “Ink”."]


def test_a_reason_shows_where_long_values_differ():
    street = "Unit 4, Riverside Industrial Estate, 12 Long Meadow Road, "
    (reason,) = reasons(*({"address": street + town} for town in ("Leeds", "York", "Hull")))
    assert all(f"Road, {town}”" in reason for town in ("Leeds", "York", "Hull"))
    assert "Unit 4" not in reason


def test_a_broken_rule_holds_back_an_agreed_document_and_queues_it():
    wrong = [INVOICE | {"total": 180.0}] * 3
    assert reasons(*wrong, **SUM) == ["net + tax is 108, but total is 180."]
    assert "total" in set(fused(*wrong, **SUM).questions()["attribute"])


def test_a_document_that_breaks_its_schema_is_not_ready():
    schema = {"type": "object", "properties": {"iban": {"type": "string"}}, "required": ["iban"]}
    rows = {name: [{"doc_id": "d", "output": INVOICE}] for name in "abc"}
    (row,) = veriroute.fuse(rows, schema=schema).documents()
    assert not row["ready"]
    assert "iban" in row["reasons"][0]


def test_an_attribute_of_weight_zero_is_never_asked_about_and_holds_nothing_back():
    outputs = INVOICE | {"note": "Paid by card"}, INVOICE | {"note": "Thank you"}
    ignored = {"attributes": {"note": {"weight": 0}}}
    assert reasons(*outputs)
    assert not reasons(*outputs, **ignored)
    assert "note" not in set(fused(*outputs, **ignored).questions()["attribute"])


@pytest.mark.parametrize("heavy", ["net", "tax"])
def test_the_weightier_attribute_is_asked_about_first(heavy):
    outputs = INVOICE, INVOICE | {"net": 700.0, "tax": 3.0}
    settings = {"attributes": {heavy: {"weight": 5}}, "assigner": {"audit_share": 0}}
    assert list(fused(*outputs, **settings).questions(1)["attribute"]) == [heavy]


def test_the_last_doubt_of_a_document_goes_before_one_of_several():
    other = {"vendor": "Birch Paper", "net": 700.0, "tax": 3.0, "total": 703.0}
    rows = {
        "a": [{"doc_id": name, "output": INVOICE} for name in ("hard", "nearly", "worse")],
        "b": [
            {"doc_id": "hard", "output": other},
            {"doc_id": "nearly", "output": INVOICE | {"net": 700.0}},
            {"doc_id": "worse", "output": other},
        ],
    }
    result = veriroute.fuse(rows, settings={"assigner": {"audit_share": 0}})
    assert list(result.questions(1)["doc_id"]) == ["nearly"]


def test_with_a_bound_and_no_evidence_only_checked_documents_are_ready():
    result = fused(INVOICE, INVOICE, INVOICE, documents={"max_error": 0.05})
    assert "Nobody has checked it" in result.documents()[0]["reasons"][0]
    assert "more audits" in result.promise
    checked = result.answer(dict.fromkeys(result.questions()["id"], True))
    assert [(row["ready"], row["document_confidence"]) for row in checked.documents()] == [
        (True, 1)
    ]


def test_gold_shows_the_bound_and_a_saved_model_keeps_it(tmp_path):
    truths, rows = ledger(300, lines=2)
    gold = [{"doc_id": doc_id, "output": truths[doc_id]} for doc_id in list(truths)[:150]]
    settings = {"documents": {"rules": RULES, "max_error": 0.1}, "scorer": {"encoder": "none"}}
    veriroute.fit(rows[:450], gold=gold, settings=settings).save(tmp_path / "model.zip")
    result = veriroute.load(tmp_path / "model.zip").apply(rows[450:])
    ready, everything = result.documents(ready=True), result.documents()
    assert "at most 10%" in result.promise
    assert len(ready) > 100
    assert len(right_ones(ready, truths)) >= 0.9 * len(ready)
    claimed = sum(row["document_confidence"] for row in everything)
    assert claimed == pytest.approx(len(right_ones(everything, truths)), abs=9)
    result.export(tmp_path / "ready.jsonl", "document", ready=True)
    assert list(map(json.loads, (tmp_path / "ready.jsonl").read_text().splitlines())) == ready


def test_audits_in_a_notebook_show_the_bound_and_outlive_it_as_verdicts():
    truths, rows = ledger(80, lines=1, slips=0, smudges=0)
    settings = {"documents": {"max_error": 0.2}, "trainer": {"retrain": False}}
    settings["assigner"] = {"audit_share": 0}
    result = veriroute.fuse(rows, settings=settings)
    while "more audits" in result.promise:
        result = result.answer(dict.fromkeys(result.questions(200)["id"], True))
    assert result.verdicts["doc_id"].nunique() < 45
    assert len(result.documents(ready=True)) > 70
    assert all(facts_in(d["output"]) == facts_in(truths[d["doc_id"]]) for d in result.documents())
    trusting = settings | {"agents": {"reviewer": {"trusted": True}}}
    again = veriroute.fuse(rows, verdicts=result.verdicts, settings=trusting)
    assert again.promise == result.promise
