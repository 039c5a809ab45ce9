"""CSV cells that a spreadsheet would run get a leading `'`, which reading takes off again."""

import re
import unicodedata

_NEGATIVE_NUMBER = re.compile(r"-[0-9]+([.,][0-9]+)*([eE][+-]?[0-9]+)?")


def escaped(cell: str) -> str:
    return f"'{cell}" if _would_run(cell) else cell


def unescaped(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _would_run(cell) else cell


def _would_run(cell: str) -> bool:
    """Formulas start so, after white space and in full width too.

    Leading quotes are looked past, so that a value's own quote is not taken for an escape.
    """
    cell = cell.lstrip("'")
    first = unicodedata.normalize("NFKC", cell.lstrip()[:1])
    formula = first in ("=", "+", "-", "@") and not _NEGATIVE_NUMBER.fullmatch(cell)
    return formula or cell.startswith(("\t", "\r", "\n"))
