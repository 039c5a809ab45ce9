"""Holds a recorded history to the promise. It touches no server and runs none of the services."""

from collections import Counter, defaultdict

FINAL = {"answered", "expired", "withdrawn"}


def violations(history):
    """Each broken rule, with the things that break it. Empty if the promise held."""
    found = defaultdict(list)
    for rule in (_progress, _extractions, _verdicts, _charges, _tasks):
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


def _verdicts(history):
    given = set()
    for name, agent in history.agents.items():
        tasks = {task.id: task for task in agent.offers}
        answers = {verdict.task: verdict for verdict in agent.acknowledged}
        given |= {
            (name, task, *said) for task in answers for said in _said(tasks[task], answers[task])
        }
        yield "a total is wrong", _differs(f"{name}'s answers", agent.answered, len(answers))
    expected = Counter((name, place, said) for name, _, place, said in given)
    counted = Counter(
        (verdict.agent, _place(fact), verdict.verdict)
        for fact in history.facts
        for verdict in fact.verdicts
    )
    yield "an acknowledged verdict was lost", expected - counted
    yield "a verdict was counted twice", counted - expected
    # An agent that answers again, at a later time, revises its verdict, and that is passed on too.
    said = (verdict for agent in history.agents.values() for verdict in agent.acknowledged)
    versions = Counter(task for task, _ in {(v.task, v.given_at) for v in said if v.given_at})
    passed_on = Counter(answer.id for answer in history.judged)
    yield (
        "a verdict was counted twice",
        [one for one, n in passed_on.items() if n > versions[one]],
    )
    yield "a total is wrong", _differs("verdicts", history.verdicts, len(given))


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
