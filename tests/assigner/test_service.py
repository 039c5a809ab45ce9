import itertools
import random
from collections import Counter
from functools import partial

import pytest
from msgspec.structs import replace

from tests.support.bench import Bench
from tests.support.builders import candidate, settings_with
from veriroute.assigner.cbc import Cbc
from veriroute.assigner.service import Assigner
from veriroute.assigner.tables import BACKLOG, LEDGER, TASKS
from veriroute.messages.doubts import Doubt, Doubts
from veriroute.messages.tasks import Claim, Extension, Proposal, Release, Verdict
from veriroute.storage.blobs import Texts

TEXT = "0123456789" * 100
WINDOW, OFFER_TIME, LEASE = 10, 120, 600


class Office(Bench):
    def __init__(self, backend, blobs, agents, progress=1.0, cbc=Cbc, **assigner):
        assigner = {"audit_share": 0, "probe_share": 0, **assigner}
        self.settings = settings_with(agents=agents, assigner=assigner)
        Texts(blobs).write("r1", TEXT)
        super().__init__(Assigner(self.settings, Texts(blobs), lambda _: progress, cbc), backend)
        self.requests = itertools.count()

    def doubts(self, weights, doc_id="d", known=(), **more):
        """`weights` per candidate: one for every agent, or by agent."""
        doubts = [
            Doubt(
                candidate=candidate(f"{doc_id}{i}", i, i + 1, value=TEXT[i]),
                confidence=0.5,
                accepted=i % 2 == 0,
                weights=w if isinstance(w, dict) else dict.fromkeys(self.settings.agents, w),
                known=i in known,
            )
            for i, w in enumerate(weights)
        ]
        message = Doubts(doc_id=doc_id, revision="r1", doubts=doubts, **more)
        message.heard = [task.id for task in self.tasks("answered")]
        self.send(message)
        return message

    def claim(self, agent, count=1000, **more):
        self.send(
            Claim(**{"agent": agent, "request": str(next(self.requests)), "count": count, **more})
        )
        return self.sent(f"grants.{agent}")[-1].tasks

    def tasks(self, *states):
        return [task for _, task in self.view.scan(TASKS) if not states or task.state in states]

    def holders(self, *states):
        return {task.candidate: task.agent for task in self.tasks(*states or ["offered"])}

    def account(self, agent):
        return self.view.get(LEDGER, "all").accounts[agent]

    def verdicts(self):
        return [answer.remarks[0].affirms for answer in self.sent("evidence")]


@pytest.fixture
def office(backend, blobs):
    return partial(Office, backend, blobs)


@pytest.fixture
def leased(office):
    """An office in which ann holds the one task."""
    one = office({"ann": {"capacity": 5}, "bob": {}})
    one.doubts([{"ann": 0.3}])
    one.tick(WINDOW)
    (task,) = one.claim("ann")
    return one, task


def test_three_candidates_on_a_silent_stream_are_assigned_when_their_window_ends(office):
    one = office({"ann": {}})
    one.doubts([0.1, 0.2, 0.3])
    one.tick(WINDOW - 0.1)
    assert one.sent("tasks.ann") == []
    one.tick(0.1)
    assert len(one.sent("tasks.ann")) == 3


def test_a_task_shows_its_value_in_context(office):
    one = office({"ann": {}}, context=2)
    one.doubts([0, 0, 0, 0.3])
    one.tick(WINDOW)
    (offer,) = one.sent("tasks.ann")
    assert (offer.task.before, offer.task.marked, offer.task.after) == ("12", "3", "45")
    assert offer.task.context_start == 1


def test_scarce_capacity_goes_to_the_best_candidates_of_all_documents(office):
    one = office({"ann": {"capacity": 3}})
    for doc_id, weights in {"a": [0.1, 0.4], "b": [0.5, 0.3], "c": [0.2, 0.001]}.items():
        one.doubts(weights, doc_id)
    one.tick(WINDOW)
    assert set(one.holders()) == {"b0", "a1", "b1"}
    assert one.view.get(LEDGER, "all").waiting == 2


@pytest.mark.parametrize(("per", "seconds"), [("window", WINDOW), ("hour", 3600), ("day", 86400)])
def test_candidates_wait_for_the_next_period(office, per, seconds):
    one = office({"ann": {"capacity": 2, "per": per, "paced": False, "lease": "7d"}})
    one.doubts([0.3] * 5)
    one.tick(WINDOW)
    first = one.claim("ann")
    one.send(*(Verdict(agent="ann", task=task.id, verdict=True) for task in first))
    one.tick(seconds - WINDOW - 1 if per != "window" else 1)
    assert (len(first), one.claim("ann")) == (2, [])
    one.tick(WINDOW + 1)
    assert len(one.claim("ann")) == 2


def test_a_day_is_paced(office):
    one = office({"ann": {"capacity": 40, "per": "day"}})
    one.doubts([0.3] * 100)
    one.tick(WINDOW)
    assert len(one.holders()) == 11
    one.tick(43200 - WINDOW)
    assert len(one.holders()) == 30


def test_a_total_is_released_as_the_documents_come_through(office):
    one = office({"ann": {"capacity": 40}}, progress=0.25)
    one.doubts([0.3] * 100)
    one.tick(WINDOW)
    assert len(one.holders()) == 10


def test_a_budget_buys_the_most_gain_per_cost(office):
    one = office({"dear": {"cost": 3}, "cheap": {"cost": 1}}, budget=4, budget_per="window")
    one.doubts([{"dear": 0.4, "cheap": 0.05}, *[{"dear": 0.3, "cheap": 0.08}] * 4])
    one.tick(WINDOW)
    assert Counter(one.holders().values()) == {"dear": 1, "cheap": 1}
    assert one.holders()["d0"] == "dear"


def test_the_unit_of_cost_does_not_change_who_is_asked(office):
    one = office({"ann": {"cost": 500}})
    one.doubts([0.1, 0.001])
    one.tick(WINDOW)
    assert set(one.holders()) == {"d0"}


def test_a_failed_solver_loses_no_window(office):
    one = office({"ann": {"capacity": 2}}, cbc=lambda _: Cbc(timeout=0))
    one.doubts([0.1, 0.3, 0.2])
    one.tick(WINDOW)
    assert set(one.holders()) == {"d1", "d2"}


def test_a_repeated_claim_gets_the_same_task_and_is_charged_once(office):
    one = office({"ann": {}})
    one.doubts([0.3, 0.3])
    one.tick(WINDOW)
    assert one.claim("ann", 1, request="r") == one.claim("ann", 1, request="r")
    assert one.account("ann").charged == 1


def test_a_task_has_one_lease(leased):
    one, task = leased
    assert one.claim("ann", tasks=[task.id]) == one.claim("bob", tasks=[task.id]) == []


def test_late_verdict_is_kept_but_does_not_reopen_the_task(leased):
    one, task = leased
    one.tick(LEASE)
    assert [t.id for t in one.tasks("expired")] == [task.id]
    assert one.holders() == {"d0": "ann"}
    one.send(Verdict(agent="ann", task=task.id, verdict=True))
    one.doubts([])
    assert one.verdicts() == [True]
    assert sorted(t.state for t in one.tasks()) == ["expired", "withdrawn"]
    assert one.account("ann").charged == 1


def test_an_ended_task_is_forgotten_in_time_and_takes_no_later_answer(leased):
    one, task = leased
    one.send(Verdict(agent="ann", task=task.id, verdict=False, values=[Proposal(value="7")]))
    one.tick(one.settings.assigner.keep_tasks - 1)
    assert one.view.get(TASKS, task.id)
    one.tick(2)
    assert (one.tasks(), one.view.get(BACKLOG, "d").quoting) == ([], [])
    one.send(Verdict(agent="ann", task=task.id, verdict=True, given_at=1))
    assert one.verdicts() == [False]
    assert "keep_tasks" in one.sent("dead-letters")[0].cause


def test_an_extended_lease_holds(leased):
    one, task = leased
    one.tick(LEASE - 1)
    one.send(Extension(agent="ann", task=task.id))
    one.tick(LEASE - 1)
    assert one.holders("claimed") == {"d0": "ann"}


def test_a_verdict_can_be_revised_and_a_repeat_changes_nothing(leased):
    one, task = leased
    yes = Verdict(agent="ann", task=task.id, verdict=True, given_at=1)
    no = replace(yes, verdict=False, given_at=2)
    one.send(yes, yes, no, yes, no)
    assert one.verdicts() == [True, False]
    assert one.account("ann").answered == 1


def test_a_verdict_counts_only_from_the_holder(leased):
    one, task = leased
    one.send(
        Verdict(agent="bob", task=task.id, verdict=True),
        Verdict(agent="ann", task="invented", verdict=True),
    )
    assert one.verdicts() == []
    assert len(one.sent("dead-letters")) == 2
    assert one.holders("claimed") == {"d0": "ann"}


def test_a_released_task_is_refunded_and_takes_no_verdict(leased):
    one, task = leased
    one.send(Release(agent="ann", task=task.id), Verdict(agent="ann", task=task.id, verdict=True))
    assert (one.account("ann").charged, one.account("ann").spend, one.verdicts()) == (0, 0, [])


def test_a_candidate_waits_for_its_new_weights_and_then_goes_to_another_agent(office):
    one = office({"ann": {}, "bob": {}})
    one.doubts([{"ann": 0.3, "bob": 0.2}])
    one.tick(WINDOW)
    one.send(Verdict(agent="ann", task=one.claim("ann")[0].id, verdict=True))
    one.tick(WINDOW)
    assert one.holders() == {}
    one.doubts([{"bob": 0.1}])
    one.tick(WINDOW)
    assert one.holders() == {"d0": "bob"}


def test_unstarted_work_moves_to_an_agent_that_is_at_work(office):
    one = office({"absent": {"capacity": 1}, "ann": {}})
    one.doubts([{"absent": 0.3, "ann": 0.2}])
    one.tick(WINDOW)
    assert one.holders() == {"d0": "absent"}
    one.tick(OFFER_TIME)
    assert one.holders() == {"d0": "ann"}
    assert (one.account("absent").charged, one.account("absent").offered) == (0, 0)


def test_offers_do_not_churn_while_nobody_works(office):
    one = office({"ann": {}, "bob": {}})
    one.doubts([0.3] * 4)
    for _ in range(20):
        one.tick(OFFER_TIME)
    assert len(one.tasks()) <= 12
    assert len(one.holders()) == 4


def test_a_standing_offer_gives_way_to_a_much_better_candidate(office):
    one = office({"ann": {"capacity": 1}})
    one.doubts([0.05], "early")
    one.tick(WINDOW)
    one.doubts([0.4], "late")
    one.tick(OFFER_TIME)
    assert one.holders() == {"late0": "ann"}


def test_a_deleted_document_leaves_no_text_behind(leased):
    one, _ = leased
    one.doubts([], deleted=True)
    assert [(task.state, task.task) for task in one.tasks()] == [("withdrawn", None)]


def test_audits_take_their_share_of_capacity_and_record_their_probability(office):
    one = office({"ann": {"trusted": True, "capacity": 100}}, audit_share=0.2)
    one.doubts([0.3] * 100 + [0.0] * 900)
    one.tick(WINDOW)
    audits = [task.audits["1.1"] for task in one.tasks() if task.purpose == "audit"]
    assert (len(one.tasks()), len(audits), sum(a.accepted for a in audits)) == (100, 20, 14)
    assert sum(1 / audit.probability for audit in audits) == pytest.approx(920, rel=0.5)


def test_an_agent_on_probation_is_tested_before_it_gets_work(office):
    one = office({"new": {"max_open": 200}}, probe_share=0.1)
    one.doubts([0.3] * 120, known=range(60), on_probation=["new"])
    one.tick(WINDOW)
    assert Counter(task.purpose for task in one.tasks()) == {"probe": 40}
    one.tick(WINDOW)
    assert Counter(task.purpose for task in one.tasks()) == {"probe": 40, "doubt": 60}
    one.tick(WINDOW)  # and it is watched from then on
    assert Counter(task.purpose for task in one.tasks()) == {"probe": 46, "doubt": 60}


@pytest.mark.parametrize("seed", range(5))
def test_no_limit_is_exceeded_whatever_the_agents_do(office, seed):
    rng = random.Random(seed)
    agents = {
        "hourly": {"capacity": 2, "per": "hour", "cost": 2, "trusted": True},
        "total": {"capacity": 15, "cost": 0.5},
    }
    one = office(agents, budget=18, audit_share=0.2)
    for step in range(120):
        agent, tasks = rng.choice(list(agents)), one.tasks()
        own = [task.id for task in tasks if task.agent == agent and (task.open or step % 4 == 0)]
        task = rng.choice(own or ["none"])
        match rng.choice([0, 1, 1, 1, 2, 2, 2, 3, 4, 4]):
            case 0:
                one.doubts([rng.random() for _ in range(20)], f"doc{step % 5}-")
            case 1:
                one.tick(rng.choice([WINDOW, OFFER_TIME, 1500]))
            case 2:
                one.claim(agent, rng.randint(1, 5))
            case 3:
                one.send(Release(agent=agent, task=task))
            case _:
                one.send(Verdict(agent=agent, task=task, verdict=True))
        open_tasks = one.tasks("offered", "claimed")
        assert len({task.candidate for task in open_tasks}) == len(open_tasks)
    paid = [task for task in one.tasks() if task.charged_in]
    assert 10 < sum(task.cost for task in paid) <= 18
    for (agent, _), count in Counter((task.agent, task.charged_in) for task in paid).items():
        assert count <= agents[agent]["capacity"]
    for agent in agents:
        states = Counter(task.state for task in one.tasks() if task.agent == agent)
        account = one.account(agent)
        assert (account.offered, account.claimed) == (states["offered"], states["claimed"])
        assert account.paid == sum(task.agent == agent for task in paid)


def test_two_open_tasks_whose_candidates_merge_still_end_with_their_document(office):
    one = office({"ann": {"max_open": 9}})
    one.doubts([0.3, 0.3, 0.3])
    one.tick(WINDOW)
    held = one.claim("ann", count=2)
    one.doubts([0.3], moved={"d1": "d0", "d2": "d0"})
    one.tick(WINDOW)
    assert {task.id for task in held} == {task.id for task in one.tasks("claimed", "offered")}
    one.doubts([], deleted=True)
    assert [task.task for task in one.tasks()] == [None] * 3


def test_on_kafka_a_standing_offer_is_sent_again_once_its_topic_has_lost_it(backend, blobs):
    one = Office(backend, blobs, {"ann": {}})
    settings = one.settings.model_copy(update={"runtime": "kafka"})
    one.worker.service = Assigner(settings, Texts(blobs))
    one.doubts([0.3])
    for wait, offers in [
        (WINDOW, 1),
        (OFFER_TIME, 1),
        (settings.kafka.retention, 2),
        (OFFER_TIME, 2),
    ]:
        one.tick(wait)
        assert len(one.sent("tasks.ann")) == offers
