"""What the folder reader must know to tell whether it can go on where it left a file."""

from pathlib import Path

from veriroute.inputs.formats.lines import is_gzipped
from veriroute.inputs.layout import Source
from veriroute.messages.identity import digest
from veriroute.settings import Settings


def is_read_whole(path: Path) -> bool:
    """Such a file cannot be read in part, or continued after it has grown."""
    return is_gzipped(path)


def reading_digest(source: Source, settings: Settings) -> str:
    """When this changes, the same bytes may give other records."""
    systems = settings.systems if source.kind == "extractions" else {}
    spanless = sorted(name for name, system in systems.items() if system.ignore_offsets)
    return digest(settings.ingest.encoding, spanless, source.brings_documents)
