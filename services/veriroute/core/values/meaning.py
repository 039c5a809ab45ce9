"""A value as it is compared."""

from typing import NamedTuple


class Meaning(NamedTuple):
    """`parts` go from the essence to the details, as in ("5", "$", "USD").

    A value with fewer parts leaves the rest open. `size` is equal for one quantity in two units,
    and for one instant in two zones. `normalized` is the standard spelling, or `None` where writing
    one would take a guess.
    """

    parts: tuple[str, ...]
    normalized: str | None = None
    size: str | None = None

    def narrows(self, other: "Meaning") -> bool:
        """Whether it says all that the other does."""
        return self.parts[: len(other.parts)] == other.parts
