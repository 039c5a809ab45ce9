"""The words in an image, by RapidOCR, whose models come with its package."""

from collections.abc import Iterator, Sequence
from functools import cache
from statistics import mode
from typing import Any

from PIL.Image import Image

from veriroute.messages.pages import Word, box_around
from veriroute.messages.values import Box
from veriroute.originals.words import NOWHERE, Piece, words_from

_SMALLEST_SIDE = 32  # the detector cannot take less, and no word would fit
_VOTING_RUNS = 9

_Run = tuple[str, Any, Any]  # its text, its corners and its words


def recognise(image: Image) -> list[Word]:
    """A page that lies sideways or upside down is read again upright. Its boxes are as it lies.

    RapidOCR would read its runs, but in the wrong order and with their words' boxes mirrored.
    """
    if min(image.size) < _SMALLEST_SIDE:
        return []
    image = image.convert("RGB")
    runs = _runs(image)
    if turns := _turns_to_upright(image, runs):
        image = image.rotate(90 * turns, expand=True)
        runs = _runs(image)
    return list(words_from((text, _turned_back(box, turns)) for text, box in _pieces(image, runs)))


def _runs(image: Image) -> list[_Run]:
    found = _engine()(image, use_det=True, use_rec=True, return_word_box=True)
    if not getattr(found, "txts", None):
        return []
    return list(zip(found.txts, found.boxes, found.word_results, strict=True))


def _turns_to_upright(image: Image, runs: Sequence[_Run]) -> int:
    """Quarter turns anticlockwise, by a vote of the longest runs."""
    votes = [0]
    for _, corners, _ in sorted(runs, key=lambda run: -len(run[0]))[:_VOTING_RUNS]:
        run = image.crop(box_around((x, y, x, y) for x, y in corners))
        is_tall = run.height > run.width
        level = run.rotate(90 * is_tall, expand=True)
        [(angle, _)] = _engine()(level, use_det=False, use_rec=False).cls_res
        votes.append(is_tall + int(angle) // 90)
    return mode(votes)


def _turned_back(box: Box, turns: int) -> Box:
    for _ in range(turns):
        box = 1 - box[3], box[0], 1 - box[1], box[2]
    return box


def _pieces(image: Image, runs: Sequence[_Run]) -> Iterator[Piece]:
    """RapidOCR finds runs of text. Those that stand side by side make one line."""
    last = NOWHERE
    for text, corners, parts in runs:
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
