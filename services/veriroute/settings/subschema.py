"""What a JSON Schema allows at one place of a document, with references and unions resolved."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

_MOST_ALTERNATIVES = 1000
_DEEPEST_REFERENCE = 50  # a schema may refer to itself
_KINDS = frozenset({"object", "array", "string", "number", "integer", "boolean", "null"})
_OF_SCALARS = frozenset(
    {
        *("type", "enum", "const", "format", "pattern", "minLength", "maxLength", "multipleOf"),
        *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"),
    }
)
_KIND_OF = {dict: "object", list: "array", str: "string", bool: "boolean", type(None): "null"}


class Scoped(NamedTuple):
    """A schema, with the resolver of the references in it."""

    schema: Any
    resolver: Any


Alternative = tuple[Scoped, ...]  # all of them must hold
Compile = Callable[[dict[str, Any]], Any]


class Subschema:
    """A value may follow any of the `alternatives`. Children are worked out when asked for."""

    def __init__(self, alternatives: Iterable[Alternative], compile: Compile) -> None:
        self._alternatives = list(islice(alternatives, _MOST_ALTERNATIVES + 1))
        if len(self._alternatives) > _MOST_ALTERNATIVES:
            raise ValueError(f"a union has more than the limit of {_MOST_ALTERNATIVES:,} branches")
        self._compile = compile
        self._children: dict[object, Subschema] = {}

    @cached_property
    def kinds(self) -> frozenset[str]:
        """The JSON types that it allows: none for a forbidden key, and all for an unnamed one."""
        return frozenset().union(*map(_kinds, self._alternatives))

    @property
    def is_open(self) -> bool:
        return self.kinds == _KINDS

    @cached_property
    def names(self) -> list[str]:
        """The keys that it declares."""
        declared = self.values_of("properties")
        return list(dict.fromkeys(name for properties in declared for name in properties))

    @cached_property
    def required(self) -> list[str]:
        """The keys that every alternative demands."""
        demands = [
            [name for part, _ in one for name in part.get("required", ())]
            for one in self._allowing("object")
        ]
        return [name for own in demands[:1] for name in own if all(name in one for one in demands)]

    @cached_property
    def width(self) -> int:
        """The length of a tuple, or 0."""
        return max((len(_prefix(part)) for one in self._alternatives for part, _ in one), default=0)

    @cached_property
    def allowed(self) -> list[Any] | None:
        """Lists the only values other than null, if every alternative lists its own."""
        listed = [_listed(one) for one in self._alternatives if _kinds(one) - {"null"}]
        if not listed or None in listed:
            return None
        return [value for own in listed for value in own or () if value is not None]

    def values_of(self, keyword: str) -> list[Any]:
        return [part[keyword] for one in self._alternatives for part, _ in one if keyword in part]

    def accepts(self, scalar: object) -> bool:
        return bool(self._alternatives and self._scalar_validator.is_valid(scalar))

    def child(self, step: str | int) -> "Subschema":
        step = min(step, self.width) if isinstance(step, int) else step
        # Keys that are not declared may be without number, and those that fare alike share a child.
        key = step if isinstance(step, int) or step in self.names else self._patterns_of(step)
        if key not in self._children:
            owners = self._allowing("array" if isinstance(step, int) else "object")
            # Where one branch of a union declares a key, that another would let it pass is no news.
            declaring = [
                one for one in owners if any(step in p.get("properties", ()) for p, _ in one)
            ]
            found = (
                alternative
                for one in declaring or owners
                for alternative in _all_of([inner for part in one for inner in _under(part, step)])
            )
            self._children[key] = Subschema(found, self._compile)
        return self._children[key]

    def _patterns_of(self, name: str) -> tuple[str, ...]:
        patterns = (one for own in self.values_of("patternProperties") for one in own)
        return tuple(one for one in patterns if _matches(one, name))

    def _allowing(self, kind: str) -> list[Alternative]:
        return [one for one in self._alternatives if kind in _kinds(one)]

    @cached_property
    def _scalar_validator(self) -> Any:
        branches = [
            {
                "allOf": [
                    {},
                    *({key: part[key] for key in _OF_SCALARS & part.keys()} for part, _ in one),
                ]
            }
            for one in self._alternatives
        ]
        return self._compile({"anyOf": branches})


def alternatives_of(scoped: Scoped, depth: int = 0) -> Iterator[Alternative]:
    schema, resolver = scoped
    if not isinstance(schema, dict):
        yield from [()] if schema else []
        return
    if depth > _DEEPEST_REFERENCE:
        raise ValueError("a `$ref` leads back to itself, with no object or list in between")
    if schema.get("not") == {}:  # Zod's way to say "never"
        return
    if isinstance(schema.get("$id"), str):
        resolver = resolver.lookup(schema["$id"]).resolver
    parts = [Scoped(one, resolver) for one in schema.get("allOf", ())]
    if "$ref" in schema:
        target = resolver.lookup(schema["$ref"])
        parts.append(Scoped(target.contents, target.resolver))
    unions = [schema[keyword] for keyword in ("anyOf", "oneOf") if keyword in schema]
    parts += [Scoped({"anyOf": union}, resolver) for union in unions[1:]]
    for branch in unions[0] if unions else [True]:
        for rest in _all_of([*parts, Scoped(branch, resolver)], depth + 1):
            yield Scoped(schema, resolver), *rest


def _all_of(parts: list[Scoped], depth: int = 0) -> Iterator[Alternative]:
    if not parts:
        yield ()
        return
    for first in alternatives_of(parts[0], depth):
        for rest in _all_of(parts[1:], depth):
            yield *first, *rest


def _under(scoped: Scoped, step: str | int) -> list[Scoped]:
    schema, resolver = scoped
    if isinstance(step, int):
        rest = schema.get("additionalItems" if isinstance(schema.get("items"), list) else "items")
        found = _prefix(schema)[step : step + 1] or [rest]
    else:
        patterns = schema.get("patternProperties", {}).items()
        found = [one for pattern, one in patterns if _matches(pattern, step)]
        found += [one for name, one in schema.get("properties", {}).items() if name == step]
        found = found or [schema.get("additionalProperties")]
    return [Scoped(one, resolver) for one in found if one is not None]


def _matches(pattern: str, name: str) -> bool:
    from jsonschema_rs import is_valid  # Python's own patterns are not ECMAScript's

    return is_valid({"pattern": pattern}, name)


def _prefix(schema: dict[str, Any]) -> list[Any]:
    items = schema.get("items")
    return items if isinstance(items, list) else list(schema.get("prefixItems", ()))


def _listed(alternative: Alternative) -> list[Any] | None:
    own = (
        part.get("enum", [part["const"]] if "const" in part else None) for part, _ in alternative
    )
    return next((values for values in own if values is not None), None)


def _kinds(alternative: Alternative) -> frozenset[str]:
    kinds = _KINDS
    for part, _ in alternative:
        named = part.get("type") or ("object" if "properties" in part else _KINDS)
        named = {named} if isinstance(named, str) else set(named)
        kinds &= named | ({"integer"} if "number" in named else set())
    if (listed := _listed(alternative)) is not None:
        given = {_KIND_OF.get(type(value), "number") for value in listed}
        kinds &= given | ({"integer"} if "number" in given else set())
    return kinds
