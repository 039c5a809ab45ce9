"""Seeded histories of documents that arrive, are edited, rescored, judged, moved and deleted."""

from tests.support.builders import answered
from veriroute.messages.candidates import Candidate, Scored, Tally
from veriroute.messages.records import ABSENT

VALUES = ("Neuchâtel", "Bodensee", "滋賀県", "琵琶湖", "Łódź", 'the "5%" rule', "ガス", "カス")
ATTRIBUTES = ("place", "name")


def document(doc_id, values, priors, category="", systems=("a",)):
    candidates = [
        Candidate(
            id=f"{doc_id}-{VALUES.index(value)}",
            attribute=ATTRIBUTES[VALUES.index(value) % 2],
            value=value,
            systems=list(systems),
        )
        for value in values
    ]
    tally = Tally(doc_id=doc_id, revision="r", category=category, candidates=candidates)
    return Scored(
        doc_id=doc_id, tally=tally, priors=list(priors), threshold=0.5, calibrated=True, model=0
    )


def gone(doc_id, erased=True):
    last = document(doc_id, [], [])
    last.deleted, last.tally.revision = True, "" if erased else ABSENT
    return last


def happening(random):
    doc_id, draw = f"d{random.randrange(6)}", random.random()
    if draw < 0.15:
        return gone(doc_id, erased=random.random() < 0.5)
    if draw < 0.45:
        number, agent = random.randrange(8), random.choice(["ann", "ann", "bot"])
        verdict, value = (
            random.choice([True, False, None]),
            (VALUES[number], ATTRIBUTES[number % 2]),
        )
        task, person = f"t{random.randrange(40)}", random.choice("xy")
        return answered(agent, verdict, *value, doc_id, id=task, person=person)
    values = random.sample(VALUES, random.randrange(7))
    priors = [random.choice([0.1, 0.4, 0.6, 0.9]) for _ in values]
    systems = random.sample("abc", random.randrange(1, 3))
    return document(doc_id, values, priors, random.choice(["x", "x", "y"]), systems)
