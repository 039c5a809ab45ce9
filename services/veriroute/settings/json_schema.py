"""Loads JSON Schemas whole, so that they can be saved with the settings."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

from pydantic import PydanticUserError, TypeAdapter

from veriroute.settings.base import beside_settings
from veriroute.settings.contract import contract_of

ANY_CATEGORY = "*"

# How the vendors' requests wrap a schema, from the outside in.
_WRAPPERS = (
    *("response_format", "text", "format", "json_schema", "function"),
    *("schema", "parameters", "input_schema"),
)
_KEYWORDS = {"$schema", "$ref", "type", "properties", "anyOf", "oneOf", "allOf"}


def schemas_by_category(given: Any) -> dict[str, Any] | None:
    """Loads one schema or a table of them. Each is a path, a dict, or a Pydantic model.

    The result always has `ANY_CATEGORY`, which tells it from a schema. Raises `ValueError`.
    """
    if given is None:
        return None
    is_table = isinstance(given, Mapping) and (
        ANY_CATEGORY in given or (given and _KEYWORDS.isdisjoint(_unwrapped(given)))
    )
    schemas: dict[str, Any] = {ANY_CATEGORY: None}
    for category, source in given.items() if is_table else [(ANY_CATEGORY, given)]:
        try:
            schemas[category] = None if source is None else _loaded(source)
        except (OSError, ValueError, TypeError, RecursionError, PydanticUserError) as error:
            cause = str(error).partition("\n")[0]
            raise ValueError(f"{category}: {cause}" if is_table else cause) from error
    return schemas


def _loaded(source: Any) -> dict[str, Any]:
    if isinstance(source, str | Path):
        path = beside_settings(Path(source))
        schema = _with_neighbours(_unwrapped(_read(path)), path)
    elif isinstance(source, Mapping):
        schema = json.loads(json.dumps(_unwrapped(source)))
    else:
        schema = TypeAdapter(source).json_schema()
    _standardise(schema)
    contract_of(json.dumps(schema))
    return schema


def _read(path: Path) -> dict[str, Any]:
    try:
        schema = json.loads(path.read_bytes())
    except ValueError as error:
        raise ValueError(f"{path} is not JSON: {error}") from error
    if not isinstance(schema, dict):
        raise ValueError(f"{path} must hold a JSON object")
    return schema


def _unwrapped(schema: Any) -> Any:
    for wrapper in _WRAPPERS:
        if isinstance(schema.get(wrapper), Mapping):
            schema = schema[wrapper]
    return schema


def _with_neighbours(schema: dict[str, Any], path: Path) -> dict[str, Any]:
    """Embeds the files that a schema refers to. Nothing is fetched from a network."""
    from jsonschema_rs import Registry

    neighbours = {}

    def retrieve(uri: str) -> dict[str, Any]:
        if urlsplit(uri)[:2] != ("file", ""):
            raise ValueError("only files are read; save it beside the schema, and refer to that")
        neighbours[uri] = _read(Path(url2pathname(urlsplit(uri).path))) | {"$id": uri}
        return neighbours[uri]

    Registry([(path.as_uri(), schema)], retriever=retrieve)
    if not neighbours:
        return schema
    return {"$id": path.as_uri(), **schema, "$defs": schema.get("$defs", {}) | neighbours}


def _standardise(node: Any) -> None:
    """Rewrites what OpenAPI 3.0 has of its own, and Zod's converters write for OpenAI."""
    if isinstance(node, dict):
        if node.get("nullable") is True:
            if isinstance(node.get("type"), str) and node["type"] != "null":
                node["type"] = [node["type"], "null"]
            if isinstance(node.get("enum"), list) and None not in node["enum"]:
                node["enum"].append(None)
        for bound in ("minimum", "maximum"):
            exclusive = f"exclusive{bound.title()}"
            if isinstance(node.get(exclusive), bool) and node.pop(exclusive) and bound in node:
                node[exclusive] = node.pop(bound)
        if "draft-04" in str(node.get("$schema")):  # its bounds have just become draft 7's
            node["$schema"] = "http://json-schema.org/draft-07/schema#"
    for inner in (
        node.values() if isinstance(node, dict) else node if isinstance(node, list) else ()
    ):
        _standardise(inner)
