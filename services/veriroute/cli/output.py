"""Results on standard output. Users' text is never read as markup or as terminal codes."""

import sys
from collections.abc import Iterable, Sequence

import msgspec
from rich import box
from rich.console import Console
from rich.table import Table

_CONTROL = {code: repr(chr(code))[1:-1] for code in (*range(32), *range(127, 160))}


def print_json(result: object) -> None:
    sys.stdout.buffer.write(msgspec.json.format(msgspec.json.encode(result)) + b"\n")


def printable(text: str) -> str:
    return text.translate(_CONTROL)


def print_line(line: str = "") -> None:
    print(printable(line))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(*header, box=box.SIMPLE_HEAD)
    for row in rows:
        table.add_row(*("" if cell is None else printable(str(cell)) for cell in row))
    width = None if sys.stdout.isatty() else 200
    Console(markup=False, highlight=False, emoji=False, width=width).print(table)


def percent(share: float | None) -> str:
    return "" if share is None else f"{100 * share:.1f}"
