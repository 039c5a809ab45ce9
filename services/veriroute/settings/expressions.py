"""A rule's text as a syntax tree. Whatever the language of rules lacks is refused here."""

import ast
import difflib
import re
from functools import lru_cache
from typing import NamedTuple

from veriroute.messages.identity import attribute_name

MAX_CHARACTERS = 500
MAX_DEPTH = 40

_ARGUMENTS = {"sum": (1, 1), "abs": (1, 1), "round": (1, 2), "min": (2, 9), "max": (2, 9)}
_OPERATORS = (
    *(ast.Add, ast.Sub, ast.Mult, ast.Div, ast.USub, ast.UAdd, ast.And, ast.Or, ast.Not),
    *(ast.Eq, ast.NotEq, ast.Lt, ast.LtE, ast.Gt, ast.GtE, ast.In, ast.NotIn),
)
_COMPOUNDS = (ast.BinOp, ast.UnaryOp, ast.BoolOp, ast.Compare, ast.IfExp)
_QUOTED_NAME = re.compile(r"`[^`]+`")


class Expression(NamedTuple):
    """In the `tree` each attribute is one name, and so is each of the `sums`, by its text."""

    tree: ast.expr
    names: list[str]
    sums: dict[str, "Expression"]

    @property
    def attributes(self) -> list[str]:
        inner = (name for one in self.sums.values() for name in one.names)
        return list(dict.fromkeys([*self.names, *inner]))


@lru_cache(maxsize=1024)
def parse_rule(text: str) -> Expression:
    """Raises `ValueError`, which names the place and the cause."""
    if len(text) > MAX_CHARACTERS:
        raise ValueError(f"a rule may have {MAX_CHARACTERS} characters, and this has {len(text):,}")
    parser = _Parser(" ".join(text.splitlines()).strip())
    rule = parser.expression(parser.root)
    if not _is_a_condition(rule.tree):
        raise parser.refusal(1, "a rule must compare something, as in a + b == c")
    if not rule.attributes:
        raise parser.refusal(1, "a rule must name an attribute")
    return rule


def _is_a_condition(node: ast.expr) -> bool:
    is_negation = isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not)
    return is_negation or isinstance(node, ast.Compare | ast.BoolOp | ast.IfExp)


class _Parser:
    def __init__(self, text: str) -> None:
        self._text = text
        # A name in backticks is masked by as many letters, so that every position stays.
        self._masked = _QUOTED_NAME.sub(lambda name: "x" * len(name[0]), text)
        try:
            self.root = ast.parse(self._masked, mode="eval").body
        except SyntaxError as error:
            hint = "; write == to compare" if re.search("[^=!<>]=(?!=)", text) else ""
            raise self.refusal(error.offset or len(text), error.msg + hint) from None

    def refusal(self, column: int, cause: str) -> ValueError:
        return ValueError(f"{self._text!r}, at character {column}: {cause}")

    def expression(self, node: ast.expr, depth: int = 0) -> Expression:
        found = Expression(node, [], {})
        return found._replace(tree=self._checked(node, found, depth))

    def _checked(self, node: ast.expr, found: Expression, depth: int) -> ast.expr:
        if depth > MAX_DEPTH:
            raise self._refused(node, f"a rule may be nested {MAX_DEPTH} deep")
        if isinstance(node, ast.Name | ast.Attribute):
            name = self._name(node)
            found.names.extend({name}.difference(found.names))
            return ast.Name(name)
        if isinstance(node, ast.Constant) and isinstance(node.value, int | float | str):
            return node
        if isinstance(node, ast.Call):
            return self._call(node, found, depth)
        parts = list(ast.iter_child_nodes(node))
        if not isinstance(node, _COMPOUNDS) or not all(
            isinstance(part, (ast.expr, *_OPERATORS)) for part in parts
        ):
            raise self._refused(node, f"{self._source(node)} is not allowed in a rule")
        for field, part in ast.iter_fields(node):
            if field == "comparators":
                part[:] = [self._compared(one, found, depth + 1) for one in part]
            elif field == "values":
                part[:] = [self._checked(one, found, depth + 1) for one in part]
            elif isinstance(part, ast.expr):
                setattr(node, field, self._checked(part, found, depth + 1))
        return node

    def _compared(self, node: ast.expr, found: Expression, depth: int) -> ast.expr:
        if isinstance(node, ast.List | ast.Tuple | ast.Set):
            return ast.List([self._checked(one, found, depth) for one in node.elts])
        return self._checked(node, found, depth)

    def _call(self, node: ast.Call, found: Expression, depth: int) -> ast.expr:
        function = self._source(node.func)
        if function not in _ARGUMENTS:
            close = difflib.get_close_matches(function.lower(), _ARGUMENTS, n=1)
            hint = f"did you mean {close[0]}?" if close else f"there are {', '.join(_ARGUMENTS)}"
            raise self._refused(node, f"{function} is no function; {hint}")
        fewest, most = _ARGUMENTS[function]
        if node.keywords or not fewest <= len(node.args) <= most:
            count = fewest if fewest == most else f"{fewest} to {most}"
            raise self._refused(node, f"{function} takes {count} plain argument{'s' * (most > 1)}")
        if function != "sum":
            node.args = [self._checked(one, found, depth + 1) for one in node.args]
            return node
        term = self.expression(node.args[0], depth + 1)
        if term.sums or not term.names:
            raise self._refused(node, "a sum must name an attribute, and cannot hold another sum")
        name = f"sum({ast.unparse(term.tree)})"
        found.sums[name] = term
        return ast.Name(name)

    def _name(self, node: ast.expr) -> str:
        root = node
        while isinstance(root, ast.Attribute):
            root = root.value
        if not isinstance(root, ast.Name):
            raise self._refused(node, f"{self._source(node)} is not an attribute's name")
        return attribute_name(self._source(node).replace("`", ""))

    def _refused(self, node: ast.expr, cause: str) -> ValueError:
        return self.refusal(self._position(node.col_offset) + 1, cause)

    def _source(self, node: ast.expr) -> str:
        return self._text[self._position(node.col_offset) : self._position(node.end_col_offset)]

    def _position(self, offset: int | None) -> int:
        """The syntax tree counts bytes."""
        return len(self._masked.encode()[:offset].decode())
