import pytest

from tests.gateway.site import EXPERT, quick_settings
from tests.support.bench import Bench
from veriroute.assigner.service import Assigner
from veriroute.gateway.outlook import outlook_of
from veriroute.messages.candidates import Candidate
from veriroute.messages.doubts import Doubt, Doubts
from veriroute.messages.tasks import Claim, Verdict
from veriroute.runtime.home import Home
from veriroute.settings import Settings


@pytest.mark.parametrize(
    ("doubts", "agent", "assigner", "step", "for_ann", "for_bob"),
    [
        (1, {}, {}, "arrive", "soon", "soon"),
        (1, {}, {}, "offer", "ready", "ready"),
        (1, {}, {}, "claim", "done", "held"),
        (1, {}, {}, "answer", "done", "done"),
        (1, {"capacity": 1}, {}, "answer", "done", "done"),
        (9, {"max_open": 2}, {}, "claim", "held", "held"),
        (9, {"max_open": 2}, {}, "answer", "soon", "soon"),
        (9, {"capacity": 2, "per": "window"}, {}, "answer", "soon", "soon"),
        (9, {"capacity": 7, "per": "day"}, {}, "answer", "paced", "paced"),
        (9, {"capacity": 2, "per": "day", "paced": False}, {}, "answer", *["capacity_used"] * 2),
        (9, {}, {"budget": 1}, "answer", "budget_used", "budget_used"),
    ],
)
def test_outlook_says_why_there_is_no_task(
    tmp_path, doubts, agent, assigner, step, for_ann, for_bob
):
    """The assigner is taken as far as `step`, at midnight, with Ann doing the work."""
    settings = Settings(**quick_settings({"expert": EXPERT | agent}, assigner))
    candidates = [Candidate(id=str(n), attribute="fish", value="pike") for n in range(doubts)]
    waiting = [
        Doubt(candidate=one, confidence=0.5, accepted=True, weights={"expert": 0.5})
        for one in candidates
    ]
    with Home(tmp_path, settings) as home:
        home.texts.write("r1", "pike")
        bench = Bench(Assigner(settings, home.texts), home.backend)
        steps = {
            "arrive": lambda: bench.send(Doubts(doc_id="d", revision="r1", doubts=waiting)),
            "offer": lambda: bench.tick(after=1),
            "claim": lambda: bench.send(Claim(agent="expert", request="r", count=9, person="Ann")),
            "answer": lambda: bench.send(
                *(
                    Verdict(agent="expert", task=task.id, verdict=True)
                    for task in bench.sent("grants.expert")[0].tasks
                )
            ),
        }
        for name in list(steps)[: list(steps).index(step) + 1]:
            steps[name]()
        states = [outlook_of(home, "expert", who, bench.clock()).state for who in ("Ann", "Bob")]
    assert states == [for_ann, for_bob]
