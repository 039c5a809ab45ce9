import sys
from contextlib import ExitStack, closing

from tests.gateway.site import Gateway, quick_settings
from tests.support.processes import Process, environment_of, eventually
from veriroute.agents.http import AgentClient
from veriroute.messages import decode
from veriroute.messages.candidates import Candidate, Doubt, Doubts
from veriroute.messages.evidence import Judged
from veriroute.runtime.home import Home


def test_task_is_claimed_and_answered_over_http_on_kafka(tmp_path, kafka_settings):
    agents = {"expert": {"trusted": True}, "other": {"capacity": 0}}
    settings = kafka_settings(
        **quick_settings(agents, gateway={"claim_timeout": 60}), metrics={"port": 0}
    )
    assigner = Process(
        [sys.executable, "-m", "veriroute", "serve", "assigner", "--home", tmp_path / "home"],
        tmp_path / "assigner.log",
        environment_of(settings),
    )
    pike = Candidate(id="c", attribute="fish", value="pike", start=2, end=6)
    doubt = Doubt(candidate=pike, confidence=0.5, accepted=True, weights={"expert": 0.5})
    with ExitStack() as running:
        gateway = running.enter_context(closing(Gateway(Home(tmp_path / "home", settings))))
        home = gateway.home
        home.texts.write("r1", "A pike.")
        home.backend.publish([Doubts(doc_id="d", revision="r1", doubts=[doubt])])
        running.callback(assigner.start().kill)
        assigner.wait_until(lambda: gateway.account().offered, "an offer")
        with AgentClient(gateway.url, gateway.token("agent", "expert"), person="Ann") as client:
            task = next(client.tasks(idle=60))
            forged = gateway.agent("other").post(
                f"tasks/{task.id}/verdict", json={"verdict": False}
            )
            client.answer(task, True)
        [judged] = eventually(
            lambda: [decode(m.payload) for m in home.backend.history(Judged.TOPIC)]
        )
    assert (task.before, task.marked, forged.status_code) == ("A ", "pike", 404)
    evidence = judged.evidence
    assert (evidence.candidate, evidence.verdict, evidence.person) == ("c", True, "Ann")
