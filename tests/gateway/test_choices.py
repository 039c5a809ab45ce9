"""Choice questions and whole documents over HTTP."""

from tests.gateway.site import EXPERT, answer, claim, claim_one, spans, totals
from tests.support.processes import eventually
from veriroute.agents.http import AgentClient
from veriroute.messages.tasks import Proposal

CHOOSER = {"expert": EXPERT | {"asks": "choice"}}


def settled(site):
    facts = (fact for fact in site.facts() if fact["basis"] == "trusted")
    return [(fact["value"], fact["accepted"]) for fact in facts]


def test_a_choice_is_answered_and_revised_over_http_and_a_misfit_is_refused(start):
    site = start(totals("d", 10, 70, 90), agents=CHOOSER)
    client = site.agent()
    task = claim_one(client, by_document=True, count=9)
    ids = {option["value"]: option["id"] for option in task["options"]}
    assert (task["single"], sorted(ids)) == (True, ["10", "70", "90"])
    for misfit, cause in [
        ({"picked": ["4"]}, "no option"),
        ({"picked": ["1", "2"]}, "at most one"),
        ({"values": [{"value": " "}]}, "blank"),
        ({"picked": [ids["10"]], "values": [{"value": "70"}]}, "on offer"),
        ({"values": [{"value": "11", "start": 0, "end": 2}]}, "11"),
    ]:
        refusal = answer(client, task, True, **misfit)
        assert (refusal.status_code, cause in refusal.json()["detail"]) == (422, True)
    answer(client, task, False, picked=[], values=[{"value": "55"}]).raise_for_status()
    eventually(lambda: [fact["value"] for fact in site.facts("accepted")] == ["55"])
    answer(client, task, True, picked=[ids["70"]]).raise_for_status()
    site.settle()
    assert sorted(settled(site)) == [("10", False), ("70", True), ("90", False)]
    assert site.account().charged == 1


def test_a_value_that_is_added_to_a_pick_stands_beside_it_until_the_answer_is_revised(start):
    site = start(totals("d", 10, 70), agents=CHOOSER)

    def accepted():
        return sorted(fact["value"] for fact in site.facts("accepted"))

    with AgentClient(site.url, site.token("agent", "expert")) as client:
        task = next(client.tasks())
        client.choose(task, ["1"], values=[Proposal(value="90")])
        eventually(lambda: accepted() == ["10", "90"])
        exported = site.operator.get("export", params={"by": "document"}).json()
        assert sorted(map(str, exported["output"]["total"])) == ["10", "90"]
        client.choose(task, values=[Proposal(value="90")])
        eventually(lambda: accepted() == ["90"])


def test_an_audit_looks_like_any_other_question(start):
    fish = ["pike", "carp", "tench", "bream", "roach", "rudd"]
    site = start(
        spans(" and ".join(fish), fish, []),
        agents={"expert": CHOOSER["expert"] | {"capacity": 6}},
        assigner={"audit_share": 0.5},
    )
    site.await_offers(6)
    tasks = claim(site.agent(), by_document=True, count=9)
    assert {task.purpose for task in site.assignments()} == {"audit", "doubt"}
    assert [task["value"] for task in tasks] == fish
    shapes = {(*task, task["asks"], len(task["options"]), task["expires_at"]) for task in tasks}
    assert len(shapes) == 1
