"""The most that an original may hold, and the size of its pages' images."""

import math

from veriroute.errors import VerirouteError

MAX_BYTES = 24 << 20
MAX_PAGES = 500
MAX_PIXELS = 80_000_000  # in one page of an image file
MAX_WORDS = 300_000
MAX_PAGE_SECONDS = 120.0
MAX_MEMORY = 4 << 30

_RENDERED_PIXELS, _RENDERED_SIDE = 3_000_000, 8000


class BadOriginalError(VerirouteError):
    """The file is at fault. The message completes a sentence that begins with its name."""


def require_within(count: int, limit: int, unit: str) -> None:
    if count > limit:
        raise BadOriginalError(f"passes the limit of {limit:,} {unit}")


def rendering_scale(width: float, height: float) -> float:
    """The area is bounded, and not the longer side, so that a long receipt stays legible."""
    return min(math.sqrt(_RENDERED_PIXELS / (width * height)), _RENDERED_SIDE / max(width, height))
