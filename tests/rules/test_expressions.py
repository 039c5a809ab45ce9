import json
import re

import pytest
from typer.testing import CliRunner

from tests.support.ledgers import RULES, ledger
from tests.support.rules import INVOICE, PRODUCT, ruled
from veriroute.cli import app
from veriroute.core.rules.broken import broken_as_typed
from veriroute.errors import VerirouteError
from veriroute.messages.profile import AttributeProfile
from veriroute.messages.values import Extraction
from veriroute.settings import settings_from

TYPES = {"issued": "date", "due": "date", "currency": "text", "paid": "boolean"}


def typed(rule, cells):
    """A cell's key is its attribute, or its path."""
    paths = {key if isinstance(key, tuple) else (key,): value for key, value in cells.items()}
    values = [
        Extraction(
            attribute=".".join(s for s in path if isinstance(s, str)), path=path, value=value
        )
        for path, value in paths.items()
    ]
    profiles = {v.attribute: AttributeProfile(type=TYPES.get(v.attribute, "money")) for v in values}
    return broken_as_typed(values, settings_from({"documents": {"rules": [rule]}}, ""), profiles)


@pytest.mark.parametrize(
    ("rule", "cells", "kept", "broken"),
    [
        ("a + b == c", {"a": "0.10", "b": "$0.20"}, "0.31", "0.32"),
        ("a + b == c", {"a": "1", "b": "2"}, "3", "4"),
        ("a == c", {"a": "1,200.50"}, "1200.5", "1200.51"),
        ("a * b == c", {"a": "12", "b": "0.83"}, "10.00", "10.10"),
        ("a * 1.08 == c", {"a": "1234"}, "1332", "1334"),
        ("a / b == c", {"a": "100", "b": "3"}, "33.33", "33.43"),
        ("a * b / 100 == c", {"a": "80.50", "b": "19%"}, "15.30", "15.80"),
        ("a + b == c", {"a": "0.001", "b": "0.002"}, "0.003", "0.009"),
        ("a - (b or 0) == c", {"a": "5"}, "5", "6"),
        ("0 < c <= max(a, b)", {"a": "5", "b": "7"}, "7", "7.01"),
        ("c in [0.07, 0.19]", {}, "0.19", "0.18"),
        ("abs(round(c) - a) < 1", {"a": "5"}, "5.4", "5.6"),
        ("issued + c == due", {"issued": "2026-01-31", "due": "March 2, 2026"}, "30", "31"),
        ("due - issued <= c", {"issued": "2026-01-31", "due": "2026-02-03"}, "3", "2"),
        ("c > 0 if currency == 'eur' else c < 0", {"currency": "EUR"}, "1", "-1"),
        ("not paid or c == 0", {"paid": "yes"}, "0", "1"),
        ("`net price` == c", {"net price": "4"}, "4", "5"),
        ("sum(lines.amount) == c", {}, "0", "1"),
    ],
)
def test_what_keeps_a_rule_and_what_breaks_it(rule, cells, kept, broken):
    assert typed(rule, cells | {"c": kept}) == []
    assert len(typed(rule, cells | {"c": broken})) == 1


@pytest.mark.parametrize("b", ["", "N/A", "two", "0"])
def test_an_empty_cell_text_and_a_division_by_zero_break_nothing(b):
    assert typed("a / b == c", {"a": "1", "b": b, "c": "7"}) == []


def test_a_sentence_names_the_lines_and_the_values():
    line = {"quantity": "2", "price": "1.25", "amount": "1,002.50"}
    cells = {("lines", 2 * at, name): value for at in range(8) for name, value in line.items()}
    assert typed(PRODUCT, cells | {("lines", 0, "amount"): "2.50"}) == [
        "In line 2 of lines, quantity × price is 2.50, but amount is 1,002.50 "
        "(also in lines 3, 4, 5, 6, 7 and 1 more)."
    ]
    assert typed("issued <= due", {"issued": "2026-02-01", "due": "2026-01-01"}) == [
        "issued is 2026-02-01 and due is 2026-01-01, which breaks the rule issued <= due."
    ]


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ("a + b = c", "write == to compare"),
        ("a + (b == c", "at character 5: '(' was never closed"),
        ("", "invalid syntax"),
        ("a + b", "must compare something"),
        ("1 == 1", "must name an attribute"),
        ("合計 == summ(a)", "at character 7: summ is no function; did you mean sum?"),
        ("a.upper() == b", "a.upper is no function"),
        ("sum(a, b) == c", "sum takes 1 plain argument"),
        ("sum(sum(a)) == c", "cannot hold another sum"),
        ("a ** 99 == b", "a ** 99 is not allowed"),
        ("a[0] == b", "a[0] is not allowed"),
        ("a == None", "None is not allowed"),
        ("a in [x for x in b]", "is not allowed"),
        ("(a + b).real == c", "is not an attribute's name"),
        ("-" * 50 + "a == b", "nested 40 deep"),
        ("a + " * 200 + "a == b", "may have 500 characters"),
        (5, "write a rule as text"),
    ],
)
def test_a_bad_rule_is_refused_with_its_place(rule, cause):
    with pytest.raises(VerirouteError, match=rf"documents\.rules\.1: .*{re.escape(cause)}"):
        settings_from({"documents": {"rules": ["a == b", rule]}}, "settings")


def test_an_unknown_attribute_is_refused_unless_it_is_declared_or_renamed():
    with pytest.raises(VerirouteError, match=r"amount \(did you mean lines\.amount\?"):
        ruled(INVOICE, rules=["sum(amount) == total"])
    ruled(INVOICE, rules=["due == total"], attributes={"due": {}})
    ruled(INVOICE, rules=["due > 0"], systems={"s0": {"attributes": {"total": "due"}}})


def test_check_suggests_rules_and_run_refuses_a_misspelt_one(tmp_path):
    data, runner = tmp_path / "data", CliRunner()
    data.mkdir()
    (data / "extractions.jsonl").write_text("\n".join(map(json.dumps, ledger(30)[1])))
    (data / "veriroute.toml").write_text(f'[documents]\nrules = ["{RULES[2]}"]')
    found = json.loads(runner.invoke(app, ["check", str(data), "--json"]).stdout)
    assert list(found["suggested_rules"]) == RULES[:2]
    assert found["rules"][RULES[2]] > 0.9
    assert "iban, one value: iban" in found["attributes"]

    (data / "veriroute.toml").write_text('[documents]\nrules = ["subtotal + tax == totl"]')
    assert "did you mean total?" in runner.invoke(app, ["check", str(data)]).stdout
    run = runner.invoke(app, ["run", str(data), "--until-idle", "--home", str(tmp_path / "home")])
    assert "did you mean total?" in f"{run.output}{run.exception}"
    assert not (tmp_path / "home").exists()
