"""An image file's pages, by Pillow. Only a TIFF has more than one."""

from io import BytesIO

from PIL import Image, ImageOps, UnidentifiedImageError

from veriroute.messages.pages import Word
from veriroute.originals.limits import (
    MAX_PIXELS,
    BadOriginalError,
    rendering_scale,
    require_within,
)

Image.MAX_IMAGE_PIXELS = None  # each page is held to our own limit before it is decoded


class Scan:
    def __init__(self, content: bytes) -> None:
        try:
            self._file = Image.open(BytesIO(content), formats=["PNG", "JPEG", "TIFF"])
        except UnidentifiedImageError:
            raise BadOriginalError("is damaged, or is no PDF, PNG, JPEG or TIFF file") from None

    def __len__(self) -> int:
        return getattr(self._file, "n_frames", 1) if self._file.format == "TIFF" else 1

    def size(self, index: int) -> tuple[int, int]:
        """Decoding the page also shows whether it is whole."""
        return self.image(index).size

    def image(self, index: int) -> Image.Image:
        self._file.seek(index)
        require_within(self._file.width * self._file.height, MAX_PIXELS, "pixels in a page")
        image = ImageOps.exif_transpose(self._file)
        if image.mode.startswith("I;16"):  # Pillow would clip these to white
            image = image.convert("I").point(lambda shade: shade * (1 / 256))
        if image.has_transparency_data:
            paper = Image.new("RGBA", image.size, "white")
            image = Image.alpha_composite(paper, image.convert("RGBA"))
        image = image.convert("L" if len(image.getbands()) == 1 and image.mode != "P" else "RGB")
        scale = min(rendering_scale(*image.size), 1)
        return image.resize((max(int(image.width * scale), 1), max(int(image.height * scale), 1)))

    def words(self, index: int) -> tuple[list[Word], bool]:
        return [], True

    def close(self) -> None:
        self._file.close()
