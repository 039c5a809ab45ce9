"""A table's header, whether it stands in a text file or on a sheet."""

import re
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache

from veriroute.inputs.formats.lines import BrokenFileError

MAX_TITLE_LINES = 20
NO_HEADER = (
    "the table has no header row with a `doc_id` column; "
    "if the id is in another column, name it with `id` under [systems.NAME]"
)
FIELDS = (
    "doc_id", "text", "category", "title", "deleted", "system", "finished", "attribute", "value",
    "start", "end", "agent", "verdict", "score", "person", "correction", "subject", "confidence",
)  # fmt: skip


@lru_cache(maxsize=4096)
def bare(name: str) -> str:
    """The form in which `Doc ID`, `docId` and `doc_id` are one name."""
    return re.sub(r"[\s_-]", "", name).casefold()


_FIELDS = {bare(name): name for name in FIELDS}
_ID_COLUMNS = {"documentid", "customid", "id", "file", "filename", "text"}


def column_name(cell: str) -> str:
    """A known field under any case and spacing. Other columns may be attributes, and stay."""
    return _FIELDS.get(bare(cell[:64]), cell.strip())


def is_header(names: Sequence[str], own_ids: Collection[str]) -> bool:
    """Tells whether a row names a column of ids or texts. `own_ids` come from the settings."""
    if "doc_id" in names:
        return True
    filled = [bare(name[:64]) for name in names if name]
    has_id = not _ID_COLUMNS.union(map(bare, own_ids)).isdisjoint(filled)
    return has_id and len(filled) > 1 and not any(map(str.isdigit, filled))


def check_header(names: Iterable[str]) -> None:
    filled = [name for name in names if name]
    if len(set(filled)) < len(filled):
        raise BrokenFileError("the header names a column twice")
