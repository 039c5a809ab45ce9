"""Looks into a reply, whose names are in camel case over REST and in snake case from an SDK."""

from collections.abc import Iterable
from typing import Any, NoReturn

from veriroute.inputs.fields import BadRowError, quoted
from veriroute.inputs.formats.headers import bare
from veriroute.inputs.formats.json_text import Row
from veriroute.inputs.shapes.presets import STATUSES, bare_names

Samples = list[list[Any]]
"""A reply's samples, each a list of parts that add up. A call that failed has none."""

_FINISHED, _UNFINISHED = (bare_names(STATUSES[kind]) for kind in ("finished", "unfinished"))


def at(node: Any, path: str) -> Any:
    """Follows a dotted path, or returns `None`. Of a list on the way it takes the first element."""
    for name in path.split("."):
        node = node[0] if isinstance(node, list) and node else node
        if not isinstance(node, dict):
            return None
        key = name if name in node else next((key for key in node if bare(key) == bare(name)), "")
        node = node.get(key)
    return node


def each(node: Any, path: str) -> list[Row]:
    """The objects in the list at a dotted path."""
    found = at(node, path)
    return [one for one in found if isinstance(one, dict)] if isinstance(found, list) else []


def is_finished(status: Any) -> bool:
    """Reads a job's status or a finish reason. An unknown one may be either, so it is refused."""
    word = bare(str(status).rpartition(".")[2])  # an SDK may write its enum's name first
    if word not in _FINISHED and word not in _UNFINISHED:
        raise BadRowError(f"the reply's status {quoted(status)} is not known to be a success")
    return word in _FINISHED


def placed(value: Any, confidence: Any, page: Any, box: Any) -> Row:
    return {"value": value, "confidence": confidence, "page": page, "box": box}


def gathered(fields: Iterable[tuple[Any, Any]], lists: Iterable[str] = ()) -> Row:
    """An object from names and values. Only those named in `lists` are lists."""
    groups: dict[str, list[Any]] = {}
    for name, value in fields:
        if isinstance(name, str) and name.strip():
            groups.setdefault(name.strip(), []).append(value)
    return {name: own if name in lists else _distinct(own) for name, own in groups.items()}


def _distinct(mentions: list[Row]) -> tuple[Row, ...]:
    """A service reports a field each time that it is printed. The first place stands for all."""
    first: dict[str, Row] = {}
    for mention in mentions:
        first.setdefault(repr(mention.get("value")), mention)
    return tuple(first.values())


def refuse_parse(service: str, way_out: str) -> NoReturn:
    raise BadRowError(f"this is {service}'s parse of a document, which holds no fields; {way_out}")
