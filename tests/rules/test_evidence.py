import random

import pytest

import veriroute
from tests.support.ledgers import RULES, all_proposed, invoice, ledger, right_ones
from tests.support.rules import INVOICE, LINES, PRODUCT, SUM, broken, output, ruled, with_line
from veriroute.core.rules.evaluation import Evaluator
from veriroute.core.rules.propagation import MAX_COMBINATIONS
from veriroute.errors import VerirouteError

MISREAD = with_line(2, amount=28.0)
DROPPED = INVOICE | {"lines": LINES[:2]}


def adds_up(invoice):
    """The lines must add up to the total."""
    return sum(line["amount"] for line in invoice["lines"]) == invoice["total"]


def fused(rows, rules):
    settings = {"documents": {"rules": rules}, "scorer": {"encoder": "none"}}
    return veriroute.fuse(rows, settings=settings)


def id_of(result, value):
    return result.facts.id[result.facts.value == value].item()


@pytest.mark.parametrize("rule", [SUM, adds_up, "sum(lines.quantity * lines.price) == total"])
@pytest.mark.parametrize("wrong", [INVOICE | {"total": 348.8}, DROPPED])
def test_a_rule_overrules_a_majority_and_brings_back_a_line(rule, wrong):
    assert output(ruled(wrong, wrong, INVOICE, rules=[])) == wrong
    result = ruled(wrong, wrong, INVOICE, rules=[rule])
    assert (output(result), broken(result)) == (INVOICE, [])


def test_a_rule_drops_a_line_that_most_systems_invented():
    padded = INVOICE | {"lines": [*LINES, {"name": "Subtotal", "amount": 345.8}]}
    assert output(ruled(padded, padded, INVOICE)) == INVOICE


def test_the_right_combination_may_be_no_systems_own():
    both = MISREAD | {"total": 343.8}
    assert output(ruled(both, MISREAD, INVOICE | {"total": 343.8})) == INVOICE


def test_of_two_readings_that_tie_and_add_up_one_is_taken_whole():
    one, other = (
        {"net": 90.5, "tax": 18.1, "total": 108.6},
        {"net": 95.5, "tax": 12.3, "total": 107.8},
    )
    assert output(ruled(one, other, rules=[])) not in (one, other)
    assert output(ruled(one, other, rules=["net + tax == total"])) in (one, other)


def test_a_kept_rule_settles_cells_and_a_broken_one_casts_doubt():
    def total(*objects, **options):
        return ruled(*objects, **options).documents()[0]["confidence"]["total"]

    split = INVOICE, INVOICE, INVOICE | {"total": 348.8}
    assert total(*split, rules=[]) < 0.9 < 0.99 < total(*split)
    assert total(*[MISREAD] * 3, rules=[SUM]) < total(*[MISREAD] * 3, rules=[])


@pytest.mark.parametrize("agreed", [MISREAD, INVOICE | {"total": 319.8}, {"lines": [], "total": 5}])
@pytest.mark.parametrize("systems", [1, 3])
def test_what_every_system_says_stays_however_many_rules_it_breaks(agreed, systems):
    rules = [SUM, *(f"total == {wrong}" for wrong in range(4))]
    result = ruled(*[agreed] * systems, rules=rules, attributes={"lines.amount": {}})
    assert len(result.accepted) == len(result.facts)
    assert len(broken(result)) == 5


def test_a_rule_never_overrules_a_person():
    result = ruled(MISREAD, INVOICE, INVOICE)
    answered = result.answer({id_of(result, "28.0"): True})
    assert output(answered) == MISREAD
    assert broken(answered) == [
        "The sum of lines.amount is 347.80, but total is 345.80.",
        "In line 3 of lines, quantity × price is 26, but amount is 28.",
    ]


def test_nor_one_who_awaits_a_second_opinion_or_has_removed_a_line():
    result = ruled(MISREAD, INVOICE, INVOICE, attributes={"lines.amount": {"opinions": 2}})
    assert output(result.answer({id_of(result, "28.0"): True}, person="ann")) == MISREAD
    item = result.facts["item"][result.facts.value == "Copy paper"]
    assert output(result.correct("0", lines=[{"item": item.item(), "says": "absent"}])) == DROPPED


def test_an_answer_decides_other_cells_through_a_rule():
    computed = MISREAD | {"total": 347.8}
    result = ruled(computed, computed, INVOICE, rules=[SUM])
    assert output(result) == computed
    assert output(result.answer({id_of(result, "345.8"): True})) == INVOICE


def test_an_empty_cell_makes_a_rule_unknown():
    untotalled = MISREAD | {"total": None}
    result = ruled(untotalled, untotalled, INVOICE, rules=[SUM])
    assert (output(result), broken(result)) == (untotalled, [])


def test_no_cell_is_emptied_and_no_line_dropped_to_please_a_rule():
    assert output(ruled(MISREAD, MISREAD, MISREAD | {"total": None}, rules=[SUM])) == MISREAD
    headed = INVOICE | {"lines": [*LINES, {"name": "Thank you"}]}
    assert len(output(ruled(headed, headed, INVOICE))["lines"]) == 4


def test_rounding_is_no_reason_to_overrule():
    lines = [{"name": name, "amount": 3.33} for name in ("Rent", "Water", "Heat")]
    printed, computed = ({"lines": lines, "total": total} for total in (10.0, 9.99))
    result = ruled(printed, printed, computed, rules=[SUM])
    assert (output(result), broken(result)) == (printed, [])


def test_sums_range_over_plain_lists_and_over_the_lines_of_each_order():
    short, whole = ({"fees": fees, "total": 12.5} for fees in ([4.5], [4.5, 8.0]))
    assert output(ruled(short, short, whole, rules=["sum(fees) == total"])) == whole
    other = {"lines": [{"name": "Postage", "amount": 4.1}], "total": 4.1}
    wrong, right = ({"orders": [other, one]} for one in (MISREAD, INVOICE))
    rule = "sum(orders.lines.amount) == orders.total"
    assert output(ruled(wrong, wrong, right, rules=[rule])) == right
    assert broken(ruled(wrong, rules=[rule])) == [
        "In line 2 of orders, the sum of lines.amount is 347.80, but total is 345.80."
    ]


def test_rules_repair_synthetic_invoices_and_break_none():
    truths, rows = ledger(40, seed=5)
    before, after = (right_ones(fused(rows, r).documents(), truths) for r in ([], RULES))
    mendable = all_proposed(rows, truths) - before
    assert before <= after
    assert len(mendable & after) >= 2 / 3 * len(mendable) > 3


@pytest.mark.parametrize("untaxed", [0, 0.5])
def test_a_false_rule_that_a_common_slip_keeps_is_learned_to_weigh_nothing(untaxed):
    draw, rows, truths = random.Random(0), [], []
    for number in range(80):
        net = invoice(draw)["subtotal"]
        truths.append({"subtotal": net, "total": net + 9.5 * (draw.random() >= untaxed)})
        for at, system in enumerate("abc"):
            slip = {"total": net} if number % 8 == at else {}
            rows.append({"doc_id": f"{number:02}", "system": system, "output": truths[-1] | slip})
    result = fused(rows, ["subtotal == total"])
    assert [one["output"] for one in result.documents()] == truths
    assert abs(result._batch.folder.profile.rules["subtotal == total"].holds - untaxed) < 0.15


def test_a_false_rule_breaks_no_tie():
    rows = []
    for number in range(60):
        true = {"subtotal": 100 + number, "total": 1000 + number}
        slipped = true | {"total": true["subtotal"]} if number % 10 == 0 else true
        for system, own in zip("ab", (true, slipped)[:: 1 if number % 20 else -1], strict=True):
            rows.append({"doc_id": number, "system": system, "output": own})
    plain, with_rule = (fused(rows, rules).documents() for rules in ([], ["subtotal == total"]))
    assert [one["output"] for one in with_rule] == [one["output"] for one in plain]


def test_a_slip_that_two_systems_often_share_is_not_blamed_on_the_rule():
    draw = random.Random(0)
    truths = [invoice(draw, lines=2) for _ in range(30)]
    slipped = [one | {"total": one["total"] + 5} if n % 3 else one for n, one in enumerate(truths)]
    result = ruled(slipped, slipped, truths, rules=RULES[2:])
    assert sorted(d["output"]["total"] for d in result.documents()) == sorted(
        t["total"] for t in truths
    )


def test_work_grows_with_the_lines_and_not_with_their_combinations(monkeypatch):
    evaluate, calls = Evaluator.__call__, []
    monkeypatch.setattr(Evaluator, "__call__", lambda *a: calls.append(1) or evaluate(*a))
    _, rows = ledger(1, lines=150, slips=0.1)
    fused(rows, RULES[:2]).documents()
    assert 150 < len(calls) < 150 * 30 + 20 * MAX_COMBINATIONS


def test_a_saved_model_keeps_its_rules_and_refuses_functions(tmp_path):
    rows = [
        {"doc_id": 1, "system": f"s{n}", "output": o}
        for n, o in enumerate([DROPPED] * 2 + [INVOICE])
    ]
    ruled(*[INVOICE] * 3, rules=[SUM, PRODUCT]).model.save(tmp_path / "model")
    assert output(veriroute.load(tmp_path / "model").apply(rows)) == INVOICE
    model = ruled(*[INVOICE] * 3, rules=[adds_up]).model
    assert output(model.apply(rows)) == INVOICE
    with pytest.raises(VerirouteError, match="write its rules as expressions"):
        model.save(tmp_path / "other")


def test_a_function_is_unknown_on_an_empty_cell_and_named_when_broken():
    assert broken(ruled({"lines": LINES}, rules=[adds_up])) == []
    assert broken(ruled(MISREAD, rules=[adds_up])) == [
        "Rule 1: adds_up is broken (The lines must add up to the total)."
    ]
