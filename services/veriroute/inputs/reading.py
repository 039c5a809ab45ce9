"""What the folder reader must know to tell whether it can go on where it left a file."""

import os
from contextlib import suppress
from pathlib import Path

from veriroute.inputs.formats.lines import is_gzipped
from veriroute.inputs.formats.rows import has_lines
from veriroute.inputs.layout import Source
from veriroute.inputs.objects import depends_on_declaring
from veriroute.inputs.shaped_file import ShapedFile
from veriroute.messages.identity import digest
from veriroute.settings import Settings
from veriroute.settings.systems import ShapeSettings

_MAX_REMEMBERED = 100_000
_remembered: dict[Path, tuple[object, str]] = {}


def is_read_whole(path: Path) -> bool:
    """Tells whether a file can neither be read in part nor be continued after it has grown."""
    return is_gzipped(path) or not has_lines(path)


def reading_digest(source: Source, settings: Settings) -> str:
    """Digests all that a file's records depend on apart from its own bytes."""
    shapes: dict[str, ShapeSettings] = {"": settings.ingest.gold} if source.kind == "gold" else {}
    shapes |= settings.systems if source.kind == "extractions" else {}
    own = {
        name: shape.model_dump(exclude_defaults=True, exclude={"group", "attributes", "answers"})
        for name, shape in shapes.items()
    }
    given = digest(
        settings.ingest.encoding,
        source.brings_documents,
        sorted((n, o) for n, o in own.items() if o),
        source.kind in ("extractions", "gold")
        and sorted(filter(depends_on_declaring, settings.declared)),
    )
    paths = [
        source.path,
        source.path.with_suffix(".txt"),
        *(other.path for other in source.documents),
    ]
    state = given, sorted(settings.declared), [_signature(path) for path in paths]
    if _remembered.get(source.path, (None,))[0] != state:
        if len(_remembered) >= _MAX_REMEMBERED:
            _remembered.clear()
        shaped = ShapedFile(source, settings, {})
        # brat's text is in a file of its own.
        text = [row.get("text") for row in shaped.preparer.head if source.path.suffix == ".ann"]
        _remembered[source.path] = state, digest(given, shaped.digest(), text)
    return _remembered[source.path][1]


def _signature(path: Path) -> tuple[int, ...]:
    with suppress(FileNotFoundError):
        status = os.stat(path)
        return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino
    return ()
