"""Pairs the elements of two lists by their content."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Indel
from rapidfuzz.process import cdist

from veriroute.core.arrays import numbered

# An item's cells: each attribute with the keys of its values, in order.
Content = tuple[tuple[str, str], ...]

_ALIKE, _NEARLY_ALL = 0.4, 0.7  # shares of two elements' cells
_NOTHING_ALIKE, _NEARLY_EQUAL = 0.3, 0.6  # similarities of two texts


def match_contents(
    new: Sequence[Content], known: Sequence[Content], is_text: Callable[[str], bool]
) -> list[int | None]:
    """For each new element, the index of a known one. No index is used twice.

    Equal elements pair off at once, which leaves few for the assignment solver.
    """
    free: dict[Content, list[int]] = defaultdict(list)
    for index in reversed(range(len(known))):
        free[known[index]].append(index)
    matches = [free[content].pop() if free[content] else None for content in new]
    rows = [index for index, match in enumerate(matches) if match is None]
    columns = sorted(index for indices in free.values() for index in indices)
    if rows and columns:
        from scipy.optimize import linear_sum_assignment  # serving starts faster without it

        sides = [new[row] for row in rows], [known[column] for column in columns]
        surplus = np.maximum(_likeness(*sides, _weights(new, known), is_text) - _ALIKE, 0)
        names = ([_description(content, is_text) for content in side] for side in (new, known))
        surplus = _by_descriptions(surplus, rows, columns, *names)
        for row, column in zip(*linear_sum_assignment(surplus, maximize=True), strict=True):
            if surplus[row, column]:
                matches[rows[row]] = columns[column]
    return matches


def _description(content: Content, is_text: Callable[[str], bool]) -> tuple[str, str]:
    """Picks an element's text cell with most letters, or a blank one if none has any."""
    texts = [
        (sum(map(str.isalpha, value)), (name, value)) for name, value in content if is_text(name)
    ]
    return max((text for text in texts if text[0]), default=(0, ("", "")))[1]


def _by_descriptions(
    surplus: NDArray[Any],
    rows: Sequence[int],
    columns: Sequence[int],
    new: Sequence[tuple[str, str]],
    known: Sequence[tuple[str, str]],
) -> NDArray[Any]:
    """A description that a list has only once is one line, whatever its other cells say.

    Two descriptions are two lines if one list has them both, or if they are nothing alike and
    few other cells agree.
    """
    sides = [new[row] for row in rows], [known[column] for column in columns]
    (attributes, values), (other_attributes, other_values) = (zip(*s, strict=True) for s in sides)
    compared = (
        np.equal.outer(attributes, other_attributes) & np.array([*map(bool, values)])[:, None]
    )
    alike = cdist(values, other_values, scorer=Indel.normalized_similarity)
    apart = (alike < _NOTHING_ALIKE) & (surplus < _NEARLY_ALL - _ALIKE)
    unique = np.zeros_like(compared)
    for uses in map(Counter, (new, known)):
        left, right = (np.array([uses[name] for name in side]) for side in sides)
        apart |= np.outer(left > 0, right > 0) & (alike < 1)
        unique |= (left == 1)[:, None]
    return np.where(compared, surplus * ~apart + (unique & (alike == 1)), surplus)


def _weights(*lists: Sequence[Content]) -> dict[str, float]:
    """A cell tells items apart as far as its values differ: a currency hardly does."""
    pairs, equal = Counter[str](), Counter[str]()
    for contents in lists:
        cells = Counter(cell for content in contents for cell in content)
        for name, count in Counter(name for name, _ in cells.elements()).items():
            pairs[name] += count * (count - 1)
        for (name, _), count in cells.items():
            equal[name] += count * (count - 1)
    return {name: 1.1 - equal[name] / (pairs[name] + 1) for name in sorted(pairs)}


def _likeness(
    new: Sequence[Content],
    known: Sequence[Content],
    weights: dict[str, float],
    is_text: Callable[[str], bool],
) -> NDArray[np.float32]:
    """The weighted share of equal cells. A cell that one side lacks counts half against."""
    shared: NDArray[Any] = np.zeros((len(new), len(known)), dtype=np.float32)
    sides = [list(map(dict, side)) for side in (new, known)]
    for name, weight in weights.items():
        rows, columns = ([at for at, cells in enumerate(side) if name in cells] for side in sides)
        left, right = [sides[0][at][name] for at in rows], [sides[1][at][name] for at in columns]
        if is_text(name):
            alike: NDArray[Any] = cdist(
                left, right, scorer=Indel.normalized_similarity, score_cutoff=_NEARLY_EQUAL
            )
            alike *= alike
        else:
            numbers = numbered([*left, *right])
            alike = (numbers[: len(left), None] == numbers[len(left) :]).astype(np.float32)
        is_full = alike.shape == shared.shape
        shared[... if is_full else np.ix_(rows, columns)] += weight * alike
    sizes: list[Any] = [
        np.array([sum(weights[n] for n in cells) for cells in side], np.float32) for side in sides
    ]
    likeness: NDArray[np.float32] = 2 * shared / np.add.outer(*sizes)
    return likeness
