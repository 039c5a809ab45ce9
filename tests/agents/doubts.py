"""Work for the assigner, without the services before it."""

from veriroute.messages.candidates import Candidate
from veriroute.messages.doubts import Doubt, Doubts
from veriroute.messages.tasks import Mention, Option, Task


def doubts_about(home, agent, count):
    """One document, whose values v0, v1, ... are each worth a task."""
    values = [f"v{number}" for number in range(count)]
    doubts = [
        Doubt(
            candidate=Candidate(id=value, attribute="name", value=value),
            confidence=0.5,
            accepted=True,
            weights={agent: 0.4},
        )
        for value in values
    ]
    home.texts.write("revision", " ".join(values))
    return Doubts(doc_id="d", revision="revision", doubts=doubts)


def choice_task(mentions, **more):
    """`mentions` says how often each option's value stands in the text."""
    passage = {"before": "Ask ", "after": ".", "context_start": 0, "start": 4}
    options = [
        Option(
            id=str(n),
            attribute="name",
            description="",
            value=value,
            start=4,
            end=4 + len(value),
            mentions=[
                Mention(id=f"{n}.{m + 1}", marked=value, end=4 + len(value), **passage)
                for m in range(count)
            ],
        )
        for n, (value, count) in enumerate(mentions.items(), 1)
    ]
    first = next(iter(mentions), "")
    about = {"id": "t", "doc_id": "d", "title": "", "category": "", "description": ""}
    own = {"attribute": "name", "value": first, "marked": first, "end": 4 + len(first)}
    return Task(**about | own | passage | more, expires_at=0.0, asks="choice", options=options)
