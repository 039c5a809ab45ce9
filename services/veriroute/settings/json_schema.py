"""Attributes' settings from the JSON Schema that an LLM was given."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from veriroute.settings.base import beside_settings

_MAX_DEPTH = 12  # a schema may refer to itself
_MAX_ATTRIBUTES = 10_000
# How the vendors' requests wrap a schema.
_WRAPPERS = ("response_format", "json_schema", "function", "schema", "parameters", "input_schema")
_TYPES = {
    **dict.fromkeys(("number", "integer"), "number"),
    **dict.fromkeys(("date", "date-time"), "date"),
    "time": "time",
    "boolean": "boolean",
}


def attributes_in(source: str | Path | Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """Raises `ValueError`."""
    try:
        schema = source
        if not isinstance(source, Mapping):
            schema = json.loads(beside_settings(Path(source)).read_bytes())
        root: Any = schema
        for wrapper in _WRAPPERS:
            root = root.get(wrapper, root)
        found = {}
        for count, (name, keys) in enumerate(_walk(root, root, (), True, 0)):
            if count == _MAX_ATTRIBUTES:
                raise ValueError(f"it has more than the limit of {_MAX_ATTRIBUTES:,} attributes")
            found[name] = keys
    except (OSError, ValueError) as error:
        raise ValueError(f"json_schema: {error}") from error
    except (AttributeError, KeyError, TypeError) as error:
        raise ValueError(f"json_schema is not a JSON Schema with local `$ref`s: {error}") from error
    if not found:
        raise ValueError("json_schema has no `properties`")
    return found


def _walk(
    node: Any, root: Any, path: tuple[str, ...], single: bool, depth: int
) -> Iterator[tuple[str, dict[str, Any]]]:
    if depth > _MAX_DEPTH or not isinstance(node, Mapping):
        return
    described = {"description": node["description"]} if "description" in node else {}
    inner = [one for key in ("anyOf", "oneOf", "allOf") for one in node.get(key, ())]
    if "$ref" in node:
        target = root
        for step in (
            node["$ref"].removeprefix("#").split("/")[1:] if node["$ref"][0] == "#" else [""]
        ):
            target = target[step]
        inner.append(target)
    if inner or isinstance(node.get("items"), Mapping):
        for one in inner or [node["items"]]:
            yield from _walk({**one, **described}, root, path, single and bool(inner), depth + 1)
    elif "properties" in node:
        for name, one in node["properties"].items():
            yield from _walk(one, root, (*path, name), True, depth + 1)
    elif path and node.get("type") != "null":
        kinds = node["type"] if isinstance(node.get("type"), list) else [node.get("type")]
        kind = next(filter(None, map(_TYPES.get, (node.get("format", ""), *kinds))), None)
        keys = {**described, "type": kind, "single_valued": single}
        if "enum" in node:
            given = (one for one in node["enum"] if one is not None)
            keys["allowed"] = [one if isinstance(one, str) else json.dumps(one) for one in given]
        yield ".".join(path), keys
