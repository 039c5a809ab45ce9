"""Small synthetic originals."""

from io import BytesIO

from PIL import Image, ImageDraw, ImageFont

WIDTH, HEIGHT, LEADING, COLUMN = 600, 800, 16, 130


def pdf_bytes(pages, page_keys="", trailer_keys="", catalog_keys=""):
    """A PDF of pages, each a list of lines. A tab goes on to the next column."""
    objects = [
        f"<</Type/Catalog/Pages 2 0 R{catalog_keys}>>",
        "",
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>",
    ]
    for lines in pages:
        stream = "".join(
            f"BT /F 10 Tf {20 + COLUMN * column} {HEIGHT - LEADING * row} Td "
            f"<{cell.encode('latin-1').hex()}> Tj ET\n"
            for row, line in enumerate(lines, 2)
            for column, cell in enumerate(line.split("\t"))
        )
        objects.append(f"<</Length {len(stream)}>>stream\n{stream}endstream")
        objects.append(
            f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 {WIDTH} {HEIGHT}]{page_keys}"
            f"/Contents {len(objects)} 0 R/Resources<</Font<</F 3 0 R>>>>>>"
        )
    kids = " ".join(f"{number} 0 R" for number in range(5, len(objects) + 1, 2))
    objects[1] = f"<</Type/Pages/Count {len(pages)}/Kids[{kids}]>>"
    body, table = "%PDF-1.4\n", "0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{content}\nendobj\n"
    size = len(objects) + 1
    trailer = f"trailer<</Size {size}/Root 1 0 R{trailer_keys}>>\nstartxref\n{len(body)}\n%%EOF"
    return f"{body}xref\n0 {size}\n{table}{trailer}".encode()


def cell_at(box):
    """The line and the column, from 0, in which a box of `pdf_bytes` begins."""
    middle = (box[1] + box[3]) / 2 * HEIGHT
    return round(middle / LEADING) - 2, int((box[0] * WIDTH - 15) // COLUMN)


def image_bytes(text="", kind="PNG", size=(320, 64), **options):
    image = Image.new("L", size, "white")
    ImageDraw.Draw(image).text((10, 15), text, font=ImageFont.load_default(28))
    image.save(file := BytesIO(), kind, **options)
    return file.getvalue()
