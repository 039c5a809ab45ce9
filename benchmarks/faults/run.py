"""One run: servers, services, traffic and faults, ending in a history."""

import time
from collections import defaultdict
from contextlib import ExitStack, suppress

import msgspec

from benchmarks.faults.brokers import ThreeBrokers
from benchmarks.faults.forks import ForkedStack
from benchmarks.faults.history import AgentHistory, History
from benchmarks.faults.saboteur import Saboteur
from benchmarks.faults.safeguards import source_without
from benchmarks.faults.traffic import Traffic
from tests.support.kafka_server import KafkaServer
from tests.support.processes import eventually, running
from tests.support.redis_server import RedisServer
from veriroute.assigner.tables import TASKS
from veriroute.errors import VerirouteError
from veriroute.messages import decode
from veriroute.messages.answers import Answer
from veriroute.messages.facts import Fact
from veriroute.messages.tasks import Release, Verdict
from veriroute.resolver.tables import CASES

_SECONDS_WITHOUT_PROGRESS = 180


def run(folder, faults, seed, without=(), brokers=1, at_once=4):
    """The services run from a copy of the source, less the safeguards in `without`."""
    kafka = {1: KafkaServer, 3: ThreeBrokers}[brokers](folder / "kafka")
    servers = {"kafka": kafka, "redis": RedisServer(folder / "redis")}
    environment = {
        "PYTHONPATH": str(source_without(without, folder / "source")),
        "VERIROUTE_KAFKA__PARTITIONS": "2",
    }
    traffic, states = Traffic(folder / "data", seed, len(faults)), defaultdict(list)
    with ExitStack() as cleanup:
        for server in servers.values():
            cleanup.enter_context(running(server))
        stack = ForkedStack(folder / "stack", folder / "data", *servers.values(), environment)
        cleanup.enter_context(stack).start()
        saboteur = Saboteur(stack, servers, seed)
        traffic.start(stack)
        cleanup.callback(traffic.stop)
        eventually(lambda: traffic.answers and traffic.rulings, "a verdict and a ruling", 300)
        for _ in saboteur.strike_all(faults, at_once):
            _note_states(stack, states)
        traffic.end_input()
        settled = _settle(stack, saboteur)
        saboteur.strike("resend verdicts")
        settled = settled and _settle(stack, saboteur)
        _note_states(stack, states)
        status = stack.status()
        return History(
            seed=seed,
            faults=faults,
            exits=saboteur.exits,
            settled=settled,
            votes=traffic.votes,
            agents={name: _agent(name, stack, traffic, status) for name in traffic.capacities},
            states=states,
            rulings=traffic.rulings,
            sent=[m for m in _topic(stack, Answer.TOPIC) if isinstance(m, Answer)],
            log=[answer for _, case in stack.home.view.scan(CASES) for answer in case.answers],
            facts=msgspec.convert(stack.facts(), list[Fact]),
            extractions=status.extractions,
            verdicts=status.verdicts,
            dead_letters=[letter.cause for letter in _topic(stack, "dead-letters")],
        )


def _note_states(stack, states):
    for task_id, task in stack.home.view.scan(TASKS):
        if states[task_id][-1:] != [task.state]:
            states[task_id].append(task.state)


def _settle(stack, saboteur):
    def no_open_task(status):
        return not any(agent.offered or agent.claimed for agent in status.agents.values())

    verdicts, deadline = 0, time.monotonic() + _SECONDS_WITHOUT_PROGRESS
    while time.monotonic() < deadline:
        saboteur.supervise()
        with suppress(ChildProcessError, TimeoutError, VerirouteError):
            # Capacity that is left over takes a while to spend.
            if (counted := stack.status().verdicts) > verdicts:
                verdicts, deadline = counted, time.monotonic() + _SECONDS_WITHOUT_PROGRESS
            return bool(stack.wait_until_idle(no_open_task, quiet=5, seconds=30))
    return False


def _topic(stack, topic):
    return [decode(incoming.payload) for incoming in stack.home.backend.history(topic)]


def _agent(name, stack, traffic, status):
    said = _topic(stack, Verdict.topic_of(name))
    return AgentHistory(
        capacity=traffic.capacities[name],
        offers=[offer.task for offer in _topic(stack, f"tasks.{name}")],
        grants=_topic(stack, f"grants.{name}"),
        verdicts=[message for message in said if isinstance(message, Verdict)],
        noted=[verdict for verdict in traffic.answers if verdict.agent == name],
        released={message.task for message in said if isinstance(message, Release)},
        paid=status.agents[name].paid,
        answered=status.agents[name].answered,
    )
