"""The checksum that nearly all of an attribute's values pass, if there is one."""

import re
from collections.abc import Sequence

from veriroute.core.profile.placeholders import Given
from veriroute.settings.checksums import USUAL_CHECKSUMS, checked

_SHAPED = re.compile(r"(?=(?:\D*\d){2})[\w .:/-]{8,48}")
_GLANCE, _TESTED = 12, 400  # values
_OF_DOCUMENTS, _OF_VALUES = 0.9, 0.6  # since systems misread long numbers


def checksum_of(given: Sequence[Given]) -> str | None:
    """In nearly every document some system's value must pass, and most of all values."""
    tested = given[:_TESTED]
    spread = (one.value.value for one in tested[:: len(tested) // _GLANCE + 1])
    glance = list(filter(_SHAPED.fullmatch, spread))
    for name, fewest in USUAL_CHECKSUMS.items():
        if not any(checked(name, value) for value in glance):
            continue
        passed = [(one.doc_id, own) for one in tested if (own := checked(name, one.value.value))]
        documents, numbers = map(set, zip(*passed, strict=True))
        if (
            len(numbers) >= fewest
            and len(passed) >= _OF_VALUES * len(tested)
            and len(documents) >= _OF_DOCUMENTS * len({one.doc_id for one in tested})
        ):
            return name
    return None
