import numpy as np
import pytest
from scipy.stats import binom

from veriroute.core.documents.certificate import certify
from veriroute.messages.documents import Trial


def trials(count, confidence=0.9, right=True, **more):
    return [Trial(confidence=confidence, right=right, **more) for _ in range(count)]


def test_gold_shows_a_rate_exactly_when_the_binomial_chance_is_small_enough():
    fewest = next(n for n in range(1, 200) if binom.cdf(1, n, 0.05) <= 0.04)
    wrong = trials(1, right=False)
    assert certify([*wrong, *trials(fewest - 1)], [], 0.05).by_gold == 0.9
    assert certify([*wrong, *trials(fewest - 2)], [], 0.05).threshold() is None


def test_the_threshold_stops_above_the_documents_that_are_often_wrong():
    gold = [*trials(150, 0.99), *trials(50, 0.95), *trials(40, 0.5), *trials(40, 0.5, False)]
    assert certify(gold, [], 0.05).threshold() == 0.95


@pytest.mark.parametrize("max_error", [0.01, 0.05, 0.1])
def test_the_missing_audits_are_enough_if_all_are_right_and_their_count_only_falls(max_error):
    missing = certify([], [], max_error).missing
    assert certify([], trials(missing), max_error).threshold() == 0.9
    halfway = certify([], trials(missing // 2), max_error)
    assert halfway.threshold() is None
    assert halfway.missing == pytest.approx(missing / 2, rel=0.05, abs=1)


def test_audits_of_finished_documents_do_not_vouch_for_unfinished_ones():
    shown = certify([], trials(200), 0.05)
    assert (shown.threshold(finished=True), shown.threshold(finished=False)) == (0.9, None)


def test_looking_after_every_few_audits_seldom_claims_a_rate_that_is_false():
    claims = 0
    for seed in range(60):
        random = np.random.default_rng(seed)
        audits = [
            Trial(confidence=confidence, right=draw > 0.11)
            for confidence, draw in random.random((300, 2)).tolist()
        ]
        looks = (certify([], audits[:seen], 0.1) for seen in range(20, 301, 20))
        claims += any(one.threshold() is not None for one in looks)
    assert claims <= 3


def test_ready_documents_that_turn_out_wrong_withdraw_the_earlier_evidence():
    good, bad = trials(300, was_ready=True), trials(4, right=False, was_ready=True, at=7.0)
    assert certify(good, [*good, *bad[:1]], 0.05).threshold() == 0.9
    drifted = certify(good, [*good, *bad], 0.05)
    assert (drifted.threshold(), drifted.drifted_at, drifted.audits) == (None, 7.0, 4)
    assert certify(good, [*good, *bad, *trials(400)], 0.05).threshold() == 0.9
