"""A document as one JSON object, held to its schema if it has one."""

from collections.abc import Callable
from operator import attrgetter

import msgspec

from veriroute.core.output.places import Node, OutputCell, places_of
from veriroute.core.output.selection import DocumentFacts, Selection
from veriroute.messages.paths import BARE_LIST, ELEMENT, column_of
from veriroute.settings.contract import step_into
from veriroute.settings.subschema import Subschema

SCHEMA_ERRORS = "schema_errors"


def nested_row(document: DocumentFacts, selection: Selection) -> dict[str, object]:
    """Builds a document's row. One cut down to some attributes is not held to the schema."""
    root, contract = places_of(document, selection), document.contract
    if selection.attributes or any(member.is_subject for member in root.members.values()):
        contract = None
    if contract:
        _complete(root, contract.root)
        root = root.members[BARE_LIST] if contract.is_list else root
    output, confidence = (
        _mirror(root, attrgetter(part)) if root.members or root.is_list else {}
        for part in OutputCell._fields
    )
    row: dict[str, object] = {
        "doc_id": document.tally.doc_id,
        "output": output,
        "confidence": confidence,
    }
    row |= readiness_of(document)
    if contract:
        row[SCHEMA_ERRORS] = contract.errors(_plain(output))
    return {"change": document.change, **row} if document.change else row


def readiness_of(document: DocumentFacts) -> dict[str, object]:
    own = document.readiness
    return {"ready": own.ready, "document_confidence": own.confidence, "reasons": own.reasons}


def _plain(output: object) -> object:
    """A number too large for a float becomes infinite here, where the default would raise."""
    return msgspec.json.Decoder(float_hook=float).decode(msgspec.json.encode(output))


def _mirror(node: Node, pick: Callable[[OutputCell], object]) -> object:
    parts = [*map(pick, node.cells), *(_mirror(element, pick) for element in node.elements())]
    if node.members or (node.is_object and not parts):
        parts.append(_mirror_members(node, pick))
    # A list that only some system saw, and that lost, does not wrap what won.
    if node.positions or len(parts) > 1 or (node.is_list and not node.members):
        return parts
    return parts[0] if parts else pick(node.empty)


def _mirror_members(node: Node, pick: Callable[[OutputCell], object]) -> object:
    """The columns of a row are a list again, in which each keeps its position."""
    members = {name: _mirror(member, pick) for name, member in node.members.items()}
    if list(members) == [ELEMENT]:
        return members[ELEMENT]
    columns = {column_of(name): name for name in members}
    if None in columns or not columns:
        return members
    kept = [at for at, name in columns.items() if at and not node.members[name].is_unusual]
    return [members.get(columns.get(at, "")) for at in range(max(kept, default=0) + 1)]


def _complete(node: Node, place: Subschema) -> None:
    """Writes "no value" as the schema does: as null, as an empty list, or with no key."""
    if place.is_open:
        return
    for element in node.positions.values():
        _complete(element, place.child(0))
    if node.is_list and not place.child(0).accepts(None):
        node.cells = [cell for cell in node.cells if cell.value is not None]
    if node.cells or node.positions:
        return
    for name in place.required:
        node.child(name)
    for name, member in list(node.members.items()):
        inner = step_into(place, name)
        if member.has_values():
            _complete(member, inner)
        elif (empty := _empty(member, inner, name in place.required)) is not None:
            node.members[name] = empty
        elif column_of(name) is None:
            del node.members[name]
    node.is_object = "object" in place.kinds and not node.is_list


def _empty(node: Node, place: Subschema, required: bool) -> Node | None:
    """What stands for a place without values, or `None` to leave it out."""
    if place.is_open or (node.is_list and "array" in place.kinds):
        return node
    if node.members and "object" in place.kinds:
        _complete(node, place)
        if node.members.keys() >= set(place.required):
            return node
    if place.accepts(None):
        return Node(empty=node.empty)
    if required and "array" in place.kinds:
        return Node(is_list=True)
    return node if required and node.is_object else None
