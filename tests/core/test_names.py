import ast
from collections import Counter
from pathlib import Path

import veriroute


def test_no_two_public_classes_share_a_name():
    names = Counter(
        node.name
        for path in Path(veriroute.__file__).parent.rglob("*.py")
        for node in ast.parse(path.read_text(encoding="utf-8")).body
        if isinstance(node, ast.ClassDef) and not node.name.startswith("_")
    )
    # An agent's program swaps one client for the other by its import line.
    assert {name for name, count in names.items() if count > 1} == {"AgentClient"}
