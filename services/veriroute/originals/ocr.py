"""The words in an image, by RapidOCR, whose models come with its package."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

from PIL.Image import Image

from veriroute.messages.pages import Word, box_around
from veriroute.messages.values import Box
from veriroute.originals.words import NOWHERE, Piece, words_from

_SMALLEST_SIDE = 32  # the detector cannot take less, and no word would fit


def recognise(image: Image) -> list[Word]:
    return list(words_from(_pieces(image))) if min(image.size) >= _SMALLEST_SIDE else []


def _pieces(image: Image) -> Iterator[Piece]:
    """RapidOCR finds runs of text. Those that stand side by side make one line."""
    found, last = _engine()(image.convert("RGB"), return_word_box=True), NOWHERE
    if not getattr(found, "txts", None):
        return
    for text, corners, parts in zip(found.txts, found.boxes, found.word_results, strict=True):
        run = _box(corners, image)
        is_beside = last[1] < (run[1] + run[3]) / 2 < last[3] and run[0] > last[0]
        yield " " if is_beside else "\n", NOWHERE
        rest, last = text, run
        for part, _, corners in parts:
            if rest[:1].isspace():
                yield " ", NOWHERE
            rest = rest.lstrip()[len(part) :]
            if part:
                yield part, _box(corners, image)


def _box(corners: Sequence[Sequence[float]], image: Image) -> Box:
    points = ((float(x) / image.width, float(y) / image.height) for x, y in corners)
    return box_around((x, y, x, y) for x, y in points)


@cache
def _engine() -> Any:
    from rapidocr import RapidOCR

    # By default a narrow receipt is enlarged, which only takes longer.
    return RapidOCR(params={"Global.log_level": "critical", "Det.limit_type": "max"})
