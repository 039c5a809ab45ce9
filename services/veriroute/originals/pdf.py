"""A PDF's pages, by PDFium, which is built here without JavaScript."""

import math
from collections.abc import Iterator
from contextlib import closing

import pypdfium2 as pdfium
from PIL.Image import Image

from veriroute.messages.pages import Word
from veriroute.originals.limits import BadOriginalError, rendering_scale
from veriroute.originals.words import NOWHERE, Piece, words_from

_GRID = 1_000_000  # PDFium maps a page to whole pixels only
_STAMP_WORDS = 10
_LINE_END_HYPHENS = ("\x02", "\ufffe")


class Pdf:
    def __init__(self, content: bytes) -> None:
        try:
            self._pdf = pdfium.PdfDocument(content)
        except pdfium.PdfiumError as error:
            if error.err_code in (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY):
                raise BadOriginalError("is encrypted; save a copy without its password") from None
            raise
        self._pdf.init_forms()

    def __len__(self) -> int:
        return len(self._pdf)

    def size(self, index: int) -> tuple[int, int]:
        width, height = self._pdf.get_page_size(index)
        scale = rendering_scale(width, height)
        return math.ceil(width * scale), math.ceil(height * scale)

    def image(self, index: int) -> Image:
        with closing(self._pdf[index]) as page:
            image: Image = page.render(rendering_scale(*page.get_size())).to_pil()
            return image

    def words(self, index: int) -> tuple[list[Word], bool]:
        """The page's own words, and whether it may be a scan, with at most a stamp as text."""
        if self._pdf.formenv:
            with closing(self._pdf[index]) as page:
                page.flatten()  # makes what was typed into a form a part of the text
        with closing(self._pdf[index]) as page:
            words = list(words_from(_characters(page)))
            drawn = (one.type != pdfium.raw.FPDF_PAGEOBJ_TEXT for one in page.get_objects())
            return words, len(words) < _STAMP_WORDS and any(drawn)

    def close(self) -> None:
        self._pdf.close()


def _characters(page: pdfium.PdfPage) -> Iterator[Piece]:
    """Their boxes are on the page as it is shown: cropped and rotated."""
    text = page.get_textpage()
    to_grid = pdfium.PdfPosConv(page, (0, 0, _GRID, _GRID, 0)).to_bitmap
    for index in range(text.count_chars()):
        character = chr(min(pdfium.raw.FPDFText_GetUnicode(text, index), 0x10FFFF))
        if character.isspace():
            yield character, NOWHERE
            continue
        left, bottom, right, top = text.get_charbox(index, loose=True)
        xs, ys = zip(to_grid(left, top), to_grid(right, bottom), strict=True)
        box = min(xs) / _GRID, min(ys) / _GRID, max(xs) / _GRID, max(ys) / _GRID
        if character in _LINE_END_HYPHENS:
            yield from (("-", box), ("\n", NOWHERE))
        else:
            yield character, box
