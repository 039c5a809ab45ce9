"""Fits one author's object to the usual shape. No value is changed, and none is dropped."""

from collections.abc import Callable, Collection, Mapping

from veriroute.core.profile.names import key_form
from veriroute.core.shapes.tree import Tree, UsualShape
from veriroute.messages.paths import BARE_LIST, is_position

_HOLDS_THE_VALUE = ("value", "amount", "name", "text")


class Fitting:
    """Fits trees to a shape. `strays` are the parts that have no room in it, such as a currency."""

    def __init__(self) -> None:
        self.strays: list[Tree] = []
        self.changed = False

    def fit(self, tree: Tree, shape: UsualShape) -> Tree:
        if tree.members and all(map(is_position, tree.members)):
            return tree  # it has been fitted before
        if (kind := tree.kind) and shape.kinds and kind not in shape.kinds:
            if (other := self._of_another_kind(tree, shape)) is None:
                return tree
            self.changed = True
            tree = other
        if shape.names and not tree.members.keys() <= shape.names.keys():
            self._nest_dotted(tree, shape)
            self._rename(tree, shape)
            tree = self._rewrapped(tree, shape)
        tree.members = {key: self.fit(one, shape.child(key)) for key, one in tree.members.items()}
        if "array" in shape.kinds:
            tree.elements = {
                at: self.fit(one, shape.child(at)) for at, one in tree.elements.items()
            }
        return tree

    def _of_another_kind(self, tree: Tree, shape: UsualShape) -> Tree | None:
        if tree.kind == "array":
            return self._out_of_its_list(tree, shape)
        if "array" in shape.kinds:
            inner = _sole(tree.members)
            if inner and inner[1].kind == "array" and inner[0] not in shape.child(0).names:
                return inner[1]  # as in {"lines": {"line": [...]}}
            singles = [Tree([value]) for value in tree.values] if tree.kind == "scalar" else [tree]
            return Tree(elements=dict(enumerate(singles)))
        if tree.kind == "scalar":
            usual = {key: shape.child(key) for key in shape.names}
            held = {key: one.contents() for key, one in usual.items() if "scalar" in one.kinds}
            key = _holder(held, tree.contents())
            return None if key is None else Tree(members={key: tree})
        held = {key: one.contents() for key, one in tree.members.items() if one.kind == "scalar"}
        if (key := _holder(held, shape.contents())) is None:
            return None
        tree.values = tree.members.pop(key).values
        self.strays += tree.members.values()
        return tree

    def _out_of_its_list(self, tree: Tree, shape: UsualShape) -> Tree | None:
        """Several plain values are rivals for the place. Of several objects, the likest has it."""
        filled = tree.filled
        if len(filled) == 1:
            return self.fit(filled[0], shape)
        if all(one.kind == "scalar" for one in filled):
            return (
                Tree([value for _, value in tree.leaves()]) if shape.trees or not filled else None
            )
        if (best := _likest(filled, shape)) is None:
            return None
        best.elements = {at: one for at, one in tree.elements.items() if one is not best}
        return best

    def _nest_dotted(self, tree: Tree, shape: UsualShape) -> None:
        """A table's column vendor.name is the name in the object vendor."""
        for key in [key for key in tree.members if "." in key and key not in shape.names]:
            outer, _, inner = key.partition(".")
            if outer in shape.names and "object" in shape.child(outer).kinds:
                members = tree.members.setdefault(outer, Tree()).members
                if inner not in members:
                    members[inner], self.changed = tree.members.pop(key), True

    def _rename(self, tree: Tree, shape: UsualShape) -> None:
        """Keys in another style, and the list or wrapper that goes by another name."""
        missing = _Missing(tree, shape)
        members = {}
        for key, member in tree.members.items():
            usual = key if key in shape.names else missing.take(key, member)
            self.changed |= usual != key
            members[usual] = member
        tree.members = members

    def _rewrapped(self, tree: Tree, shape: UsualShape) -> Tree:
        """An object that shares no key with the usual one may lie a level too deep or too high."""
        if not tree.members.keys().isdisjoint(shape.names):
            return tree
        for key, member in tree.members.items():
            records = member.filled if member.kind == "array" else [member]
            record = records[0] if len(records) == 1 else _likest(records, shape)
            if record and _leads_to(record, shape):
                self.changed = True
                others = {name: one for name, one in tree.members.items() if name != key}
                if rest := [one for one in records if one is not record]:
                    others[key] = Tree(elements=dict(enumerate(rest)))
                    self.strays += rest
                if others.keys().isdisjoint(record.members):
                    return self.fit(Tree(members=record.members | others), shape)
        wrappers = [key for key in shape.names if _holds(shape.child(key).record(), tree)]
        self.changed |= len(wrappers) == 1
        return Tree(members={wrappers[0]: tree}) if len(wrappers) == 1 else tree


class _Missing:
    """The usual keys that an object lacks. Each can replace one of the object's own keys."""

    def __init__(self, tree: Tree, shape: UsualShape) -> None:
        self._shape, self._is_sole = shape, len(tree.members) == 1 == len(shape.names)
        self._by_form: dict[str, list[str]] = {}
        for name in shape.names:
            if name not in tree.members:
                self._by_form.setdefault(key_form(name), []).append(name)

    def take(self, key: str, member: Tree) -> str:
        alike = self._by_form.get(key_form(key))
        if not alike and (self._is_sole or member.kind == "array"):
            names = (name for own in self._by_form.values() for name in own)
            alike = [name for name in names if self._is_renamed(key, member, name)]
        if not alike or len(alike) > 1:
            return key
        del self._by_form[key_form(alike[0])]
        return alike[0]

    def _is_renamed(self, key: str, member: Tree, name: str) -> bool:
        """Tells whether `key` is `name` in other words: a bare list is, or one with like values."""
        usual = self._shape.child(name)
        is_bare = BARE_LIST in (key, name) and member.kind == "array" and "array" in usual.kinds
        if not (is_bare or (self._is_sole and member.contents() & usual.contents())):
            return False
        records = member.filled if member.kind == "array" else [member]
        if any(record.members for record in records):
            return any(_overlap(record.members, usual.record().names) for record in records)
        return is_bare and not usual.record().names


def _holder(held: Mapping[str, set[str]], contents: set[str]) -> str | None:
    """The key that stands for its whole object, given each key's contents and the bare value's."""
    tests: list[Callable[[str], object]] = [
        lambda key: True,
        lambda key: held[key] & contents,
        lambda key: key_form(key) in _HOLDS_THE_VALUE,
        lambda key: contents and _is_numeric(held[key]) == _is_numeric(contents),
    ]
    passing = (list(filter(test, held)) for test in tests)
    return next((keys[0] for keys in passing if len(keys) == 1), None)


def _is_numeric(contents: set[str]) -> bool:
    characters = "".join(contents)
    return 2 * sum(map(str.isdigit, characters)) >= len(characters) > 0


def _likest(records: list[Tree], shape: UsualShape) -> Tree | None:
    usual = shape.contents()
    best = max(records, key=lambda one: len(one.contents() & usual), default=None)
    return best if best and best.members and best.contents() & usual else None


def _leads_to(tree: Tree, shape: UsualShape) -> bool:
    inner = _sole(tree.members)
    return _overlap(tree.members, shape.names) or bool(inner and _leads_to(inner[1], shape))


def _holds(shape: UsualShape, tree: Tree, depth: int = 3) -> bool:
    if _overlap(tree.members, shape.names):
        return True
    inner = [shape.child(name).record() for name in shape.names] if len(shape.names) == 1 else []
    return bool(depth) and any(_holds(one, tree, depth - 1) for one in inner)


def _overlap(keys: Collection[str], usual: Collection[str]) -> bool:
    """Whether at least half of the keys are usual ones."""
    shared = set(map(key_form, keys)).intersection(map(key_form, usual))
    return bool(shared) and 2 * len(shared) >= len(keys)


def _sole(members: dict[str, Tree]) -> tuple[str, Tree] | None:
    return next(iter(members.items())) if len(members) == 1 else None
