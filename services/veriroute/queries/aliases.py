"""The aliases of a deployment, and the rulings that undo one."""

import time
import uuid

from veriroute.core.answers.aliases import Aliases, apart
from veriroute.messages.answers import Alias, Answer
from veriroute.resolver.aliases import current_aliases
from veriroute.runtime.home import Home


def standing_aliases(home: Home) -> list[Alias]:
    return Aliases(current_aliases(home.view), home.settings).standing


def rulings_against(home: Home, alias_id: str, person: str | None = None) -> list[Answer]:
    """Makes a ruling that undoes an alias, for each document on which the alias was given."""
    return [
        Answer(
            doc_id=alias.doc_id,
            id=uuid.uuid4().hex,
            source="ruling",
            agent="operator",
            person=person,
            at=time.time(),
            revision="",
            remarks=[apart(alias.attribute, [alias.preferred, *alias.spellings])],
        )
        for alias in current_aliases(home.view)
        if alias.id == alias_id and alias.same
    ]
