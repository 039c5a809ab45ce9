"""A file becomes pages and words, or is refused by name."""

from io import BytesIO

import numpy as np
import pytest
from PIL import Image

from tests.originals.files import image_bytes, pdf_bytes
from veriroute.messages.pages import text_of
from veriroute.originals import limits, process
from veriroute.originals.limits import BadOriginalError
from veriroute.originals.ocr import recognise
from veriroute.originals.process import read_pages, render_page
from veriroute.originals.words import words_from

LOCK = f"/ID[<00><00>]/Encrypt<</Filter/Standard/V 1/R 2/P -1/O<{'1' * 64}>/U<{'2' * 64}>>>"


def ink_in(image, box=(0, 0, 1, 1)):
    shades = np.array(Image.open(BytesIO(image)).convert("L"))
    left, top, right, bottom = (np.array(box) * (shades.shape[::-1] * 2)).round().astype(int)
    return (shades[top:bottom, left:right] < 128).sum()


def test_a_pdf_gives_its_lines_and_pages():
    pages = read_pages(pdf_bytes([["Invoice 7", "Total\t9.50"], [], ["Thanks"]]), ocr=False)
    assert text_of(pages) == "Invoice 7\nTotal 9.50\n\nThanks"
    assert [len(page.words) for page in pages] == [4, 0, 1]


@pytest.mark.parametrize("keys", ["", "/Rotate 90", "/Rotate 180/CropBox[10 500 300 790]"])
def test_a_words_box_is_where_the_image_has_its_ink(keys):
    content = pdf_bytes([["\tTotal"]], keys)
    (page,), image = read_pages(content, ocr=False), render_page(content, 1)
    assert Image.open(BytesIO(image)).size == (page.width, page.height)
    assert ink_in(image, page.words[0].box) == ink_in(image) > 0
    assert np.ptp(page.words[0].box[::2]) < 0.1


def test_what_was_typed_into_a_form_is_read_and_shown():
    field = "/Annots[<</Subtype/Widget/FT/Tx/F 4/T(t)/V(9.50)/DA(/F 10 Tf)/Rect[99 700 200 720]>>]"
    content = pdf_bytes([["Total"]], field, catalog_keys="/AcroForm<</DR<</Font<</F 3 0 R>>>>>>")
    (page,) = read_pages(content, ocr=False)
    assert text_of([page]).split() == ["Total", "9.50"]
    assert ink_in(render_page(content, 1), page.words[1].box)


def test_a_photo_is_turned_upright_and_a_tiff_has_pages():
    exif = Image.Exif()
    exif[0x0112] = 6
    (photo,) = read_pages(image_bytes(kind="JPEG", exif=exif), ocr=False)
    assert (photo.width, photo.height, photo.words) == (64, 320, [])
    fax = image_bytes(kind="TIFF", save_all=True, append_images=[Image.new("1", (40, 50))])
    assert [page.height for page in read_pages(fax, ocr=False)] == [64, 50]
    assert ink_in(render_page(fax, 2)) == 40 * 50


def test_a_transparent_image_lies_on_white():
    Image.new("RGBA", (40, 40)).save(file := BytesIO(), "PNG")
    assert ink_in(render_page(file.getvalue(), 1)) == 0


def test_a_scan_is_read_by_ocr():
    pytest.importorskip("rapidocr")
    content = image_bytes("Total 19.50")
    (page,) = read_pages(content, ocr=True)
    assert (page.ocr, text_of([page])) == (True, "Total 19.50")
    assert page.words[0].box[2] < page.words[1].box[0]


@pytest.mark.parametrize(("angle", "axis", "sign"), [(90, 1, -1), (180, 0, -1), (270, 1, 1)])
def test_a_turned_scan_has_its_words_in_order_and_where_they_lie(angle, axis, sign):
    pytest.importorskip("rapidocr")
    upright = Image.new("L", (400, 130), "white")
    for top, line in ((0, "Thank you for coming"), (64, "Grand total 19.50")):
        upright.paste(Image.open(BytesIO(image_bytes(line))), (0, top))
    words = recognise(upright.rotate(angle, expand=True))
    assert " ".join(word.text for word in words) == "Thank you for coming Grand total 19.50"
    assert sign * (words[-1].box[axis] - words[-2].box[axis]) > 0


def test_japanese_parts_from_digits_without_gaining_a_space():
    words = list(
        words_from((c, (n / 9, 0, (n + 1) / 9, 1)) for n, c in enumerate("合計120円 税込"))
    )
    assert [(w.text, w.joined) for w in words] == [
        *(("合計", False), ("120", True), ("円", True), ("税込", False))
    ]


def huge_image():
    Image.new("1", (9000, 9000)).save(file := BytesIO(), "PNG")
    return file.getvalue()


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: b"<svg onload='alert(1)'/>", "is no PDF, PNG, JPEG or TIFF"),
        (lambda: pdf_bytes([["a"]])[:60], "is damaged"),
        (lambda: image_bytes("cut short")[:300], "is damaged"),
        (lambda: pdf_bytes([["a"]], trailer_keys=LOCK), "is encrypted"),
        (lambda: pdf_bytes([[]] * 501), "limit of 500 pages"),
        (lambda: b"%PDF-" + bytes(limits.MAX_BYTES), "limit of 25,165,824 bytes"),
        (huge_image, "limit of 80,000,000 pixels"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause_and_the_next_is_read(make, cause):
    with pytest.raises(BadOriginalError, match=cause):
        read_pages(make(), ocr=False)
    assert text_of(read_pages(pdf_bytes([["next"]]), ocr=False)) == "next"


def test_a_decoder_that_hangs_or_dies_is_replaced(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(limits, "MAX_PAGE_SECONDS", 0)
        with pytest.raises(BadOriginalError, match="seconds a page"):
            read_pages(pdf_bytes([["slow " * 20] * 40] * 50), ocr=False)
    assert text_of(read_pages(pdf_bytes([["next"]]), ocr=False)) == "next"
    child = process._READER._child
    child.kill()
    child.wait()
    assert text_of(read_pages(pdf_bytes([["last"]]), ocr=False)) == "last"
