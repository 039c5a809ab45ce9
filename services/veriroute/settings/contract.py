"""A JSON Schema as the contract for a document: what it declares, and where an object breaks it."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime, time
from functools import lru_cache, partial, reduce
from itertools import accumulate
from typing import Any

from veriroute.messages.identity import attribute_name
from veriroute.messages.limits import MAX_OBJECT_DEPTH
from veriroute.messages.paths import BARE_LIST, ELEMENT, column_name, column_of, names_of
from veriroute.messages.values import JsonPath
from veriroute.settings.subschema import Scoped, Subschema, alternatives_of

_BASE = "urn:veriroute:schema"
_MOST_PLACES = 5_000  # a schema that refers to itself has no end; the rest is inferred
_LONGEST_CAUSE = 200
_FORMATS = {"date": "date", "date-time": "date", "time": "time"}
_CLOCK = r"\d\d:\d\d:\d\d(\.\d+)?(Z|[-+]\d\d:\d\d)?"


class Contract:
    """A compiled schema, with each declared attribute's settings. A bad one raises `ValueError`."""

    def __init__(self, schema: dict[str, Any]) -> None:
        from jsonschema_rs import Draft7Validator, ReferencingError, Registry, validator_for

        # Without `$schema` it follows the latest draft, unless it writes tuples as draft 7 does.
        is_old = "$schema" not in schema and '"items": [' in json.dumps(schema)
        compile = partial(
            Draft7Validator if is_old else validator_for,
            formats=_LOCAL_TIMES,
            validate_formats=True,
            offline=True,
        )
        try:
            self._validator = compile(schema)
            whole = Scoped(schema, Registry([(_BASE, schema)], retriever=_refuse).resolver(_BASE))
            self.root = Subschema(alternatives_of(whole), compile)
            self.is_list = self.root.kinds - {"null"} == {"array"}
            if self.is_list:
                wrapped = {"properties": {BARE_LIST: schema}, "required": [BARE_LIST]}
                wrapper = Scoped(wrapped | {"additionalProperties": False}, whole.resolver)
                self.root = Subschema(alternatives_of(wrapper), compile)
            self.attributes = dict(self._declared())
        except ReferencingError as error:
            raise ValueError(str(error)) from error
        if "object" not in self.root.kinds or self.root.is_open:
            raise ValueError("it describes no object: it needs `properties`, or a `type`")

    def leaf_at(self, path: JsonPath) -> Subschema:
        """Finds the schema of the value at a path. A span has no path, but may fill a list."""
        place = reduce(step_into, path, self.root)
        return place.child(0) if place.kinds - {"null"} == {"array"} else place

    def forbids(self, path: JsonPath) -> bool:
        """Whether the path leads through a key that its object may not have."""
        places = accumulate(path, step_into, initial=self.root)
        return any(
            isinstance(step, str) and "object" in place.kinds and not place.child(step).kinds
            for place, step in zip(places, path, strict=False)
        )

    def errors(self, output: Any) -> list[str]:
        """Says where and why an output is not valid."""
        found = _innermost(self._validator.iter_errors(output))
        return sorted({f"{_named(e.instance_path)}: {_brief(e.message)}" for e in found})

    def _declared(self) -> Iterator[tuple[str, dict[str, Any]]]:
        """Yields the attributes breadth first, so that the limit cuts off only the deepest."""
        places: list[tuple[JsonPath, Subschema, str]] = [((), self.root, "")]
        seen = set()
        for path, place, described in places:
            described = next(iter(place.values_of("description")), described)
            name = attribute_name(names_of(path))
            if path and place.kinds - {"object", "array", "null"} and name not in seen:
                seen.add(name)
                single = isinstance(path[-1], str) and "array" not in place.kinds
                yield name, {"description": described} | _settings_of(place, single)
            if place.is_open or len(path) >= MAX_OBJECT_DEPTH or len(places) > _MOST_PLACES:
                continue
            steps: list[str | int] = [*place.names, *map(column_name, range(place.width))]
            for step in [*steps, 0] if "array" in place.kinds and not place.width else steps:
                inherited = "" if step in place.names else described
                places.append(((*path, step), step_into(place, step), inherited))


@lru_cache(maxsize=1024)
def contract_of(schema: str) -> Contract:
    return Contract(json.loads(schema))


def step_into(place: Subschema, step: str | int) -> Subschema:
    """A table's column is a place in its row."""
    if step == ELEMENT:
        return place
    column = column_of(step) if "array" in place.kinds else None
    return place.child(step if column is None else column)


def _settings_of(place: Subschema, single: bool) -> dict[str, Any]:
    if place.is_open:
        return {}
    kinds, formats = place.kinds - {"object", "array", "null"}, place.values_of("format")
    kind = next((_FORMATS[one] for one in formats if one in _FORMATS), None)
    if kind is None and kinds != {"string"}:
        kind = "number" if "integer" in kinds else "boolean"
    allowed = place.allowed and [v if isinstance(v, str) else json.dumps(v) for v in place.allowed]
    return {"type": kind or "string", "single_valued": single, "allowed": allowed}


def _innermost(errors: Iterable[Any]) -> Iterator[Any]:
    """Replaces a union's error by those of its one branch whose type fits, as in "this or null"."""
    for error in errors:
        branches = [
            own
            for own in getattr(error.kind, "context", ())
            if not any(
                e.kind.name == "type" and e.instance_path == error.instance_path for e in own
            )
        ]
        yield from _innermost(branches[0]) if len(branches) == 1 and branches[0] else [error]


def _named(path: Iterable[str | int]) -> str:
    steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in path)
    return "".join(steps).lstrip(".") or "the document"


def _brief(message: str) -> str:
    """Shortens a message in the middle, since it begins with the value and ends with the cause."""
    half = _LONGEST_CAUSE // 2
    return message if len(message) <= _LONGEST_CAUSE else f"{message[:half]}…{message[-half:]}"


def _refuse(uri: str) -> Any:
    raise ValueError("only a schema in a file can refer to other files")


def _is_iso(pattern: str, kind: type[datetime | time], value: str) -> bool:
    try:
        return bool(re.fullmatch(pattern, value) and kind.fromisoformat(value) is not None)
    except ValueError:
        return False


# Documents seldom print a zone, and Pydantic and Zod take times without one.
_LOCAL_TIMES: dict[str, Callable[[str], bool]] = {
    "date-time": partial(_is_iso, rf"\d{{4}}-\d\d-\d\dT{_CLOCK}", datetime),
    "time": partial(_is_iso, _CLOCK, time),
}
