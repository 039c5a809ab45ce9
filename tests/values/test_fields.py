import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

import veriroute
from tests.support.builders import candidate, said, scored, settings_with
from tests.support.objects import accepted, fuse, one_each
from veriroute.core.belief.belief import Belief
from veriroute.core.belief.links import Links
from veriroute.core.fusion.labelled import Choices
from veriroute.core.gain.expected import expected_gains
from veriroute.core.logistic import most_probable


def believe(priors, *verdicts):
    rivals = [replace(candidate(f"c{i}"), field=0) for i in range(len(priors))]
    message = scored(priors, rivals, rates={"crowd": (0.8, 0.2)})
    return Belief(message, verdicts, Links(), settings_with(agents={"ann": {"trusted": True}}))


def test_a_split_vote_gives_the_best_value_with_a_low_confidence():
    facts = fuse(one_each("total", "10.00", "20.00", "30.00"), text="Total 20,00").facts
    (best,) = facts[facts.accepted].itertuples()
    assert (best.value, best.in_text) == ("20.00", True)
    assert best.confidence < 0.6
    assert facts.confidence.sum() <= 1


def test_near_equal_long_values_support_each_other():
    slips = ["12 Harbour Road, Bergen", "12 Harbour Raod, Bergen", "I2 Harbour Road, Bergen"]
    outputs = one_each("address", "PO Box 7 in the town of Oslo", *slips)
    assert accepted(fuse(outputs)) == [("address", slips[0])]


def test_a_list_keeps_several_values_and_so_does_a_field_that_gold_shows_to_be_none():
    assert len(accepted(fuse(one_each("tag", ["a", "b"], ["b", "a"])))) == 2
    both = [{"attribute": "tag", "value": value, "verdict": True} for value in "ab"]
    assert len(accepted(fuse(one_each("tag", "a", "b"), verdicts=both))) == 2


def test_one_system_alone_is_not_sure():
    assert fuse(one_each("total", 5)).facts.confidence.item() < 0.8
    assert fuse(one_each("tag", ["a"])).facts.confidence.item() < 0.8


def test_a_system_that_never_names_an_attribute_does_not_vote_against_it():
    names, ibans = [{"name": f"n{i}"} for i in range(8)], [{"iban": f"DE{i}"} for i in range(8)]
    assert ("iban", "DE0") in accepted(fuse({"a": names, "b": names, "regex": ibans}))
    invented = [names[0] | ibans[0], *names[1:]]
    assert accepted(fuse({"a": names, "b": names, "c": invented})) == [("name", "n0")]


def test_a_verdict_on_one_value_moves_its_rivals():
    assert believe([0.5, 0.3], said("ann", False)).confidence == pytest.approx([0, 0.6], abs=1e-4)
    # Odds of 4 on the first: 2 to 0.3 to 0.2 for none.
    assert believe([0.5, 0.3], said("crowd", True)).confidence == pytest.approx([0.8, 0.12])


def test_two_confirmed_values_are_a_dispute_until_a_ruling_picks_one():
    both = said("ann", True), said("ann", True, "c1")
    disputed = believe([0.5, 0.3], *both)
    assert (disputed.accepted.sum(), disputed.basis) == (1, ["disputed"] * 2)
    ruled = believe([0.5, 0.3], *both, said("operator", True, "c1", override=True))
    assert ruled.accepted.tolist() == [False, True]


def test_a_no_is_worth_more_where_it_lets_a_rival_win():
    # A "no" comes with chance 0.45, and leaves the rival at 8/9 where there was nothing at 0.5.
    gains = expected_gains(believe([0.55, 0.4]), 1.0, 0.0)
    assert gains.max() == pytest.approx(0.4)
    assert expected_gains(believe([0.55]), 1.0, 0.0) == pytest.approx([0.225])


def test_a_fields_values_compete_in_training():
    # Of each pair the first is true 3 times in 6, the second twice, and neither once.
    truth = np.array([1, 0] * 3 + [0, 1] * 2 + [0, 0], dtype=float)
    inputs, field = np.tile(np.eye(2), (6, 1)), np.repeat(np.arange(6), 2)
    choices = Choices(field, possible=truth == 1, may_be_none=field == 5)
    weights = most_probable(inputs, choices.loss, np.full(2, 100.0))
    assert np.exp(weights) == pytest.approx([3, 2], abs=0.02)


def simulated(errors, count=150):
    """A system for each error rate. Those whose names begin alike copy each other."""
    outputs = {}
    for name, rate in errors.items():
        draw = random.Random(name[0])
        outputs[name] = [
            {"n": i + 1000 * draw.randint(1, 9) * (draw.random() < rate)} for i in range(count)
        ]
    facts = fuse(outputs).facts
    return (facts.accepted & (facts.value == facts.doc_id)).sum() / count


def test_agreement_shows_which_system_to_believe():
    assert simulated({"good": 0.02, "x": 0.5, "y": 0.5, "z": 0.5}) > 0.93


def test_copies_do_not_outvote_better_systems():
    assert simulated({"a": 0.05, "b": 0.05, "d": 0.05, **{f"copy{i}": 0.4 for i in range(4)}}) > 0.9


SPELLINGS = {
    "total": lambda n: [n * 1000.5, f"${n * 1000.5:,.2f}", f"{n * 1000.5} USD"],
    "due": lambda n: [f"2026-03-2{n}", f"2{n}/03/2026", f"March 2{n}, 2026"],
    "seller": lambda n: [
        f"Acme-{n} Trading, Inc.",
        f"ACME {n} TRADING INC",
        f"acme{n} trading inc",
    ],
}


@settings(max_examples=25)
@given(
    st.lists(st.lists(st.integers(0, 3), min_size=3, max_size=3), min_size=2, max_size=5),
    st.randoms(),
)
def test_respelling_changes_no_decision(votes, draw):
    def decisions(spell):
        outputs = {
            f"s{i}": {
                name: spell(SPELLINGS[name](n)) if n else None
                for name, n in zip(SPELLINGS, own, strict=True)
            }
            for i, own in enumerate(votes)
        }
        facts = fuse(outputs, text="Acme 2 Trading Inc asks 2.001,00 by 22.03.2026").facts
        return facts[["attribute", "accepted", "confidence"]].values.tolist(), list(
            map(list, facts.systems)
        )

    assert decisions(draw.choice) == decisions(lambda spellings: spellings[0])


@pytest.mark.parametrize(
    ("case", "facts", "rejected"),
    [
        ("two-against-one", ["108.00 ab"], ["DE00 INVENTED c", "90.00 c"]),
        ("spellings-of-money", ["1080.0 abc"], []),
        ("spellings-of-quantity", ["12 oz abc"], ["24 oz de"]),
        ("not-applicable", [], ["4711 c"]),
        ("placeholders", ["Mira Holt rulesx", "Oslo rules", "Jon Vik rules"], []),
        ("float-year", ["Mira Holt rulesx", "Oslo rules", "Jon Vik rulesx", "1998 x"], []),
        ("scores-break-a-tie", ["120.00 textract"], ["100.00 azure"]),
        ("nested-and-scored", ["108.00 abc"], ["Pen a", "2 a", "false c"]),
        ("triples-by-subject", None, ["Acme a", "Acme b", "Acme c", "Acme a"]),
        ("triples-as-columns", ["Acme abc", "Initech abc"], []),
        (
            "nested-object",
            None,
            [
                "Mira Holt rulesx",
                "Oslo rules",
                "Oslo x",
                "Acme-Tek x",
                "Jon Vik rules",
                "Jon Vik x",
                "Bergen x",
            ],
        ),
    ],
)
def test_the_shared_cases(shared_data, case, facts, rejected):
    """Where `facts` is `None`, the last list has every candidate."""
    folder = shared_data.parent / "cases" / "values" / case
    rows = veriroute.fuse(folder, settings={"scorer": {"encoder": "none"}}).facts.itertuples()
    found = {True: [], False: []}
    for row in rows:
        found[facts is not None and row.accepted].append(f"{row.value} {''.join(row.systems)}")
    assert (sorted(found[True]), sorted(found[False])) == (sorted(facts or []), sorted(rejected))
