"""Spellings that people have called the same, for an operator to list, add and undo."""

from typing import Annotated

from fastapi import HTTPException
from msgspec import Meta, Struct

from veriroute.core.answers.corrections import Corrections
from veriroute.gateway.access import Operator
from veriroute.gateway.routes import Body, Queued, Routes
from veriroute.gateway.rulings import open_document, ruling_of
from veriroute.messages.answers import Alias
from veriroute.messages.tasks import MAX_PROPOSALS
from veriroute.queries.aliases import rulings_against, standing_aliases

routes = Routes("aliases")


class AliasBody(Body, kw_only=True):
    """The first of the `spellings` is the one to export."""

    attribute: str
    spellings: Annotated[list[str], Meta(min_length=2, max_length=MAX_PROPOSALS)]
    person: str | None = None


class AliasList(Struct):
    aliases: list[Alias]


@routes.add("GET", "/aliases")
def list_aliases(caller: Operator) -> AliasList:
    """Oldest first."""
    return AliasList(standing_aliases(caller.home))


@routes.add("POST", "/aliases", 202, refusals=[404])
def add_alias(caller: Operator, doc_id: str, body: AliasBody) -> Queued:
    """It holds for every document, and goes if this one is deleted."""
    case, matching = open_document(caller, doc_id, "there is no such document")
    remark = Corrections(matching.display(), matching.meanings).alias(
        body.attribute, body.spellings
    )
    caller.publish(ruling_of(caller, case, [remark], body.person))
    return Queued(1)


@routes.add("DELETE", "/aliases/{alias_id}", 202, refusals=[404])
def undo_alias(caller: Operator, alias_id: str, person: str | None = None) -> Queued:
    """Its spellings are different values again."""
    if not (rulings := rulings_against(caller.home, alias_id, caller.person(person))):
        raise HTTPException(404, "there is no such alias")
    caller.publish(*rulings)
    return Queued(len(rulings))
