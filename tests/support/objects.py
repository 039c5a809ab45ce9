"""Systems' JSON objects, fused in memory."""

import veriroute


def fuse(outputs, text=None, gold=None, verdicts=None, schema=None, **settings):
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
        schema=schema,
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


def fused(*objects, normalized=False, **options):
    """The row of one document, from a system for each object or bare list."""
    outputs = {f"s{number}": [one] for number, one in enumerate(objects)}
    return fuse(outputs, **options).documents(normalized=normalized)[0]


def without_nulls(value):
    """Nor the empty strings, lists and objects that also say that there is nothing."""
    if isinstance(value, dict):
        kept = {key: without_nulls(inner) for key, inner in value.items()}
        return {key: inner for key, inner in kept.items() if inner is not None} or None
    if isinstance(value, list):
        return [inner for inner in map(without_nulls, value) if inner is not None] or None
    return None if value == "" else value


def one_each(attribute, *values):
    """A system for each value."""
    return {f"s{number}": {attribute: value} for number, value in enumerate(values)}
