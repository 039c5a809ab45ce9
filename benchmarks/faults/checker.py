"""Holds a recorded history to the promise. It touches no server and runs none of the services."""

from collections import Counter, defaultdict

from msgspec.structs import replace

FINAL = {"answered", "expired", "withdrawn"}


def violations(history):
    """Each broken rule, with the things that break it. Empty if the promise held."""
    found = defaultdict(list)
    for rule in (_progress, _extractions, _log, _facts, _charges, _tasks):
        for name, culprits in rule(history):
            found[name] += sorted(map(str, culprits))
    return {name: culprits for name, culprits in found.items() if culprits}


def _progress(history):
    yield "the services never came to rest", [] if history.settled else ["at the end"]
    yield "a valid message became a dead letter", history.dead_letters


def _extractions(history):
    votes = Counter(
        (fact.doc_id, system, fact.attribute, fact.start, fact.end)
        for fact in history.facts
        for system in fact.systems
    )
    yield "an acknowledged extraction was lost", history.votes - votes.keys()
    yield "an extraction was counted twice", votes - Counter(history.votes)
    yield "a total is wrong", _differs("extractions", history.extractions, len(history.votes))


def _log(history):
    """It has each task's latest verdict once, and each acknowledged ruling."""
    given = Counter()
    for name, agent in history.agents.items():
        tasks = {task.id: task for task in agent.offers}
        latest = {one.task: one for one in sorted(agent.verdicts, key=lambda one: one.given_at)}
        given.update((name, t, *said) for t in latest for said in _said(tasks[t], latest[t]))
        untimed = [replace(one, given_at=0.0) for one in agent.verdicts]
        yield "an acknowledged verdict was lost", [v.task for v in agent.noted if v not in untimed]
        yield "a total is wrong", _differs(f"{name}'s answers", agent.answered, len(latest))
        # An agent that answers again, at a later time, revises its verdict, and that is sent too.
        versions = Counter(task for task, _ in {(v.task, v.given_at) for v in agent.verdicts})
        sent = Counter(answer.id for answer in history.sent if answer.agent == name)
        yield "a verdict was counted twice", sent - versions
    logged = Counter(_remarks(one for one in history.log if one.source == "task"))
    yield "an acknowledged verdict was lost", given - logged
    yield "a verdict was counted twice", logged - given
    ruled = _remarks(one for one in history.log if one.source == "ruling")
    yield "an acknowledged ruling was lost", history.rulings - {(*p, v) for *_, p, v in ruled}


def _facts(history):
    """Each shows the last word in the log of each agent, and follows the operators'."""
    last = {(agent, place): verdict for agent, _, place, verdict in _remarks(history.log)}
    expected = Counter((*key, verdict) for key, verdict in last.items())
    shown = Counter(
        (verdict.agent, _place(fact), verdict.verdict)
        for fact in history.facts
        for verdict in fact.verdicts
    )
    yield "a fact lacks a verdict that the log has", expected - shown
    yield "a verdict was counted twice", shown - expected
    yield "a total is wrong", _differs("verdicts", history.verdicts, len(last))
    outcomes = {(*_place(fact), fact.accepted) for fact in history.facts}
    yield "a ruling was not followed", history.rulings - outcomes


def _remarks(answers):
    for answer in answers:
        for remark in answer.remarks:
            shown, verdict = remark.about, None if remark.says == "unsure" else remark.affirms
            if shown.value is not None:
                place = answer.doc_id, shown.attribute, shown.start, shown.end
                yield answer.agent, answer.id, place, verdict


def _said(task, verdict):
    """Each place that the task showed or the answer proposes, and whether it is called true."""
    for value in verdict.values:
        yield (task.doc_id, task.attribute, value.start, value.end), True
    if task.asks != "choice":
        yield _place(task), verdict.verdict
    for option in task.options:
        for mention in option.mentions:
            true = option.id in verdict.picked and mention.id not in verdict.unticked
            yield (task.doc_id, option.attribute, mention.start, mention.end), true


def _charges(history):
    for name, agent in history.agents.items():
        leases = {(grant.request, task.id) for grant in agent.grants for task in grant.tasks}
        leased = {task for _, task in leases}
        yield "a task was leased twice", _repeated(task for _, task in leases)
        first = {}
        for grant in agent.grants:
            tasks = {task.id for task in grant.tasks}
            yield (
                "a repeated claim was charged again",
                tasks - first.setdefault(grant.request, tasks),
            )
        if (used := len(leased - agent.released)) > agent.capacity:
            yield "a capacity was exceeded", [f"{name}: {used} of {agent.capacity}"]
        # A release that came within the lease withdraws the task, and refunds it.
        refunded = {task for task in leased if history.states.get(task, [""])[-1] == "withdrawn"}
        yield "a total is wrong", _differs(f"{name}'s charges", agent.paid, len(leased - refunded))


def _tasks(history):
    offers = [task.id for agent in history.agents.values() for task in agent.offers]
    ends = {task: [s for s in states if s in FINAL] for task, states in history.states.items()}
    yield "a task was offered twice", _repeated(offers)
    yield "a task's offer was lost", history.states.keys() - set(offers)
    yield (
        "a task does not have one final state",
        [task for task in offers if ends.get(task) != history.states.get(task, [None])[-1:]],
    )


def _place(item):
    return item.doc_id, item.attribute, item.start, item.end


def _repeated(items):
    return [item for item, count in Counter(items).items() if count > 1]


def _differs(what, stated, recorded):
    return [] if stated == recorded else [f"{what}: {stated}, where the history has {recorded}"]
