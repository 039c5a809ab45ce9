import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from threading import Barrier

import pytest

from tests.gateway.site import EXPERT, answer, claim, claim_one, doubtful, lakes
from tests.support.processes import eventually
from veriroute.agents.http import AgentClient
from veriroute.core.candidates.mentions import nearest_mention
from veriroute.errors import VerirouteError


def verdicts(site):
    return [(v["agent"], v["person"], v["verdict"]) for f in site.facts() for v in f["verdicts"]]


def test_twenty_clients_claim_a_hundred_tasks_and_none_is_leased_twice(start):
    site = start(lakes(100))
    site.await_offers(100)
    clients, together = [site.agent(person=f"p{n}") for n in range(20)], Barrier(20)

    def take_all(client):
        together.wait()
        return [task for batch in iter(lambda: claim(client, count=2), []) for task in batch]

    with ThreadPoolExecutor(20) as pool:
        taken = list(pool.map(take_all, clients))
    assert Counter(task["doc_id"] for own in taken for task in own) == {
        f"d{n:03}": 1 for n in range(100)
    }
    holders = {task["id"]: f"p{n}" for n, own in enumerate(taken) for task in own}
    assert {task.id: task.person for task in site.assignments()} == holders
    assert site.account().charged == 100


def test_abandoned_task_is_reassigned_unprompted_and_its_late_verdict_is_kept(start):
    site = start(lakes(1))
    ann, bob = site.agent(person="Ann"), site.agent(person="Bob")
    abandoned = claim_one(ann, lease=0.2)
    eventually(lambda: sorted(t.state for t in site.assignments()) == ["expired", "offered"])
    again = claim_one(bob)
    assert (again["doc_id"], again["start"]) == (abandoned["doc_id"], abandoned["start"])
    assert answer(bob, again, False).status_code == 202
    assert answer(ann, abandoned, False).status_code == 202
    site.settle()
    [fact] = site.facts()
    assert (fact["accepted"], fact["basis"]) == (False, "trusted")
    assert sorted(verdicts(site)) == [("expert", "Ann", False), ("expert", "Bob", False)]
    assert sorted(task.state for task in site.assignments()) == ["answered", "expired"]


def test_unstarted_work_moves_to_the_agents_that_work_and_within_their_capacity(start):
    capacities = {"fast": 45, "slow": 20, "absent": 20}
    agents = {
        name: EXPERT | {"capacity": most, "max_open": 20} for name, most in capacities.items()
    }
    site = start(lakes(60), agents=agents, assigner={"offer_time": 1})
    eventually(lambda: sum(site.account(name).offered for name in agents) == 60)
    at_first = {task.candidate: task.agent for task in site.assignments()}

    def work(name, seconds):
        with AgentClient(site.url, site.token("agent", name)) as client:
            deadline = time.monotonic() + 90
            while sum(site.account(a).answered for a in agents) < 60:
                assert time.monotonic() < deadline
                for task in client.tasks(idle=0.1):
                    time.sleep(seconds)
                    client.answer(task, True)

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(work, ("fast", "slow"), (0.02, 0.2)))
    site.settle()
    answered = {t.candidate: t.agent for t in site.assignments() if t.state == "answered"}
    assert "absent" in at_first.values()
    assert answered.keys() == at_first.keys()
    assert [len(fact["verdicts"]) for fact in site.facts()] == [1] * 60
    done = Counter(answered.values())
    assert done["absent"] == site.account("absent").charged == 0
    assert done["slow"] < done["fast"]
    assert all(done[name] == site.account(name).charged <= capacities[name] for name in agents)


def test_repeated_claim_gets_the_same_task_even_when_nothing_is_left_on_offer(start):
    site = start(lakes(1))
    site.await_offers(1)
    client = site.agent()
    first = claim(client, request="request-1")
    assert len(first) == 1
    assert claim(client, request="request-1") == first
    assert claim(client, request="request-2") == []
    assert site.account().charged == 1


def test_claim_that_times_out_is_collected_by_its_repeat_or_else_refunded(start):
    site = start(lakes(2), gateway={"claim_timeout": 0.05})
    site.await_offers(2)
    site.pause()
    client = site.agent()
    assert client.post("claims", json={"request": "request-1"}).status_code == 504
    assert client.post("claims", json={}).status_code == 504
    site.resume()
    eventually(lambda: "withdrawn" in {task.state for task in site.assignments()})
    assert len(claim(client, request="request-1")) == 1
    assert (site.account().charged, site.account().claimed) == (1, 1)


def test_released_task_is_refunded_and_takes_no_verdict(start):
    site = start(lakes(1))
    client = site.agent()
    task = claim_one(client)
    assert client.post(f"tasks/{task['id']}/release").status_code == 202
    site.settle()
    assert site.account().charged == 0
    assert answer(client, task, True).status_code == 409


def test_extension_moves_the_deadline_and_leases_are_listed_by_person(start):
    site = start(lakes(2))
    client = site.agent()
    task = claim_one(client, person="Ann", lease=100)
    claim_one(client, person="Bob")
    client.post(f"tasks/{task['id']}/extension", json={"lease": 5000}).raise_for_status()
    site.settle()
    [held] = client.get("tasks", params={"person": "Ann"}).json()["tasks"]
    assert held["id"] == task["id"]
    assert held["expires_at"] >= task["expires_at"] + 4900


def test_token_with_a_person_answers_under_no_other_name(start):
    site = start(lakes(1))
    client = site.agent(person="Ann")
    answer(client, claim_one(client), True, person="Bob")
    site.settle()
    assert verdicts(site) == [("expert", "Ann", True)]


def test_audit_looks_like_any_other_task(start):
    site = start(
        lakes(10), agents={"expert": EXPERT | {"capacity": 8}}, assigner={"audit_share": 0.5}
    )
    site.await_offers(8)
    reply = site.agent().post("claims", json={"count": 8})
    assert {task.purpose for task in site.assignments() if task.open} == {"doubt", "audit"}
    assert len({tuple(task) for task in reply.json()["tasks"]}) == 1
    assert not any(word in reply.text for word in ("audit", "confidence", "purpose", "reason"))


def test_correction_adds_a_candidate_and_can_be_taken_back_and_made_again(start):
    site = start(doubtful("d", "Brown trout? No: pike, and brown trout.", "trout", 33))
    client, fix = site.agent(), {"value": "brown trout"}
    task = claim_one(client)

    def accepted_after(verdict, **more):
        answer(client, task, verdict, **more).raise_for_status()
        site.settle()
        return [(f["value"], f["start"]) for f in site.facts("accepted") if not f["systems"]]

    assert accepted_after(False, correction=fix) == [("brown trout", 27)]
    assert accepted_after(None, retract=fix) == []
    assert len(site.facts()) == 1
    assert accepted_after(False, correction=fix) == [("brown trout", 27)]


@pytest.mark.parametrize(
    ("near", "start"), [(0, 0), (2, 0), (4, 6), (6, 6), (8, 6), (11, 12), (99, 12)]
)
def test_correction_without_offsets_goes_to_the_nearest_mention(near, start):
    assert nearest_mention("pike", "pike, pike, pike", near) == start


def test_bad_correction_is_refused_with_its_verdict(start):
    site = start(lakes(1))
    client = site.agent()
    task = claim_one(client)
    for verdict, correction, cause in [
        (True, {"value": "perch"}, "goes with the verdict false"),
        (False, {"value": "pike"}, "is on offer"),
        (False, {"value": "perch", "start": 0, "end": 5}, "miss 'perch'"),
        (False, {"value": " "}, "is blank"),
    ]:
        reply = answer(client, task, verdict, correction=correction)
        assert (reply.status_code, cause in reply.text) == (422, True)
    site.settle()
    assert verdicts(site) == []


def test_client_gives_back_what_it_never_handed_out(start):
    site = start(lakes(3))
    site.await_offers(3)
    with AgentClient(site.url, site.token("agent", "expert"), person="Ann") as client:
        task = next(client.tasks(batch=3))
        client.extend(task)
        client.answer(task, False, score=0.1)
    site.settle()
    assert verdicts(site) == [("expert", "Ann", False)]
    assert site.account().charged == 1


def test_client_outlasts_a_stalled_assigner_and_is_charged_once(start):
    site = start(lakes(3), gateway={"claim_timeout": 0.05})
    site.await_offers(3)
    site.pause()
    with ExitStack() as held:
        client = held.enter_context(AgentClient(site.url, site.token("agent", "expert")))
        claimed = held.enter_context(ThreadPoolExecutor(1)).submit(next, client.tasks())
        eventually(lambda: site.home.backend.lag("assigner", ["verdicts.expert"]) > 1)
        site.resume()
        assert claimed.result().value == "pike"
    site.settle()
    assert site.account().charged == 1


def test_client_reports_a_refusal_without_its_token(start):
    site = start()
    token = site.token("ingest")
    with AgentClient(site.url, token) as client, pytest.raises(VerirouteError) as refusal:
        next(client.tasks())
    assert "needs an agent token" in str(refusal.value)
    assert token not in str(refusal.value)
