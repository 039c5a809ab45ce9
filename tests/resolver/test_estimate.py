"""The facts here are synthetic, and the auditor is simulated."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy.special import expit, logit
from scipy.stats import binomtest

from tests.support.builders import answered, scored, settings_with
from veriroute.assigner.backlog import audit_aim
from veriroute.cli.intervals import estimate_lines
from veriroute.core.belief.belief import Belief
from veriroute.core.belief.estimate import AuditResult, Totals, audit_results, estimate, totals_of
from veriroute.core.belief.links import Links
from veriroute.messages.rates import Audit


def audits(right, wrong, confidence, **more):
    audit = Audit(probability=0.1, confidence=confidence, accepted=confidence >= 0.5, **more)
    truths = [audit.accepted] * right + [not audit.accepted] * wrong
    return [AuditResult(audit=audit, truth=truth, at=0) for truth in truths]


def unsure(confidences, settled=0):
    totals = totals_of(Belief(scored(confidences), [], Links(), settings_with()))
    totals.accepted += settled
    return totals


def width(interval):
    return interval.high - interval.low


def test_too_few_audits_give_no_interval_but_the_number_that_are_missing():
    found = estimate(unsure([0.9] * 100 + [0.1] * 100), audits(6, 1, 0.9) + audits(4, 0, 0.1))
    assert (found.precision, found.recall) == (None, None)
    assert estimate_lines(found) == {
        "precision": "too few audits to tell (7 so far, 3 missing)",
        "recall": "among candidates: too few audits to tell (11 so far, 5 missing)",
    }


def test_facts_that_are_all_settled_need_no_audit():
    found = estimate(Totals(documents=1, accepted=5), [])
    assert (found.precision.low, found.recall.low, found.missing_for_recall) == (1, 1, 0)


def test_the_audits_and_not_the_confidences_decide_the_estimate():
    precision = estimate(unsure([0.99] * 5000), audits(300, 200, 0.99)).precision
    exact = binomtest(300, 500).proportion_ci()
    assert (precision.low, precision.high) == pytest.approx(exact, abs=0.015)


def test_perfection_is_not_ruled_out_until_an_audit_finds_an_error():
    clean, one = (estimate(unsure([0.8] * 5000), audits(20 - n, n, 0.8)) for n in (0, 1))
    assert one.precision.high < clean.precision.high == 1


def test_settled_facts_narrow_the_interval():
    alone, half = (estimate(unsure([0.9] * 500, n), audits(40, 10, 0.9)) for n in (0, 500))
    assert width(half.precision) == pytest.approx(width(alone.precision) / 2)


def test_audits_of_doubtful_facts_do_not_speak_for_the_sure_ones():
    sample = audits(50, 50, 0.55) + audits(30, 0, 0.98)
    assert estimate(unsure([0.55] * 100 + [0.98] * 900), sample).precision.value > 0.9


def test_audits_from_before_the_model_was_calibrated_count_for_less():
    totals = unsure([0.9] * 1000)
    now, before = (estimate(totals, audits(60, 40, 0.9, calibrated=c)) for c in (True, False))
    assert now.precision.value < before.precision.value < 0.85
    assert width(before.precision) > 1.5 * width(now.precision)


def test_audits_age_with_each_new_model_until_one_is_calibrated():
    def precision(calibrated):
        totals = unsure([0.9] * 1000)
        totals.uncalibrated = int(not calibrated)
        first = audits(20, 20, 0.9, model=1, calibrated=calibrated)
        return estimate(
            totals, first + audits(38, 2, 0.9, model=2, calibrated=calibrated)
        ).precision

    assert precision(True).high < 0.85 < precision(False).value


@pytest.mark.parametrize("trusted", [True, False])
def test_an_audit_counts_only_while_its_agent_is_trusted(trusted):
    (expected,) = audits(1, 0, 0.9)
    answer = answered("ann", True, audit=expected.audit)
    assert audit_results([answer], {"ann"} if trusted else ()) == [expected] * trusted


def test_the_audits_that_are_said_to_be_missing_give_the_wanted_width():
    more = estimate(unsure([0.9] * 2000), audits(27, 3, 0.9), 0.05).missing_for_width
    sample = audits(27 + more - more // 10, 3 + more // 10, 0.9)
    found = estimate(unsure([0.9] * (2000 - more), more), sample, 0.055)
    assert width(found.precision) == pytest.approx(0.05, rel=0.1)
    assert found.missing_for_width == 0


def audited(chance_of, rng):
    """1,000 accepted facts, 30 aimed audits, and what the rest are found to be."""
    claimed = expit(np.abs(rng.normal(2, 1.5, 1000)))
    true = rng.random(1000) < chance_of(claimed)
    aims = [audit_aim(SimpleNamespace(confidence=confidence)) for confidence in claimed]
    drawn, rest = np.split(np.argsort(rng.random(1000) / aims), [30])
    sample = [audits(int(true[i]), int(not true[i]), claimed[i])[0] for i in drawn]
    return estimate(unsure(claimed[rest].tolist()), sample).precision, true[rest].mean()


@pytest.mark.parametrize(
    "chance_of",
    [
        pytest.param(lambda claimed: claimed, id="calibrated"),
        pytest.param(lambda claimed: expit(logit(claimed) / 3), id="far too sure"),
        pytest.param(lambda claimed: expit(logit(claimed) * 2), id="timid"),
        pytest.param(lambda claimed: np.full(1000, 0.75), id="says nothing"),
        pytest.param(lambda claimed: np.where(claimed > 0.95, 0.7, claimed), id="blind spot"),
    ],
)
def test_the_interval_holds_however_the_model_is_wrong(chance_of):
    runs = [audited(chance_of, np.random.default_rng(seed)) for seed in range(60)]
    covered = sum(interval.low <= actual <= interval.high for interval, actual in runs)
    assert covered >= 53  # at a true 95%, fewer would come once in a hundred
