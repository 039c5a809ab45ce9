"""Few, one-sided and partial labels, on real data. `benchmarks.harm` has the whole table."""

import random

import pytest
from msgspec.structs import replace

from tests.support.trials import Trial, harm, only, unseen_by


@pytest.fixture(scope="module")
def wnut(shared_data):
    return Trial(shared_data / "wnut17", limit=600)


@pytest.fixture(scope="module")
def lake(shared_data):
    return Trial(shared_data / "shinra2022-lake", limit=30)


@pytest.mark.parametrize(
    ("kind", "count"),
    [
        ("no", 1),
        ("yes", 100),
        ("no", 100),
        ("doubtful", 50),
        ("random", 10),
        ("gold", 1),
        ("gold", 3),
    ],
)
@pytest.mark.parametrize("name", ["wnut", "lake"])
def test_a_label_does_no_harm_and_claims_no_calibration(request, name, kind, count):
    change, calibration_error = harm(request.getfixturevalue(name), kind, count, seed=0)
    assert change > -3
    assert calibration_error is None


def test_one_odd_document_or_one_narrow_slice_of_doubt_does_not_mislead(shared_data):
    trial = Trial(shared_data / "shinra2022-lake")
    assert harm(trial, "gold", 1, seed=0)[0] > -1
    assert harm(trial, "doubtful", 100, seed=0)[0] > -2


def test_half_the_gold_is_calibrated_and_says_so(shared_data):
    trial = Trial(shared_data / "sroie")
    facts = trial.halves()
    assert trial.calibration_error(facts) < 0.05
    assert trial.score(facts) >= 95
    assert trial.score(trial.run()) >= 94.6


def test_nested_objects_without_labels_beat_every_system(shared_data):
    trial = Trial(shared_data / "docubench")
    assert trial.score(trial.run()) >= 97.3


@pytest.mark.parametrize("partial", [False, True])
def test_what_gold_never_labels_is_left_to_the_votes(wnut, partial):
    def without_people(snapshot):
        gold = snapshot.gold and [value for value in snapshot.gold if value.attribute != "person"]
        return replace(snapshot, gold=gold, partial_gold=partial)

    def people(documents):
        facts = (
            fact for one in documents if one.tally.doc_id not in labelled for fact in one.facts
        )
        return [fact for fact in facts if fact.accepted and fact.attribute == "person"]

    labelled = set(wnut.ids[::2])
    after = people(wnut.run(labelled, without_people))
    assert len(after) > 0.7 * len(people(wnut.unlabelled[1]))
    assert not any(fact.calibrated for fact in after)


def test_systems_that_ran_on_the_labelled_half_alone_cost_nothing(lake):
    labelled, pair = set(lake.ids[::2]), lake.systems[1:3]
    partial = lake.run(labelled, unseen_by(lambda doc_id: () if doc_id in labelled else pair))
    without = lake.run(labelled, only(set(lake.systems).difference(pair)))
    assert {len(one.tally.voters) for one in partial} == {4}
    assert lake.score(partial) > lake.score(without) - 1


def test_many_taggers_that_each_saw_a_few_documents_vote_among_those_present(wnut):
    def dealt(silent):
        def edit(snapshot):
            team = random.Random(snapshot.doc_id).randrange(8)
            reports = {f"{name} {team}": own for name, own in snapshot.reports.items()}
            everyone = [f"{name} {n}" for name in snapshot.reports for n in range(8) if silent]
            quiet = [name for name in everyone if not reports.get(name)]
            return replace(snapshot, reports={name: [] for name in quiet} | reports, silent=quiet)

        return wnut.score(wnut.run(edit=edit))

    # Where a tagger that saw a sentence found nothing, nothing tells it from the absent ones.
    assert dealt(silent=True) > 0.85 * dealt(silent=False)


def test_verdicts_on_a_fields_values_do_not_make_every_field_seem_filled(shared_data):
    """A yes rules out a value's rivals, and a no says nothing of them."""
    change, _ = harm(Trial(shared_data / "rct", limit=300), "doubtful", 100, seed=0)
    assert change > -1


def test_ten_unlucky_verdicts_do_not_turn_a_whole_systems_triples(shared_data):
    trial = Trial(shared_data / "webnlg", limit=500)
    assert min(harm(trial, "random", 10, seed)[0] for seed in range(6)) > -1
