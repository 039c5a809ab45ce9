"""Known values, such as a list of vendors: read from a CSV file, and then kept whole."""

import csv
import io
from collections import defaultdict
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator, ConfigDict, Field

from veriroute.settings.base import Section, beside_settings

_SEPARATOR = "|"


def _split(aliases: object) -> object:
    if isinstance(aliases, str):
        return [one.strip() for one in aliases.split(_SEPARATOR) if one.strip()]
    return aliases or []


class KnownValue(Section):
    model_config = ConfigDict(coerce_numbers_to_str=True, str_strip_whitespace=True)

    value: str = Field(min_length=1)
    id: str | None = None
    aliases: Annotated[list[str], BeforeValidator(_split)] = []


class KnownValues(Section):
    rows: list[KnownValue]

    def by(self, key: Callable[[str], str]) -> dict[str, KnownValue]:
        """Rows with one id are one value, named as the first. A key that two share names none."""
        if key not in self._indices:
            firsts, owners = dict[str, KnownValue](), defaultdict(set)
            for row in self.rows:
                firsts.setdefault(own := row.id or row.value, row)
                for spelling in (row.value, *row.aliases):
                    owners[key(spelling)].add(own)
            self._indices[key] = {k: firsts[min(own)] for k, own in owners.items() if len(own) == 1}
        return self._indices[key]

    @cached_property
    def _indices(self) -> dict[object, dict[str, KnownValue]]:
        return {}


def known_values(given: object) -> object:
    """From a file's path, or a list of rows or of plain values."""
    if isinstance(given, str | Path):
        return {"rows": _read(beside_settings(Path(given)))}
    if isinstance(given, list):
        return {"rows": [one if isinstance(one, dict) else {"value": one} for one in given]}
    return given


def _read(path: Path) -> list[dict[str, str]]:
    try:
        text = path.read_bytes().decode("utf-8-sig")
        delimiter = max(",;\t", key=text.partition("\n")[0].count)
        header, *rows = list(csv.reader(io.StringIO(text, None), delimiter=delimiter)) or [[]]
    except OSError as error:
        raise ValueError(f"{path}: {error.strerror}") from None
    except (UnicodeDecodeError, csv.Error):
        raise ValueError(f"{path} is not CSV in UTF-8; save it as that") from None
    names = [name.strip().casefold() for name in header]
    if "value" not in names:
        names = ["value" if name == "name" else name for name in names]
    if "value" not in names:
        raise ValueError(
            f"{path} needs a column `value` or `name`, and may have `id` and `aliases`"
        )
    found = []
    for number, row in enumerate(rows, 2):
        cells = {name: cell for name, cell in zip(names, map(str.strip, row), strict=False) if cell}
        if any(row[len(names) :]):
            raise ValueError(
                f"{path}, row {number}: more cells than columns; quote a {delimiter!r}"
            )
        if cells and "value" not in cells:
            raise ValueError(f"{path}, row {number}: the value is blank")
        found += [{k: v for k, v in cells.items() if k in KnownValue.model_fields}] * bool(cells)
    return found
