from veriroute.settings.base import Duration, Section
from veriroute.settings.systems import ShapeSettings


class IngestSettings(Section):
    grace: Duration = 30.0
    """How long a document waits for missing systems before it is fused without them."""
    encoding: str = "utf-8-sig"
    """The files' encoding, such as `cp1252`. UTF-8 may have a byte-order mark."""
    partial_gold: bool = False
    """Gold confirms its values and says nothing of the rest, so what it leaves out is not false."""
    reviewed_gold: bool = False
    """Someone has checked every row of gold that was made from an export, so it may measure."""
    gold: ShapeSettings = ShapeSettings()
    """How to read gold that is not recognised, with the keys of `[systems.NAME]`."""
    ocr: bool = True
    """Read scanned originals, if the `ocr` extra is installed."""
    spool: bool = False
    """Files are removed once they are read. Their rows stay, until a later file replaces them."""
    project: str | None = None
    """The name by which a home knows its data folder. Unset, the folder's path."""
