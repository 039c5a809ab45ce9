"""What has been read from an original: its pages, and the words on them."""

from collections.abc import Iterable, Sequence

from msgspec import Struct

from veriroute.messages.values import Box


class Word(Struct, gc=False, omit_defaults=True):
    """`box` is in shares of the page. A word is `joined` if no space parts it from the last."""

    text: str
    box: Box
    line: int
    joined: bool = False


class PageSize(Struct):
    """The pixels of a page's image, and whether its words were read by OCR."""

    width: int
    height: int
    ocr: bool


class Page(PageSize):
    """`words` are in reading order."""

    words: list[Word]


def text_of(pages: Sequence[Page]) -> str:
    return "\n\n".join("".join(spaced(page.words))[1:] for page in pages if page.words)


def spaced(words: Iterable[Word]) -> Iterable[str]:
    """Each word after the line break or the space that comes before it."""
    line = None
    for word in words:
        yield ("\n" if word.line != line else "" if word.joined else " ") + word.text
        line = word.line


def box_around(boxes: Iterable[Box]) -> Box:
    lefts, tops, rights, bottoms = zip(*boxes, strict=True)
    return min(lefts), min(tops), max(rights), max(bottoms)
