"""How often the right value is one that no system found, so that only a correction gives it."""

from collections.abc import Sequence

import numpy as np

from veriroute.core.arrays import Floats
from veriroute.core.candidates.overlaps import overlaps
from veriroute.messages.candidates import Candidate

USUAL_FIELD_MISSES, USUAL_SPAN_MISSES = 0.5, 0.1


def vacant_stretches(candidates: Sequence[Candidate], chances: Floats) -> Floats:
    """Each span's share in the chance that no reading of its stretch of text is true."""
    own, other = overlaps(candidates)
    false = np.log(np.maximum(1 - chances, 1e-12))
    vacant = np.exp(false + np.bincount(own, false[other], len(chances)))
    spanned = np.array([c.start is not None and c.field is None for c in candidates], dtype=bool)
    shares: Floats = spanned * vacant / (1 + np.bincount(own, minlength=len(chances)))
    return shares
