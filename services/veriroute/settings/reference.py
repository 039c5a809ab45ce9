"""Prints docs/settings.md from the settings' types."""

import json
from collections.abc import Iterator
from typing import Literal, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from veriroute.settings import Settings

_INTRODUCTION = """\
# Settings

Settings come from `veriroute.toml` in the data folder, or from the file that `--config` names.
Every key is optional, an unknown key is an error, and paths are relative to the file.

A variable overrides the file, as in `VERIROUTE_ASSIGNER__WINDOW=5s` or
`VERIROUTE_AGENTS__EXPERT__CAPACITY=400`.
Durations are seconds, or strings such as `"500ms"`, `"10s"`, `"5m"`, `"2h"` and `"1d"`.

Commands that take no data folder use the settings of the home's last run. Secrets are left out of
that copy, so give those commands their secrets through variables or `--config`.

`make generated` writes this page from the types.
"""


def reference() -> str:
    return "\n".join([_INTRODUCTION, *_section("", Settings, {})])


def _section(path: str, model: type[BaseModel], listed: dict[type, str]) -> Iterator[str]:
    """`listed` has the paths of the sections so far. Keys inherited from one are not repeated."""
    yield f"## `[{path}]`\n" if path else "## Top level\n"
    fields, listed[model] = dict(model.model_fields), path
    for base in model.__bases__:
        if base in listed and issubclass(base, BaseModel):
            yield f"It takes the keys of `[{listed[base]}]`, and these:\n"
            fields = {name: own for name, own in fields.items() if name not in base.model_fields}
    yield "| Key | Default | Meaning |\n|---|---|---|"
    nested: dict[str, type[BaseModel]] = {}
    for name, field in fields.items():
        kinds = (field.annotation, *get_args(field.annotation))
        kinds *= not field.metadata  # a model that is read from a file is no section
        if inner := next(
            (k for k in kinds if isinstance(k, type) and issubclass(k, BaseModel)), None
        ):
            named = ".NAME" if get_origin(field.annotation) is dict else ""
            nested[f"{path}.{name}{named}".lstrip(".")] = inner
        else:
            yield f"| `{name}` | {_default(field)} | {_meaning(field)} |"
    yield ""
    for inner_path, inner in nested.items():
        yield from _section(inner_path, inner, listed)


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    return "unset" if field.default is None else f"`{json.dumps(field.default, default=str)}`"


def _meaning(field: FieldInfo) -> str:
    meaning = " ".join((field.description or "").split())
    if get_origin(field.annotation) is Literal:
        meaning += f" One of {', '.join(f'`{choice}`' for choice in get_args(field.annotation))}."
    return meaning


if __name__ == "__main__":
    print(reference(), end="")
