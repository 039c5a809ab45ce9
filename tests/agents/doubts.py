"""Work for the assigner, without the services before it."""

from veriroute.messages.candidates import Candidate, Doubt, Doubts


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
