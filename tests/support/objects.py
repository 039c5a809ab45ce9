"""Systems' JSON objects, fused in memory."""

import veriroute


def fuse(outputs, text=None, gold=None, verdicts=None, **settings):
    """`outputs` has each system's object for one document, or a list of them for several."""
    rows = [
        {"system": system, "doc_id": str(number), "output": output}
        for system, own in outputs.items()
        for number, output in enumerate(own if isinstance(own, list) else [own])
    ]
    return veriroute.fuse(
        rows,
        documents=None if text is None else [{"doc_id": "0", "text": text}],
        gold=None if gold is None else [{"doc_id": "0", "output": gold}],
        verdicts=verdicts and [{"doc_id": "0", "agent": "expert", **row} for row in verdicts],
        settings={
            "scorer": {"encoder": "none"},
            "agents": {"expert": {"trusted": True}},
            **settings,
        },
    )


def of_first(result):
    return result.facts[result.facts.doc_id == "0"]


def accepted(result):
    facts = of_first(result)
    return sorted(zip(facts.attribute[facts.accepted], facts.value[facts.accepted], strict=True))


def one_each(attribute, *values):
    """A system for each value."""
    return {f"s{number}": {attribute: value} for number, value in enumerate(values)}
