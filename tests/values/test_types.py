import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.objects import accepted, fuse, of_first, one_each
from veriroute.core.values.reading import read_as
from veriroute.messages.profile import Convention, ValueType


@pytest.mark.parametrize(
    ("spellings", "normalized"),
    [
        (["$1,080.00", 1080.0, "1080.00", "USD 1080", "1,080 dollars"], "1080"),
        (["1.234,50 €", "EUR 1 234,5", "1'234.50", "1,234.50"], "1234.5"),
        (["1,23,456.70", "123456.7", "１２３４５６．７", "١٢٣٤٥٦٫٧"], "123456.7"),
        (["($5.00)", "-5", "−5.0", "$-5", "5.00-"], "-5"),
        ([0.30000000000000004, "0.3", "0,30"], "0.3"),
        (["12 oz", "12 Oz.", "12 ounce", "12-ounces", 12], "12 oz"),
        (["1 kg", "1000 G", "1,000.0 grams"], None),
        (["3 km²", "3 km2", "3 sq km"], "3 km²"),
        (["8%", "8 percent", "8.0 %"], "8 %"),
        (["2026-03-25", "25/03/2026", "03/25/26", "March 25, 2026", "25. März 2026"], "2026-03-25"),
        (["2026年3月25日", "Wed, 25 Mar 2026", "25th of March 2026", "25-MAR-26"], "2026-03-25"),
        (["2026-03-25T14:55:00", "25.03.2026", "Mar 25, 2026 at 2:55 PM"], "2026-03-25T14:55"),
        (["2:55p", "02:55PM", "14:55", "2:55 p.m.", "午後2時55分", "14h55", "14.55 Uhr"], "14:55"),
        (["$1.2M", "$1.2 million", 1200000, "1.2m USD", "USD 1,200k"], "1200000"),
        (["120万円", "¥1,200,000", "1.2 million yen"], "1200000"),
        (["Rs. 1,25,000/-", "₹1.25 lakh", "Rs.125000", 125000], "125000"),
        (["Rp 15.000", "15000 IDR"], "15000"),
        (["KWD 1.250", "1.25 KWD"], "1.25"),
        (["$3.459", 3.459, "3.459 USD"], "3.459"),
        (["1.234", 1234], "1234"),
        (["100.00 CR", "$100 Cr."], None),
        (["12 pcs", "12 PC", "12 units"], None),
        (["5 kgs", "5 KGS", "5000 g"], None),
        (["90 mg/dL", "0.9 g/l"], None),
        (["19%", 0.19], "19 %"),
        (["19%", 19], "19 %"),
        (["令和6年3月15日", "R6.3.15", "2024년 3월 15일", "2024-03-15"], "2024-03-15"),
        (
            ["平成元年1月8日", "8 janvier 1989", "8 de enero de 1989", "8 января 1989 г."],
            "1989-01-08",
        ),
        (["03/2027", "2027-03", "March 2027", "2027年3月", "Mar. 2027"], "2027-03"),
        (["15/03/58", "1958-03-15", "15 Mar '58"], "1958-03-15"),
        (["2025-03-14T23:30:00-05:00", "2025-03-15 04:30 GMT", "2025-03-15T06:30+0200"], None),
        (["<Ann.Lee@x.org>", "ann.lee@X.org"], None),
        (["https://X.org/a/", "https://x.org/a"], None),
        (["12:05 AM", "00:05", "0:05:00"], "00:05"),
        ([True, "Yes", "TRUE"], "true"),
        (["Acme-Tek, Inc.", "ACME TEK INC", "AcmeTek Inc"], None),
        (["DE89 3704 0044", "DE8937040044"], None),
    ],
)
def test_spellings_of_one_value_are_one_candidate(spellings, normalized):
    (fact,) = fuse(one_each("x", *spellings)).facts.itertuples()
    assert len(fact.systems) == len(spellings)
    assert fact.value in [one if isinstance(one, str) else json.dumps(one) for one in spellings]
    assert normalized in (None, fact.normalized)


@pytest.mark.parametrize(
    "values",
    [
        ("007", "7"),
        ("007", 7),
        ("1.10", "1.1"),
        ("v1.10", "v11.0"),
        ("-5", "5"),
        (".5", "5"),
        ("C", "C++", "C#"),
        ("A-", "A+", "A"),
        ("5 USD", "5 EUR", "5"),
        ("5 USD", "5 CAD", "$5"),
        ("$5", "$5 million"),
        ("12 oz", "12 g"),
        ("5 mW", "5 MW"),
        ("1.234", "1234"),
        ("03/04/2026", "2026-04-03", "2026-03-04"),
        ("2026-03-04 10:00", "2026-03-04 11:00"),
        ("2026-03-04T10:00Z", "2026-03-04T10:00+02:00"),
        ("2:55 AM", "2:55 PM"),
        ("1 23", "12 3", "1-2"),
        ("3 million", 3, "3 billion", "3m"),
        ("100.00 CR", "100.00", "100.00 DR", "-100.00"),
        ("5 apples", 5, "5 pears"),
        ("€5 USD", "5 USD"),
        ("10²", "102"),
        ("HER2-", "HER2", "HER2+"),
        ("CD4- T cells", "CD4 T cells"),
        ("Apt 4A", "Suite 4A", "4 am"),
        ("06/05 08:30", "06/07 08:30", "08:30"),
        ("2:55p Dec 8", "14:55", "2:55 p.m. Delayed"),
        ("10:00-11:00", "10:00"),
        ("before 2026-03-25", "2026-03-25", "Mon 2026-03-25", "2026-03"),
        ("a.b@x.org", "ab@x.org", "a-b@x.org"),
        ("x.org/a-b", "x.org/ab", "x.org/AB"),
        ("0.12345678901234567", "0.12345678901234568"),
        ("12345678901234567890", "12345678901234567891"),
    ],
)
def test_what_may_differ_stays_apart(values):
    assert len(fuse(one_each("x", *values)).facts) == len(values)


@pytest.mark.parametrize(
    "value",
    [
        *("$3.459", "€1,759", "1.234", "14/07/47", "03/04/2026", "1:20", "(2019)", "100.00 CR"),
        *("EV2A Home Charging", "06/05 08:30", "12A", "14H", "5G", "27 YRS", "40418819", "NO"),
        *("+1 555 123 456", "192.168.100.200", "CAD-123", "TOP 10", "12e3"),
        *("+4712345678", "0.35 dB/km", "2 MT", "½ m²", "4711-03", 1.234, 1e300),
    ],
)
def test_what_is_open_is_normalized_as_it_is_spelled(value):
    assert fuse(one_each("x", value, value)).documents(normalized=True)[0]["output"] == {"x": value}


@pytest.mark.parametrize("usual", ["$5.00", 5])
def test_a_currency_is_left_out_only_if_it_is_the_usual_one(usual):
    facts = fuse({"a": [{"x": "EUR 12.50"}, *[{"x": usual}] * 5]})
    assert of_first(facts).normalized.item() == "12.5 EUR"


def test_two_bare_numbers_do_not_meet_through_a_conversion():
    facts = fuse(one_each("x", "5 kg", 5, "5000 g", 5000)).facts
    assert sorted(map(list, facts.systems)) == [["s0", "s1", "s2"], ["s3"]]


def test_a_system_that_writes_fractions_does_not_join_a_percentage_that_looks_alike():
    rates = [19, 7, 20, 21]
    fractions = [{"x": 0.5}, *({"x": rate / 100} for rate in rates)]
    result = fuse({"a": [{"x": f"{rate}%"} for rate in (0.5, *rates)], "b": fractions})
    assert sorted(of_first(result).normalized) == ["0.5 %", "50 %"]


@pytest.mark.parametrize(
    ("vague", "elsewhere", "meant"),
    [
        ("03/04/2026", "25/12/2026", "2026-04-03"),
        ("03/04/2026", "12/25/2026", "2026-03-04"),
        ("1.234", "7,5", "1234"),
        ("1,234", "7,5", "1.234"),
        ("1,234", "2,000.75", "1234"),
        ("14/07/47", "1958-03-15", "1947-07-14"),
        ("14/07/27", "2026-03-15", "2027-07-14"),
    ],
)
def test_the_other_documents_settle_what_one_leaves_open(vague, elsewhere, meant):
    (fact,) = of_first(fuse({"a": [{"x": vague}, {"x": elsewhere}]})).itertuples()
    assert fact.normalized == meant


def test_each_system_may_have_its_own_order_of_day_and_month():
    american, british = ["04/03/2026", "12/25/2026"], ["03/04/2026", "25/12/2026"]
    result = fuse({"us": [{"x": v} for v in american], "uk": [{"x": v} for v in british]})
    assert of_first(result).normalized.tolist() == ["2026-04-03"]


def test_a_type_in_the_settings_overrules_the_inferred_one():
    assert len(fuse(one_each("x", "007", "7"), attributes={"x": {"type": "number"}}).facts) == 1
    assert len(fuse(one_each("x", "7.0", 7), attributes={"x": {"type": "code"}}).facts) == 2


def test_gold_and_verdicts_meet_the_votes_on_meaning():
    outputs = one_each("total", 1080.0, 1080, 90)
    assert accepted(fuse(outputs, gold={"total": "$1,080.00"})) == [("total", "1080")]
    no = [{"attribute": "total", "value": "1.080,00", "verdict": False}]
    assert accepted(fuse(outputs, verdicts=no)) == [("total", "90")]


def test_gold_in_another_currency_confirms_nothing():
    facts = fuse(one_each("x", "5 USD", "5"), gold={"x": "5 EUR"}).facts
    assert facts[["value", "accepted"]].values.tolist() == [["5", False], ["5 EUR", True]]


def test_aliases_vote_together_and_only_allowed_values_are_accepted():
    own = {"country": {"aliases": {"Germany": ["DE", "Deutschland"]}, "allowed": ["Germany"]}}
    facts = fuse(one_each("country", "de", "Deutschland", *["Europe"] * 3), attributes=own).facts
    assert facts[["normalized", "accepted"]].values.tolist() == [
        ["Europe", False],
        ["Germany", True],
    ]


PIECES = st.sampled_from(
    [*"0123456789.,:/-+ ()$%eT'²", "12", "000", "am", "kg", "Mar", "°C", "dB", "EUR"]
)


@given(
    st.lists(
        st.lists(PIECES, min_size=1, max_size=8).map("".join) | st.text(min_size=1), min_size=20
    )
)
def test_any_text_has_a_meaning_under_any_type(values):
    for kind in ValueType.__args__:
        meanings = (read_as(value, kind, Convention(), True) for value in values)
        assert all(one is None or all(one.parts) for one in meanings)


@pytest.mark.parametrize("vague", ["7/18", "04/05/2014"])
def test_a_date_that_is_left_open_speaks_for_what_it_may_mean(vague):
    meant = {"7/18": "2015-07-18", "04/05/2014": "2014-05-04"}[vague]
    assert accepted(fuse(one_each("due", vague, vague, meant, meant))) == [("due", meant)]


def test_an_id_tells_currencies_apart_so_that_no_verdict_passes_between_them():
    assert (
        fuse(one_each("x", "5 USD")).facts.id.item() != fuse(one_each("x", "5 EUR")).facts.id.item()
    )
