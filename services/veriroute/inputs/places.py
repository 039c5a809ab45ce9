"""Pages and boxes. One that makes no sense is left out, since the value holds without it."""

import math
from typing import Any

from veriroute.inputs.fields import as_number
from veriroute.messages.values import Box

_SIDES = ("left", "top", "right", "bottom"), ("x0", "y0", "x1", "y1"), ("x1", "y1", "x2", "y2")
_SIZES = ("left", "top", "width", "height"), ("x", "y", "width", "height"), ("x", "y", "w", "h")
_OVERHANG = 0.05  # of a page: OCR lets a box at the edge stand out a little


def page_of(given: Any) -> int | None:
    number = as_number(given)
    return int(number) if 1 <= number < 2**31 and number.is_integer() else None


def box_of(given: Any, width: Any = 1, height: Any = 1) -> Box | None:
    """From four sides, or from a corner and a size, on a page of that width and height."""
    if isinstance(given, dict):
        named = {key.lower(): as_number(number) for key, number in given.items()}
        keys = next((keys for keys in (*_SIDES, *_SIZES) if named.keys() >= set(keys)), None)
        if keys is None:
            return None
        x, y, third, fourth = (named[key] for key in keys)
        given = [x, y, x + third, y + fourth] if keys in _SIZES else [x, y, third, fourth]
    if not isinstance(given, list | tuple) or len(given) != 4:
        return None
    scales = [as_number(side) or math.nan for side in (width, height)] * 2
    shares = [as_number(side) / scale for side, scale in zip(given, scales, strict=True)]
    if not all(-_OVERHANG <= share <= 1 + _OVERHANG for share in shares):
        return None
    left, top, right, bottom = (round(min(max(share, 0.0), 1.0), 5) for share in shares)
    return (left, top, right, bottom) if left <= right and top <= bottom else None


def box_around(polygon: Any, width: Any = 1, height: Any = 1) -> Box | None:
    """From points as objects, or as one list of x and y in turn."""
    if not isinstance(polygon, list) or len(polygon) < 2:
        return None
    if all(isinstance(point, dict) for point in polygon):
        polygon = [point.get(axis, 0) for point in polygon for axis in "xy"]
    xs, ys = (list(map(as_number, polygon[axis::2])) for axis in (0, 1))
    return box_of([min(xs), min(ys), max(xs), max(ys)], width, height)
