import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from tests.support.builders import candidate, said, scored, settings_with
from veriroute.core.belief.belief import Belief
from veriroute.core.belief.links import Links
from veriroute.core.belief.links_fit import fit_links
from veriroute.core.examples import Example
from veriroute.core.gain.doubts import doubts_of
from veriroute.core.gain.expected import expected_gains
from veriroute.messages.candidates import Tally
from veriroute.messages.rates import Rates

AGENTS = {"ann": {"trusted": True}, "bob": {"trusted": True}, "cy": {"trusted": True}, "crowd": {}}
CROWD = {"crowd": (0.8, 0.4)}


def believe(message, *evidence, links=None, **settings):
    settings = settings_with(**{"agents": AGENTS, **settings})
    return Belief(message, evidence, links or Links(), settings)


@pytest.mark.parametrize(("verdict", "expected"), [(True, 2 / 3), (False, 1 / 4), (None, 1 / 2)])
def test_a_verdict_is_evidence_weighed_by_its_agents_rates(verdict, expected):
    belief = believe(scored([0.5], rates=CROWD), said("crowd", verdict))
    assert belief.confidence == pytest.approx([expected])


def test_a_weak_no_does_not_overturn_a_strong_vote():
    assert believe(scored([0.9], rates=CROWD), said("crowd", False)).accepted.all()


def test_an_agent_counts_once_however_often_it_answers():
    again = said("crowd", True, task="second", at=5)
    belief = believe(scored([0.5], rates=CROWD), said("crowd", True), again)
    assert belief.confidence == pytest.approx([2 / 3])


def test_a_score_adds_to_the_verdict():
    message = scored([0.5])
    message.rates["crowd"] = Rates(
        true_yes=[0.5], false_yes=[0.5], score_weight=2, usual_yes_score=0.5
    )
    assert believe(message, said("crowd", True, score=1.0)).confidence == pytest.approx(
        [0.731], abs=1e-3
    )


def test_verdicts_from_before_an_agent_changed_keep_their_weight():
    message = scored([0.5, 0.5], rates={"crowd": (0.5, 0.5)}, changed_at={"crowd": 10})
    message.earlier_rates = scored([0.5, 0.5], rates=CROWD).rates
    belief = believe(message, said("crowd", True, at=9), said("crowd", True, "c1", at=11))
    assert belief.confidence == pytest.approx([2 / 3, 1 / 2])


@pytest.mark.parametrize(
    ("evidence", "confidence", "basis"),
    [
        ([said("ann", False), said("crowd", True)], 0, "trusted"),
        ([said("ann", False), said("bob", True)], 0.9, "disputed"),
        ([said("ann", False), said("bob", True), said("cy", False)], 0, "trusted"),
        ([said("ann", False), said("operator", True, override=True)], 1, "override"),
        ([said("ann", False), said("operator", None, override=True)], 0, "trusted"),
    ],
)
def test_only_a_trusted_verdict_is_final(evidence, confidence, basis):
    belief = believe(scored([0.9], rates=CROWD), *evidence)
    assert (belief.confidence[0], belief.basis[0]) == (confidence, basis)


def test_a_dispute_goes_to_a_third_agent():
    belief = believe(
        scored([0.6], rates={"crowd": (0.5, 0.5)}), said("ann", False), said("bob", True)
    )
    assert list(doubts_of(belief).doubts[0].weights) == ["cy"]


def test_gold_decides_and_only_untrusted_agents_are_tested_on_it():
    belief = believe(scored([0.1, 0.9], gold=["c0"], rates=CROWD), said("ann", False))
    assert list(belief.confidence) == [1, 0]
    assert [(d.known, list(d.weights)) for d in doubts_of(belief).doubts] == [(True, ["crowd"])] * 2


def test_an_agent_is_asked_only_about_its_attributes_and_categories():
    agents = {
        "a": {"trusted": True, "attributes": ["ａｒｅａ"]},
        "b": {"trusted": True, "categories": ["x"]},
    }
    message = scored([0.5, 0.5], [candidate("c0"), candidate("c1", attribute="area")])
    doubts = doubts_of(believe(message, agents=agents)).doubts
    assert [(doubt.candidate.id, list(doubt.weights)) for doubt in doubts] == [("c1", ["a"])]


def test_a_single_valued_attribute_keeps_every_mention_of_one_value():
    values = [
        candidate("c0", value="12 m"),
        candidate("c1", value="12 M"),
        candidate("c2", value="9 m"),
    ]
    message = scored([0.9, 0.85, 0.7], [replace(one, field=0) for one in values])
    assert list(believe(message).accepted) == [True, True, False]
    confirmed = believe(message, said("ann", True, "c2"))
    assert list(confirmed.accepted) == [False, False, True]
    assert confirmed.confidence == pytest.approx([0, 0, 1], abs=1e-5)


def test_gain_is_the_fall_in_expected_loss():
    belief = believe(scored([0.5, 0.6, 0.9]))
    assert expected_gains(belief, 1.0, 0.0) == pytest.approx([0.25, 0.2, 0.05])
    # At 0.6 a "no" comes with chance 0.36 and leaves 1/3; at 0.9 no answer flips the decision.
    assert expected_gains(belief, 0.8, 0.4) == pytest.approx([0.1, 0.36 * (1 / 2 - 1 / 3), 0])


@given(st.lists(st.floats(0.001, 0.999), min_size=1, max_size=5), st.floats(0, 1), st.floats(0, 1))
def test_no_agent_gains_more_than_a_trusted_one_and_a_guesser_gains_nothing(priors, true, false):
    belief = believe(scored(priors))
    assert (expected_gains(belief, true, false) <= expected_gains(belief, 1.0, 0.0) + 1e-9).all()
    assert expected_gains(belief, true, true) == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize("exclusive", [True, False])
def test_a_confirmed_value_counts_against_its_rival_only_where_the_data_shows_it(exclusive):
    rng, rivals = (
        np.random.default_rng(0),
        [candidate("c0", 0, 4), candidate("c1", 2, 6, systems="b")],
    )
    examples = []
    for number in range(400):
        first = rng.random() < 0.5
        truth = {"c0": first, "c1": not first if exclusive else rng.random() < 0.5}
        gold = [name for name, true in truth.items() if true]
        examples.append(
            Example.of(Tally(doc_id=str(number), revision="r", candidates=rivals, gold=gold))
        )
    links = fit_links(examples, [np.array([0.5, 0.5])] * 400, seed=0)

    belief = believe(scored([0.5, 0.5], rivals), said("ann", True), links=links)
    assert belief.confidence[1] == pytest.approx(0 if exclusive else 0.5, abs=0.08)
    apart = [rivals[0], replace(rivals[1], start=4)]
    assert believe(scored([0.5, 0.5], apart), said("ann", True), links=links).confidence[1] == 0.5


def test_with_no_gold_verdicts_teach_links_that_move_confidences_but_not_the_router():
    rivals = [candidate("c0", 0, 4), candidate("c1", 2, 6, systems="b")]
    examples = [
        Example(Tally(doc_id=str(n), revision="r", candidates=rivals), np.eye(2)[n % 2], [])
        for n in range(400)
    ]
    links = fit_links(examples, [np.array([0.5, 0.5])] * 400, seed=0)

    message = scored([0.5, 0.5], rivals)
    assert believe(message, said("ann", True), links=links).confidence[1] < 0.08
    assert expected_gains(believe(message, links=links), 1.0, 0.0) == pytest.approx(
        expected_gains(believe(message), 1.0, 0.0)
    )
