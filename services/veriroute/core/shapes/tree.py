"""One author's values as the object that they came from, and the shape that authors share."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from veriroute.core.values.text import text_key
from veriroute.messages.values import Extraction, JsonPath
from veriroute.settings.subschema import Subschema


@dataclass(slots=True)
class Tree:
    """A node of an object. It has more than one kind of content only where flat rows conflict."""

    values: list[Extraction] = field(default_factory=list)
    members: dict[str, "Tree"] = field(default_factory=dict)
    elements: dict[int, "Tree"] = field(default_factory=dict)

    @classmethod
    def of(cls, values: Iterable[Extraction]) -> "Tree":
        root = cls()
        for value in values:
            node = root
            for step in value.path or (value.attribute,):
                children: dict[Any, Tree] = node.members if type(step) is str else node.elements
                node = children.get(step) or children.setdefault(step, cls())
            node.values.append(value)
        return root

    @property
    def kind(self) -> str | None:
        """Returns "scalar", "object" or "array", or `None` for null."""
        for value in self.values:
            if value.kind != "null":
                return "scalar"
        return "object" if self.members else "array" if self.elements else None

    @property
    def filled(self) -> list["Tree"]:
        """The elements that are not null."""
        return [element for element in self.elements.values() if element.kind]

    def leaves(self, path: JsonPath = ()) -> Iterator[tuple[JsonPath, Extraction]]:
        for value in self.values:
            yield path, value
        for name, member in self.members.items():
            yield from member.leaves((*path, name))
        for index, element in self.elements.items():
            yield from element.leaves((*path, index))

    def contents(self) -> set[str]:
        return {text_key(value.value) for _, value in self.leaves() if value.kind != "null"}


class UsualShape:
    """What is usual at a place: what its `schema` declares, or else what the `trees` there have."""

    def __init__(self, schema: Subschema | None = None) -> None:
        self.schema = None if schema is None or schema.is_open else schema
        self.trees: list[Tree] = []
        self.names: dict[str, None] = dict.fromkeys(self.schema.names if self.schema else ())
        declared = self.schema.kinds - {"null"} if self.schema else ()
        self.kinds = {kind if kind in ("object", "array") else "scalar" for kind in declared}
        self._children: dict[str | int, UsualShape] = {}

    def child(self, step: str | int) -> "UsualShape":
        """A list's elements share one shape, and a tuple's have one each."""
        if isinstance(step, int):
            step = min(step, self.schema.width if self.schema else 0)
        if step not in self._children:
            self._children[step] = UsualShape(self.schema and self.schema.child(step))
        return self._children[step]

    def record(self) -> "UsualShape":
        """The shape of the object here, or of those in the list here."""
        return self.child(0) if self.kinds == {"array"} else self

    def expect(self, path: JsonPath) -> None:
        """Makes a plain value at this path usual."""
        if not path:
            self.kinds.add("scalar")
            return
        self.kinds.add("array" if isinstance(path[0], int) else "object")
        if isinstance(path[0], str):
            self.names[path[0]] = None
        self.child(path[0]).expect(path[1:])

    def add(self, tree: Tree) -> None:
        self.trees.append(tree)
        if (kind := tree.kind) and self.schema is None:
            self.kinds.add(kind)
        if kind == "scalar":
            return
        for name, member in tree.members.items():
            if self.schema is None or self.schema.child(name).kinds:
                self.names[name] = None
            self.child(name).add(member)
        for index, element in tree.elements.items():
            self.child(index).add(element)

    def contents(self) -> set[str]:
        return set().union(*(tree.contents() for tree in self.trees))
