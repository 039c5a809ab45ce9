"""Rows that would be read as an object, though they are something else."""

from collections.abc import Iterator, Sequence
from typing import Any

from veriroute.inputs.fields import is_offset
from veriroute.inputs.formats.headers import bare
from veriroute.inputs.objects import is_placed
from veriroute.inputs.shapes.matching import lists_in
from veriroute.inputs.shapes.presets import ENVELOPES, bare_names
from veriroute.inputs.shapes.sample import LISTS, RowSample, is_scalar
from veriroute.inputs.shapes.shape import Shape

_GEOMETRY, _BOXES, _JOBS, _RESULTS = (
    bare_names(ENVELOPES[kind]) for kind in ("geometry", "boxes", "jobs", "results")
)


def if_no_object(sample: RowSample) -> Shape | None:
    """Returns a refusal if the rows hold spans or tagged tokens in an unknown shape."""
    rows = sample.all
    lists = [
        found
        for place, found in lists_in(sample, sample.frame, rows)
        if place and (bare(place[0]) in LISTS or "BeginOffset" in found.keys)
    ]
    for found in [rows] * sample.repeats_ids() + lists:
        if found.first(["start", "begin", "offset", "BeginOffset"], is_offset) and found.first(
            ["end", "stop", "length", "EndOffset"], is_offset
        ):
            return sample.unreadable(
                "the rows look like spans, but no field is known as their attribute",
                '`attribute = "FIELD"` and `value = "FIELD"`, or `shape = "object"`,',
            )
    if all(
        rows.first(keys, lambda cell: isinstance(cell, list))
        for keys in (["tokens"], ["ner_tags", "tags", "labels"])
    ):
        return sample.unreadable(
            "the rows hold tokens and their tags, which `veriroute import conll` reads as columns",
            '`shape = "object"`, if they are attributes,',
        )
    return None


def if_envelope(sample: RowSample, bodies: Sequence[Any], output: str | None) -> Shape | None:
    """Returns a refusal if the `bodies`, found at `output`, are an unknown service's replies."""
    if sample.given.get("shape") == "object":
        return None
    for body in bodies:
        holders = [
            key
            for key, inner in (body.items() if isinstance(body, dict) else ())
            if bare(key) in _RESULTS and not is_scalar(inner) and not _is_declared(key, sample)
        ]
        keys = body if output else sample.all.keys
        signs = [key for key in keys if bare(key) in _JOBS] if holders else []
        signs += (name for name in _signs(body, "", not output) if not _is_declared(name, sample))
        if signs:
            where = ".".join(filter(None, [output, *holders[:1]])) if holders else "FIELD"
            return sample.unreadable(
                f"the rows look like a service's reply that is not known, since they have "
                f"`{signs[0][:80]}`",
                f'`output = "{where}"` or `rows` to where the fields are, or `shape = "object"` '
                "if every key is one,",
            )
    return None


def _signs(node: Any, path: str, is_bare: bool) -> Iterator[str]:
    """The names of coordinates and of chat messages, at any depth."""
    if isinstance(node, list):
        for element in node[:20]:
            yield from _signs(element, path, is_bare)
    elif isinstance(node, dict) and not is_placed(node):
        if node.get("role") in ("assistant", "model") and node.keys() & {"content", "parts"}:
            yield f"{path}role"
        for key, inner in node.items():
            if bare(key) in _GEOMETRY or (is_bare and bare(key) in _BOXES):
                yield from [path + key] * (bool(inner) and type(inner) is not str)
            yield from _signs(inner, f"{path}{key}.", is_bare)


def _is_declared(name: str, sample: RowSample) -> bool:
    return any(f"{own}.".startswith(f"{bare(name)}.") for own in sample.attributes)
