"""The LLM agent with the real assigner."""

import pytest

from tests.agents.doubts import doubts_about
from tests.agents.mock_llm import YES, Reply
from tests.support.bench import Bench, Clock
from tests.support.builders import settings_with
from veriroute.agents.builtin import trouble_of
from veriroute.assigner.tables import LEDGER
from veriroute.messages.tasks import Grant
from veriroute.runtime.home import Home
from veriroute.runtime.wiring import build_service

TASKS, ROUND = 20, 8


class Pair:
    def __init__(self, home):
        self.home, self.clock = home, Clock()
        self.assigner = self._bench("assigner")
        self.restart_agent()
        self.assigner.send(doubts_about(home, "llm", TASKS))
        self.assigner.tick(draining=True)

    def restart_agent(self):
        self.agent = self._bench("agent.llm")

    def _bench(self, name):
        return Bench(build_service(name, self.home), self.home.backend, self.clock)

    def exchange(self, times=10):
        for _ in range(times):
            self.agent.send()
            self.assigner.send()

    def wait(self, seconds):
        self.assigner.tick(after=seconds)
        self.agent.tick()
        self.exchange()

    @property
    def account(self):
        return self.home.view.get(LEDGER, "all").accounts["llm"]


@pytest.fixture
def pair(tmp_path, endpoint):
    llm = {"kind": "llm", "base_url": endpoint.url, "model": "m", "concurrency": 2, "retries": 0}
    with Home(tmp_path, settings_with(agents={"llm": llm})) as home:
        yield Pair(home)


def test_it_holds_one_round_of_leases_at_a_time(pair):
    held = []
    for _ in range(4):
        pair.exchange(1)
        held.append((pair.account.answered, pair.account.claimed))
    assert held == [(0, 8), (8, 8), (16, 4), (20, 0)]
    assert pair.account.tokens == TASKS * 30


def test_an_outage_costs_nothing_and_the_work_is_done_after_it(pair, endpoint):
    endpoint.script = lambda _: Reply(503)
    for _ in range(30):
        pair.wait(10)
    assert (pair.account.paid, pair.account.answered, pair.account.claimed) == (0, 0, 0)
    assert len(endpoint.requests) < ROUND + 15  # it rests for longer and longer
    endpoint.script = lambda _: YES
    pair.wait(600)
    pair.wait(10)
    assert (pair.account.paid, pair.account.answered) == (TASKS, TASKS)


def test_a_task_that_always_fails_is_not_offered_for_ever(pair, endpoint):
    endpoint.script = lambda request: Reply(500) if request.value == "v3" else YES
    for _ in range(5):
        pair.wait(700)
    verdicts = {r.about.value: r.says for m in pair.assigner.sent("evidence") for r in m.remarks}
    assert verdicts == {f"v{n}": "unsure" if n == 3 else "right" for n in range(TASKS)}
    assert endpoint.asked("v3") == 2


def test_a_broken_agent_holds_no_task_and_is_asked_again_once_repaired(pair, endpoint):
    pair.exchange(2)
    endpoint.script = lambda _: Reply(401)
    pair.exchange()
    assert trouble_of(pair.home.view, "llm").needs_repair
    assert (pair.account.paid, pair.account.claimed, pair.account.offered) == (ROUND, 0, 0)
    endpoint.script, endpoint.requests = lambda _: YES, []
    pair.restart_agent()
    pair.wait(0)
    pair.wait(10)
    assert trouble_of(pair.home.view, "llm") is None
    assert (pair.account.paid, pair.account.answered) == (TASKS, TASKS)
    assert len(endpoint.requests) == TASKS - ROUND


def test_a_claim_that_is_repeated_is_charged_and_answered_once(pair, endpoint):
    pair.agent.send()
    for _ in range(3):
        pair.agent.tick(after=61)
    pair.assigner.send()
    assert len(pair.assigner.sent(Grant.topic_of("llm"))) == 4
    assert pair.account.paid == ROUND
    pair.exchange()
    assert len(endpoint.requests) == TASKS
