"""The short form of `make faults`, and the checker on that history with one thing made wrong."""

import copy

import msgspec
import pytest

from benchmarks.faults.checker import violations
from benchmarks.faults.run import run
from benchmarks.faults.saboteur import schedule
from benchmarks.faults.safeguards import SAFEGUARDS, source_without

FAULTS = ["kill assigner", "kill redis", "pause resolver", "kill ingest", "kill kafka"]


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    return run(tmp_path_factory.mktemp("faults"), FAULTS, seed=0)


def test_the_promise_holds_under_faults(history):
    assert violations(history) == {}
    assert history.agents["expert"].paid == history.agents["expert"].capacity


def with_verdict(history):
    return next(fact for fact in history.facts if fact.verdicts)


def granted(history):
    return next(grant for grant in history.agents["expert"].grants if grant.tasks)


def lose_a_vote(history):
    next(fact for fact in history.facts if fact.systems).systems.pop()


def double_a_vote(history):
    history.facts.append(next(fact for fact in history.facts if fact.systems))


def lose_a_verdict(history):
    history.log.remove(next(answer for answer in history.log if answer.source == "task"))


def lose_the_rulings(history):
    history.log = [answer for answer in history.log if answer.source != "ruling"]


def pass_over_a_verdict(history):
    with_verdict(history).verdicts.pop()


def reverse_the_facts(history):
    for fact in history.facts:
        fact.accepted = not fact.accepted


def double_a_verdict(history):
    with_verdict(history).verdicts *= 2


def lease_twice(history):
    history.agents["expert"].grants.append(msgspec.structs.replace(granted(history), request="x"))


def charge_twice(history):
    history.agents["expert"].paid += 1


def overspend(history):
    history.agents["expert"].capacity //= 2


def reopen(history):
    history.states[granted(history).tasks[0].id] += ["claimed", "expired"]


def leave_open(history):
    history.states[granted(history).tasks[0].id] = ["claimed"]


@pytest.mark.parametrize(
    ("spoil", "rule"),
    [
        (lose_a_vote, "an acknowledged extraction was lost"),
        (double_a_vote, "an extraction was counted twice"),
        (lose_a_verdict, "an acknowledged verdict was lost"),
        (lose_the_rulings, "an acknowledged ruling was lost"),
        (pass_over_a_verdict, "a fact lacks a verdict that the log has"),
        (reverse_the_facts, "a ruling was not followed"),
        (double_a_verdict, "a verdict was counted twice"),
        (lease_twice, "a task was leased twice"),
        (charge_twice, "a total is wrong"),
        (overspend, "a capacity was exceeded"),
        (reopen, "a task does not have one final state"),
        (leave_open, "a task does not have one final state"),
    ],
)
def test_the_checker_notices(history, spoil, rule):
    spoilt = copy.deepcopy(history)
    spoil(spoilt)
    assert rule in violations(spoilt)


def test_a_seed_fixes_the_schedule():
    assert schedule(1, 100) == schedule(1, 100) != schedule(2, 100)


def test_every_safeguard_can_still_be_cut_out(tmp_path):
    folder = source_without(SAFEGUARDS, tmp_path)
    for file, _, replacement in SAFEGUARDS.values():
        assert replacement in (folder / "veriroute" / file).read_text()
