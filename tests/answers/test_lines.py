"""An answer on a cell stays with its line, and lines come and go only when someone says so."""

import pytest

from tests.support.reviewer import review
from veriroute.errors import BadAnswerError
from veriroute.sample.invoices import write_invoices

TEXT = "Pen 7 14.00\nStapler 2 14.00\nInk 1 9.00\nPad 5 3.00"


def line(name, qty, price=14.0):
    return {"name": name, "qty": qty, "price": price}


PEN, STAPLER, INK, PAD = (
    line("Pen", 7),
    line("Stapler", 2),
    line("Ink", 1, 9.0),
    line("Pad", 5, 3.0),
)
MISREAD = line("Pen", 2)


def lists(*own):
    return {system: {"items": items} for system, items in zip("abcd", own, strict=False)}


def cells(item):
    return {f"items.{name}": value for name, value in item.items()}


@pytest.fixture
def picked(office):
    office.post(TEXT, **lists([PEN], [MISREAD], [MISREAD]))
    return office.answer(office.task("items.qty"), "7")


def test_a_pick_stays_with_its_line_when_a_rerun_adds_one_like_it(picked):
    picked.post(**lists([STAPLER, PEN], [STAPLER, MISREAD], [MISREAD, STAPLER]))
    assert picked.output()["items"] == [STAPLER, PEN]


def test_a_pick_never_passes_to_another_line_and_returns_with_its_own(picked):
    assert picked.post(**lists(*[[STAPLER]] * 3)).output()["items"] == [STAPLER]
    assert picked.set_aside == 1
    assert picked.post(**lists(*[[MISREAD]] * 3)).output()["items"] == [PEN]


def test_a_correction_stands_against_a_rerun(office):
    office.post(TEXT, **lists([MISREAD], [MISREAD], [line("Pen", 3)]))
    office.answer(office.task("items.qty"), typed="7")
    assert office.post(**lists(*[[line("Pen", 5)]] * 3)).output()["items"] == [PEN]


@pytest.mark.parametrize("fourth", [MISREAD, line("Pen", 1, 41.0), line("Pen", 7) | {"sku": "P"}])
def test_a_fourth_system_does_not_double_the_line(picked, fourth):
    (only,) = picked.post(d={"items": [fourth]}).output()["items"]
    assert only.items() >= PEN.items()


def test_a_line_with_a_description_of_its_own_is_not_split_however_it_is_misread(office):
    office.post(TEXT, **lists([PEN, INK], [PEN, INK], [line("Pen", 1, 9.5), INK]))
    assert len(office.document().tally.items) == 2


def test_two_lines_with_the_same_numbers_are_not_taken_for_one(office):
    office.post(TEXT, **lists([MISREAD], [STAPLER], [MISREAD, STAPLER], [INK]))
    assert len(office.document().tally.items) == 3


def test_an_answer_on_one_of_two_identical_lines_leaves_the_other(office):
    office.post("Pen 2 14.00\nPen 7 14.00", **lists(*[[MISREAD, MISREAD]] * 3))
    second = max(office.document().tally.items.items(), key=lambda entry: entry[1].path)[0]
    office.correct(values=[{"attribute": "items.qty", "item": second, "value": "7"}])
    assert office.output()["items"] == [MISREAD, PEN]
    assert office.post(**lists(*[[PEN, MISREAD]] * 3)).output()["items"] == [PEN, MISREAD]


def test_an_answer_on_half_of_a_split_line_holds_once_the_halves_are_aligned(office):
    halves = [{"sku": "1", "qty": 2, "price": 14.0}], [{"sku": "1", "qty": 3, "price": 14.0}]
    office.post(
        "1 7 14.00",
        **lists(
            halves[0], halves[0], [halves[1][0] | dict(zip("abcdef", range(20, 26), strict=True))]
        ),
    )
    assert len(office.document().tally.items) == 2
    office.correct(values=[{"attribute": "items.qty", "item": office.fact("3").item, "value": 7}])
    (only,) = office.post(c={"items": halves[1]}).output()["items"]
    assert only["qty"] == 7


def test_one_cell_neither_conjures_a_line_nor_removes_one(office):
    office.post(TEXT, **lists([PEN, INK], [PEN, INK], [PEN, PAD]))
    office.answer(office.task("items.qty", "Pad"), "5").rule(office.fact("Ink"), False)
    assert office.output()["items"] == [PEN, INK | {"name": None}]
    office.answer(office.task("items.name", "5"), "Pad")
    assert PAD in office.output()["items"]


def test_confirming_the_cells_of_a_repeated_line_does_not_double_it(office):
    office.post(TEXT, **lists([PEN], [PEN], [PEN, PEN]))
    for task in office.claim():
        office.answer(task, task.value)
    assert office.output()["items"] == [PEN]


def test_a_line_that_does_not_exist_stays_away_and_one_that_does_stays(office):
    office.post(TEXT, **lists([PEN, INK], [PEN, INK], [PEN, PAD]))
    office.answer(office.task("items.qty", "Ink"), lines=[{"says": "absent"}])
    office.answer(office.task("items.qty", "Pad"), "5", lines=[{"says": "present"}])
    assert office.output()["items"] == [PEN, PAD]
    assert office.post(**lists(*[[PEN, INK]] * 3)).output()["items"] == [PEN, PAD]


def test_two_halves_become_one_line(office):
    halves = [{"name": "Pen", "qty": 7}, {"price": 14.0}]
    office.audit_everything().post(TEXT, **lists(halves, halves, halves))
    same = {"says": "same", "same_as": office.fact("Pen").item}
    office.answer(office.task("items.price"), "14.0", lines=[same])
    assert office.output()["items"] == [PEN]
    assert office.post(**lists(*[[PEN]] * 3)).output()["items"] == [PEN]


def test_a_missed_line_is_added_in_its_place_and_only_once(office):
    office.post(TEXT, **lists([PEN, PAD], [PEN, PAD], [MISREAD, PAD]))
    before = office.fact("Pad").item
    missing = [{"says": "missing", "cells": cells(one), "before": before} for one in (STAPLER, INK)]
    office.answer(office.task("items.qty", "Pen"), "7", lines=missing)
    assert office.output()["items"] == [PEN, STAPLER, INK, PAD]
    found = [PEN, line("Stapler", 3), INK, PAD]
    assert office.post(**lists(*[found] * 3)).output()["items"] == [PEN, STAPLER, INK, PAD]


def test_a_missed_line_may_be_the_twin_of_one_that_was_found(office):
    office.post(TEXT, **lists(*[[PEN]] * 3)).correct(
        lines=[{"says": "missing", "cells": cells(PEN)}]
    )
    assert office.output()["items"] == [PEN, PEN]
    assert office.post(**lists(*[[PEN, PEN]] * 3)).output()["items"] == [PEN, PEN]


@pytest.mark.parametrize("cell", ["items.name", "items.qty"])
def test_a_missed_line_that_is_given_cell_by_cell_overwrites_no_other(office, cell):
    office.post(TEXT, **lists([PEN], [PEN], [MISREAD]))
    office.answer(office.task("items.qty"), "7", values=[{"attribute": cell, "value": "1"}])
    assert (office.output()["items"], "`missing`" in office.refusals[0]) == ([PEN], True)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({"values": [{"attribute": "items.qty", "value": "1"}]}, "name its `item`"),
        ({"lines": [{"says": "absent"}]}, "say which line"),
        ({"lines": [{"says": "absent", "item": "x"}]}, "no item 'x'"),
        ({"lines": [{"says": "missing"}]}, "needs some"),
        ({"lines": [{"says": "missing", "cells": {"qty": "1"}}]}, "with its list"),
    ],
)
def test_an_edit_that_does_not_say_enough_is_refused(office, body, cause):
    with pytest.raises(BadAnswerError, match=cause):
        office.post(TEXT, **lists([PEN], [PEN])).correct(**body)


def test_a_wide_line_is_shown_with_its_likeliest_cells(office):
    def wide(mark):
        return [{"name": "Pen", **{f"c{n:02}": f"{mark}{n}" for n in range(24)}}]

    slipped = [wide("r")[0] | {f"c{n:02}": f"w{n}" for n in range(20)}]
    task = office.post(TEXT, **lists(wide("r"), wide("r"), slipped)).task("items.c05")
    assert task.cells["items.name"] == "Pen"
    assert {value[0] for value in task.cells.values()} == {"P", "r"}


def test_a_truthful_reviewer_makes_every_invoice_of_the_sample_right(tmp_path):
    write_invoices(tmp_path)
    before, after = review(tmp_path, "truth.jsonl")
    assert sum(one.exact for one in before) < len(before)
    assert [one.doc_id for one in after if not one.exact] == []
