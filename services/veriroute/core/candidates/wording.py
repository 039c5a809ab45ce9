"""Whether the rivals in a field of free text differ in wording alone."""

import re
from collections.abc import Iterable

from veriroute.messages.candidates import Candidate, Tally

_NUMBER = re.compile(r"\d+(?:[.,]\d+)*")


def is_worded(one: Candidate, tally: Tally) -> bool:
    profile = tally.attributes.get(one.attribute)
    return profile is not None and profile.free_text and one.field is not None


def is_undisputed(chosen: Candidate, rivals: Iterable[Candidate], tally: Tally) -> bool:
    """Tells whether most systems gave free text with the same numbers. Words are not compared."""
    numbers = set(_NUMBER.findall(chosen.value))
    alike = {s for one in rivals if set(_NUMBER.findall(one.value)) == numbers for s in one.systems}
    return is_worded(chosen, tally) and 2 * len(alike) > len(tally.voters)
